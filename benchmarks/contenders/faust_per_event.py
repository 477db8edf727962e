"""The app that a team would write first: an agent that takes one event at a time, keeps each
meter's day in a list, and runs the models once that day is whole."""

from collections import defaultdict
from datetime import datetime

import faust
from msgspec.json import encode

from benchmarks.contenders.detection import Detection
from meterwatch.messages import IntervalReading

detection = Detection()
app = faust.App(
    detection.alert_topic,
    broker=f"kafka://{detection.settings.brokers}",
    web_enabled=False,
    topic_disable_leader=True,
)
readings = app.topic(detection.topic, value_serializer="json")
alerts = app.topic(detection.alert_topic, key_serializer="raw", value_serializer="raw")
days = defaultdict(list)


@app.agent(readings)
async def detect(stream):
    started = False
    async for event in stream.events():
        if not started:
            started = True
            detection.start_clock()
        reading, message = event.value, event.message
        day = days[reading["meter_id"]]
        day.append(reading)
        if len(day) < 48:
            continue
        start, kwh = datetime.fromisoformat(day[0]["start"]), [each["kwh"] for each in day]
        window = IntervalReading(reading["meter_id"], start, kwh)
        day.clear()
        for alert in detection.process(message.partition, [window], message.offset + 1):
            await alerts.send(key=alert.meter_id.encode(), value=encode(alert))
        detection.remaining -= 48
        if not detection.remaining:
            await app.producer.flush()
            detection.finish()


faust.Worker(app, loglevel="ERROR", quiet=True).execute_from_commandline()
