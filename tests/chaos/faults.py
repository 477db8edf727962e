"""What can happen to a running pipeline. Each fault leaves at least one worker running."""

import random
import signal
import time

from tests.services.server import wait_for

INPUT_TOPICS = 2


class Faults:
    def __init__(self, pipeline, seed):
        self.pipeline, self.random = pipeline, random.Random(seed)
        self.running = []
        self.takeover_seconds = []

    def settle(self):
        """Wait until the running workers hold every partition between them."""

        def settled():
            for worker in self.running:
                assert worker.process.poll() is None, worker.log.read_text()
            held = [w.metric("meterwatch_assigned_partitions") for w in self.running]
            everything = INPUT_TOPICS * self.pipeline.settings.partitions
            return sum(held) == everything and all(held) and all(w.ready() for w in self.running)

        wait_for(settled, "the workers to share the partitions", pause=0.2)

    def join(self):
        self.running.append(self.pipeline.worker().launch())
        self.settle()

    def leave(self):
        assert self._take_one().stop() == 0
        self.settle()

    def kill(self):
        worker = self._take_one()
        time.sleep(self.random.random())
        killed_at = time.monotonic()
        worker.kill()
        self.settle()
        self.takeover_seconds.append(time.monotonic() - killed_at)

    def kill_while_joining(self):
        worker = self.pipeline.worker().launch()
        wait_for(lambda: "assigned" in worker.log.read_text(), "an assignment", pause=0.01)
        time.sleep(self.random.random() ** 3)
        worker.kill()
        self.settle()

    def crash_at(self, step):
        worker = self.pipeline.worker(module=("tests.chaos.crashing", step)).launch()
        if step == "rewriting":
            wait_for(worker.ready, "the worker to be ready")
            self._wait_for_checkpoint()
            self.pipeline.redis.client.flushall()
        assert worker.process.wait(300) == -signal.SIGKILL, worker.log.read_text()

    def freeze(self):
        """Stop a worker until the others have taken over and moved on, and then wake it."""
        worker = self._take_one()
        time.sleep(self.random.random() / 2)
        worker.process.send_signal(signal.SIGSTOP)
        self.settle()
        self._wait_for_checkpoint()
        worker.process.send_signal(signal.SIGCONT)
        self.running.append(worker)
        self.settle()

    def restart_kafka(self):
        self.pipeline.kafka.stop(self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        self.pipeline.kafka.start()

    def restart_redis(self):
        redis = self.pipeline.redis
        redis.client.save()
        redis.kill()
        wait_for(lambda: "Redis" in self.running[0].status("/readyz")[1], "a worker to notice")
        redis.start()

    def restore_older_redis(self):
        redis = self.pipeline.redis
        redis.client.save()
        self._wait_for_checkpoint()
        redis.kill()
        redis.start()

    def empty_redis(self):
        self.pipeline.redis.client.flushall()

    def with_no_worker_left(self, fault):
        """The worst case, since no worker still has the lost state in its memory."""
        if fault == "older":
            self.pipeline.redis.client.save()
            self._wait_for_checkpoint()
        while self.running:
            self.running.pop().kill()
        if fault == "older":
            self.pipeline.redis.kill()
            self.pipeline.redis.start()
        else:
            self.empty_redis()
        self.join()

    def _take_one(self):
        if len(self.running) < 2:
            self.join()
        return self.running.pop(self.random.randrange(len(self.running)))

    def _wait_for_checkpoint(self):
        before = self.pipeline.checkpoints()
        wait_for(
            lambda: all(map(int.__gt__, self.pipeline.checkpoints(), before)), "later checkpoints"
        )
