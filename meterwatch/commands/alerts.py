from typing import Annotated

import typer

from meterwatch.commands import options

app = typer.Typer()


@app.command()
def alerts(
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the alerts already on the topic.")
    ] = False,
    follow: Annotated[
        bool, typer.Option(help="Wait for new alerts, or show those so far and end.")
    ] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON Lines.")] = False,
    brokers: options.Brokers = None,
    prefix: options.Prefix = None,
    timezone: options.Timezone = None,
    config: options.Config = None,
) -> None:
    """Show alerts as the workers publish them. Ctrl-C ends it."""
    import sys
    from contextlib import suppress
    from zoneinfo import ZoneInfo

    from msgspec.json import encode

    from dashboards.terminal import alert_line
    from meterwatch.api.subscribe import subscribe
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    zone = ZoneInfo(load_settings(config, timezone=timezone).timezone)
    found = subscribe(
        from_start=from_start or not follow,
        follow=follow,
        config=config,
        brokers=brokers,
        prefix=prefix,
    )
    if follow:
        console.print("Waiting for alerts. Ctrl-C ends.")
    with suppress(KeyboardInterrupt):
        for alert in found:
            if as_json:
                sys.stdout.buffer.write(encode(alert) + b"\n")
            else:
                print(alert_line(alert, zone))
            sys.stdout.flush()
