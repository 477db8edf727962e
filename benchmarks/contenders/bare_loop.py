"""The floor: a confluent-kafka loop with no framework, no group and no checkpoints."""

from itertools import groupby

from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition
from msgspec.json import encode

from benchmarks.contenders.detection import Detection

detection = Detection(checkpoints=False)
config = {"bootstrap.servers": detection.settings.brokers}
producer = Producer(config)
consumer = Consumer(
    config | {"group.id": "none", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
)
partitions = range(detection.settings.partitions)
consumer.assign([TopicPartition(detection.topic, n, OFFSET_BEGINNING) for n in partitions])
while detection.remaining:
    for partition, group in groupby(consumer.consume(10_000, 0.1), Message.partition):
        values = list(map(Message.value, group))
        for alert in detection.decode_and_process(partition, values, 0):
            producer.produce(detection.alert_topic, encode(alert), alert.meter_id.encode())
producer.flush()
detection.finish()
