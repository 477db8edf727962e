"""The `meterwatch` command, killed with SIGKILL at one step of the commit protocol.

python -m tests.chaos.crashing STEP worker ...

The step `idle` gives instead a worker that stays alive and processes nothing.
"""

import asyncio
import os
import signal
import sys
from inspect import iscoroutinefunction

# For each step: a method, whether to die before or after it, and for which of its calls.
STEPS = {
    "claimed": ("Mirror.claim", "after", lambda *_: True),
    "processed": ("Publisher.publish", "before", lambda _, outputs, mark: outputs),
    "sent": ("AIOKafkaProducer.commit_transaction", "before", lambda *_: True),
    "published": ("Publisher.publish", "after", lambda _, outputs, mark: outputs),
    "checkpointed": ("Mirror.write", "after", lambda _, checkpoint: checkpoint.size),
    # Only when Redis has lost state: part of it is written again, and then no more.
    "rewriting": ("Mirror.write", "after", lambda _, checkpoint: checkpoint.offset is None),
    # Only when a silent meter expires.
    "expired": (
        "Publisher.publish",
        "after",
        lambda _, outputs, mark: outputs and b'"expired"' in outputs[-1].value,
    ),
}


def arm(step):
    from aiokafka import AIOKafkaProducer

    from streams.kafka.publisher import Publisher
    from streams.store.mirror import Mirror

    target, when, chosen = STEPS[step]
    class_name, name = target.split(".")
    [owner] = [c for c in (AIOKafkaProducer, Publisher, Mirror) if c.__name__ == class_name]
    method = getattr(owner, name)

    def die(moment, arguments):
        if moment == when and chosen(*arguments):
            os.kill(os.getpid(), signal.SIGKILL)

    async def awaited(*arguments):
        die("before", arguments)
        result = await method(*arguments)
        die("after", arguments)
        return result

    def called(*arguments):
        die("before", arguments)
        result = method(*arguments)
        die("after", arguments)
        return result

    setattr(owner, name, awaited if iscoroutinefunction(method) else called)


def main():
    from meterwatch import cli

    if (step := sys.argv.pop(1)) == "idle":
        from streams.worker.assignment import Assignment

        Assignment.handle = lambda *_: asyncio.sleep(0.1)
    else:
        arm(step)
    cli.main()


if __name__ == "__main__":
    main()
