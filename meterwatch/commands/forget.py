from typing import Annotated

import typer

from meterwatch.commands import options
from meterwatch.text import counted

app = typer.Typer()


@app.command()
def forget(
    meters: Annotated[list[str], typer.Argument(metavar="METER...", help="The meters' ids.")],
    brokers: options.Brokers = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
) -> None:
    """Erase meters from the workers and Redis. A replay of the topics erases them too."""
    from datetime import UTC, datetime

    from msgspec.json import encode

    from meterwatch.errors import InputError
    from meterwatch.limits import MAX_ID_BYTES
    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from meterwatch.topics import Topics
    from producers.kafka.client import admin_client
    from producers.kafka.sender import Message, Sender

    keys = {meter: meter.encode(errors="replace") for meter in meters}
    if any(
        not 0 < len(key) <= MAX_ID_BYTES or key.decode() != meter for meter, key in keys.items()
    ):
        raise InputError(f"a meter id is 1 to {MAX_ID_BYTES} bytes of UTF-8")
    settings = load_settings(config, brokers=brokers, prefix=prefix)
    topics = Topics(settings.prefix)
    with admin_client(settings) as admin:
        # Creating the topics here would let a mistyped prefix pass for an erasure.
        if topics.interval not in admin.list_topics():
            raise InputError(f"Kafka has no topic {topics.interval}; check --prefix")
    event = {"start": datetime.now(UTC).replace(microsecond=0), "event": "forget"}
    messages = [Message(key, encode({"meter_id": meter} | event), 0) for meter, key in keys.items()]
    with Sender(settings) as sender:
        sender.send(topics.interval, messages)
        sender.send(topics.power, messages)
    print(f"Kafka confirmed the forget event of {counted(len(keys), 'meter')}.")
    console.print(
        "Workers erase their state on reading it. Topics keep messages until they expire."
    )
