from datetime import UTC, datetime
from typing import Annotated

import typer

from meterwatch.commands import options
from meterwatch.text import counted, printable

app = typer.Typer()

SHOWN_CHARACTERS = 120


@app.command()
def rejected(
    reason: Annotated[
        str | None, typer.Option(help="Only this reason, such as late or implausible.")
    ] = None,
    meter: Annotated[str | None, typer.Option(help="Only messages with this key.")] = None,
    since: Annotated[
        datetime | None, typer.Option(metavar="TIME", help="Only those rejected since (UTC).")
    ] = None,
    resend: Annotated[
        bool, typer.Option("--resend", help="Send them to their input topic again.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON Lines.")] = False,
    brokers: options.Brokers = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
) -> None:
    """List the messages that workers could not use, or send them again."""
    import sys
    from collections import Counter
    from dataclasses import asdict

    from msgspec.json import encode

    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from streams.kafka import rejections

    settings = load_settings(config, brokers=brokers, prefix=prefix)
    chosen = (
        found
        for found in rejections.rejections(settings)
        if reason in (None, found.reason)
        and (meter is None or found.key == meter.encode(errors="surrogateescape"))
        and (since is None or found.rejected_at >= since.replace(tzinfo=UTC))
    )
    if resend:
        sent, hopeless = rejections.resend(settings, chosen)
        print(f"Kafka confirmed {counted(sent, 'message')}.")
        if hopeless:
            console.print(f"Left out {hopeless:,} malformed: correct those at the source.")
        return
    reasons: Counter[str] = Counter()
    for found in chosen:
        reasons[found.reason] += 1
        key, value = (text.decode(errors="backslashreplace") for text in (found.key, found.value))
        if as_json:
            sys.stdout.buffer.write(encode(asdict(found) | {"key": key, "value": value}) + b"\n")
        else:
            source = f"{found.source_topic}[{found.source_partition}]@{found.source_offset}"
            print(
                printable(f"{source}  {found.reason}  {value[:SHOWN_CHARACTERS]}  ({found.detail})")
            )
    counts = ", ".join(f"{count:,} {name}" for name, count in reasons.most_common())
    console.print(f"Rejected messages: {printable(counts) or 'none'}.")
