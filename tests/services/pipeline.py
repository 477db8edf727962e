"""One prefix on a real Kafka and Redis, seen from outside through librdkafka."""

import os
import subprocess
import sys
from collections import defaultdict
from itertools import count

import msgspec
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from meterwatch.messages import Alert
from meterwatch.settings import Settings
from meterwatch.topics import Topics
from producers.kafka.topics import ensure_topics
from tests.services.forked import ForkedWorker
from tests.services.server import wait_for

QUICK = {"checkpoint_seconds": 0.3, "linger_seconds": 0.05, "session_seconds": 3, "partitions": 3}


class Pipeline:
    """Creates the topics. `close` kills the workers that it started."""

    def __init__(self, folder, kafka, redis, prefix, **settings):
        self.folder, self.kafka, self.redis = folder, kafka, redis
        self.options = {"brokers": kafka.brokers, "redis": redis.url, "prefix": prefix}
        self.options |= QUICK | settings
        self.settings, self.topics = Settings(**self.options), Topics(prefix)
        self.partitions = ensure_topics(self.settings)
        self.workers, self._numbers = [], count()
        self._client = {"bootstrap.servers": kafka.brokers, "log_level": 0}
        self._client["reconnect.backoff.max.ms"] = 500
        self._outputs = {}
        self._watcher = self._consumer("read_uncommitted")

    def worker(self, kind=ForkedWorker, **settings):
        """A worker that has not been started."""
        folder = self.folder / f"worker{next(self._numbers)}"
        self.workers.append(kind(folder, **(self.options | settings)))
        return self.workers[-1]

    def run(self, *arguments, **settings):
        """Run a meterwatch command to its end."""
        variables = {
            f"METERWATCH_{name.upper()}": str(value)
            for name, value in (self.options | settings).items()
        }
        command = [sys.executable, "-m", "meterwatch", *map(str, arguments)]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=300
        )

    def producer(self, **options):
        """By default it partitions as Java does."""
        defaults = {"partitioner": "murmur2_random", "enable.idempotence": True}
        return Producer(self._client | defaults | options)

    def send(self, values, topic=None):
        """Send dicts, each keyed by its meter_id."""
        producer = self.producer()
        for value in values:
            producer.produce(
                topic or self.topics.interval, msgspec.json.encode(value), value["meter_id"]
            )
        assert producer.flush(120) == 0

    def ends(self, topic):
        """The offset after the last message of each partition, committed or not."""
        return [
            self._watcher.get_watermark_offsets(TopicPartition(topic, number), 10)[1]
            for number in range(self.partitions[topic])
        ]

    def checkpoints(self, stream="interval"):
        keys = [f"{self.topics.prefix}:{stream}:{n}" for n in range(self.settings.partitions)]
        return [int(self.redis.client.hget(key, "offset") or 0) for key in keys]

    def drain(self):
        """Wait until every message on the input topics is behind a checkpoint."""

        def drained():
            try:
                return all(
                    self.checkpoints(stream) == self.ends(getattr(self.topics, stream))
                    for stream in ("interval", "power")
                )
            except KafkaException:
                return False

        wait_for(drained, "the workers to catch up")

    def read(self, topic):
        """Everything that a read_committed subscriber has been given since the topic began."""
        if topic not in self._outputs:
            consumer = self._consumer("read_committed")
            consumer.assign([TopicPartition(topic, n, 0) for n in range(self.partitions[topic])])
            self._outputs[topic] = consumer, [], defaultdict(int)
        (consumer, messages, reached), ends = self._outputs[topic], self.ends(topic)

        def at_the_ends():
            for message in consumer.consume(10_000, 0.05):
                if not message.error():
                    messages.append(message)
                elif message.error().name() == "_PARTITION_EOF":
                    reached[message.partition()] = message.offset()
            return all(reached[number] >= end for number, end in enumerate(ends))

        wait_for(at_the_ends, f"the end of {topic}", pause=0)
        return list(messages)

    def alerts(self):
        """In the order that `scan` gives, which keeps each meter's own order."""
        found = [msgspec.json.decode(m.value(), type=Alert) for m in self.read(self.topics.alerts)]
        return sorted(found, key=lambda alert: (alert.detected_at, alert.meter_id))

    def total(self, name, **labels):
        """A metric's sum over the workers that are running."""
        running = [w for w in self.workers if w.process and w.process.poll() is None]
        return sum(worker.metric(f"meterwatch_{name}", **labels) for worker in running)

    def close(self):
        for worker in self.workers:
            worker.kill()
        for consumer in (self._watcher, *(output[0] for output in self._outputs.values())):
            consumer.close()

    def _consumer(self, isolation):
        options = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
        options |= {"enable.partition.eof": True, "isolation.level": isolation}
        return Consumer(self._client | options)
