"""Bytewax with its own Kafka connectors, in batches and without its recovery store."""

from itertools import groupby
from operator import attrgetter

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.testing import run_main
from msgspec.json import encode

from benchmarks.contenders.detection import Detection

detection = Detection()
brokers = [detection.settings.brokers]


def detect(messages):
    alerts = []
    for partition, group in groupby(messages, attrgetter("partition")):
        batch = list(group)
        values = [message.value for message in batch]
        alerts += detection.decode_and_process(partition, values, batch[-1].offset + 1)
    return [KafkaSinkMessage(alert.meter_id.encode(), encode(alert)) for alert in alerts]


source = KafkaSource(
    brokers,
    [detection.topic],
    tail=False,
    batch_size=5_000,
    add_config={
        "log_level": "3",
        "statistics.interval.ms": "0",
        "fetch.queue.backoff.ms": "10",
        "queued.min.messages": "20000",
    },
)
flow = Dataflow("meterwatch")
alerts = op.flat_map_batch("detect", op.input("readings", flow, source), detect)
op.output("alerts", alerts, KafkaSink(brokers, detection.alert_topic))
detection.start_clock()
run_main(flow)
detection.finish()
