"""`meterwatch feed`: files or a simulated fleet, to Kafka."""

from typing import Annotated, Any

import typer

from meterwatch.commands.file_options import FileFlags, OptionalFiles, with_file_flags
from meterwatch.commands.options import Brokers, Config, Prefix, Timezone
from meterwatch.errors import InputError

app = typer.Typer()


def _simulating(text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Simulating", **options)


@app.command()
@with_file_flags
def feed(
    file_flags: FileFlags,
    files: OptionalFiles = None,
    speed: Annotated[
        float | None,
        typer.Option(help="Pace the replay: 1 is real time, and 1440 is a day a minute."),
    ] = None,
    simulate: Annotated[
        int | None,
        _simulating("Send this many simulated homes.", metavar="METERS", min=1, max=1_000_000),
    ] = None,
    days: Annotated[
        int,
        _simulating("Days of history up to now. --speed paces the second half.", min=1, max=3650),
    ] = 150,
    live: Annotated[bool, _simulating("Then keep sending, in real time.", "--live")] = False,
    power_homes: Annotated[
        int, _simulating("How many homes also send 3-second power.", min=0, max=1000)
    ] = 0,
    seed: Annotated[int, _simulating("Another seed gives another fleet.", min=0, max=10**9)] = 0,
    brokers: Brokers = None,
    prefix: Prefix = None,
    partitions: Annotated[
        int | None,
        typer.Option(help="Partitions of the topics that it creates.", show_default="12"),
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Send files or a simulated fleet to Kafka, creating the topics. Safe to run again."""
    if bool(files) == bool(simulate):
        raise InputError("give files to send or --simulate METERS, but not both")
    if files and (live or power_homes):
        raise InputError("--live and --power-homes go with --simulate, not with files")

    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from producers.kafka.feed import feed_files
    from producers.kafka.sender import Sender
    from producers.kafka.simulated import SimulatedFeed

    settings = load_settings(
        config, brokers=brokers, prefix=prefix, partitions=partitions, timezone=timezone
    )
    sender = Sender(settings)
    try:
        with sender:
            if simulate:
                fleet = SimulatedFeed(simulate, days, seed, power_homes, speed, live)
                fleet.run(sender, settings.timezone)
            else:
                feed_files(sender, files or [], file_flags.options(settings), speed)
    except KeyboardInterrupt:
        console.print(f"Stopped. Kafka had confirmed {sender.sent}.")
        raise typer.Exit(0 if live else 130) from None
    print(f"Kafka confirmed {sender.sent}.")
