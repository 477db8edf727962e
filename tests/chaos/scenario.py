"""Faults in turn under steady traffic, with the outputs compared with `scan` after each."""

from contextlib import closing

from tests.chaos.faults import Faults
from tests.chaos.traffic import Traffic
from tests.services.kafka import Kafka
from tests.services.pipeline import Pipeline
from tests.services.redis import Redis


def run(folder, plan, seed, days_a_second, **settings):
    """`plan` holds a name of `Faults` and its arguments for each step. Returns the `Faults`."""
    with (
        Kafka(folder / "kafka") as kafka,
        Redis(folder / "redis") as redis,
        closing(Pipeline(folder, kafka, redis, "chaos", **settings)) as pipeline,
    ):
        traffic, faults = Traffic(pipeline, seed, days_a_second), Faults(pipeline, seed)
        for name, *arguments in [("join",), *plan]:
            with traffic.flowing():
                getattr(faults, name)(*arguments)
            alerts = traffic.check()
            print(
                f"{' '.join([name, *arguments]):<28} exact: {traffic.messages:,} messages, "
                f"{alerts:,} alerts, {len(traffic.malformed):,} rejected, "
                f"{len(traffic.windows):,} appliance windows",
                flush=True,
            )
        faults.settle()
        assert min(alerts, len(traffic.windows)) > 0
        return faults
