"""`meterwatch disaggregate`: power files through the worker's engine, with no services."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import AlertsFrom, Config, Disable, Models, Timezone
from meterwatch.errors import SettingsError
from meterwatch.outputs import check_outputs

app = typer.Typer()

PowerLag = Annotated[
    int | None, typer.Option(help="How far results run behind the readings.", show_default="30")
]


@app.command()
@with_file_flags
def disaggregate(
    files: Files,
    file_flags: FileFlags,
    out: Annotated[
        Path | None, typer.Option(help="A .parquet or .csv file of watts, every 3 seconds.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot a day: a .png, .svg or .pdf.")] = None,
    meter: Annotated[
        str | None, typer.Option(help="The home to plot.", show_default="the first")
    ] = None,
    windows: Annotated[
        Path | None, typer.Option(help="Write the windows that a worker publishes as JSON Lines.")
    ] = None,
    alerts: Annotated[
        Path | None, typer.Option(help="Write the alerts here as JSON Lines, not to the screen.")
    ] = None,
    power_lag_minutes: PowerLag = None,
    timezone: Timezone = None,
    models: Models = None,
    alerts_from: AlertsFrom = None,
    disable: Disable = None,
    config: Config = None,
) -> None:
    """Estimate each appliance's watts from a home's mains, and find failed fridges."""
    from zoneinfo import ZoneInfo

    import msgspec

    from dashboards import appliances as display
    from dashboards.terminal import alert_line
    from meterwatch.progress import console, track
    from meterwatch.settings import load_settings
    from producers.files import read_power
    from streams.power.disaggregation import Disaggregation
    from streams.power.files import spooled, write_slots

    settings = load_settings(
        config,
        power_lag_minutes=power_lag_minutes,
        timezone=timezone,
        models=models,
        alerts_from=alerts_from,
        disable=disable,
    )
    if out and out.suffix.lower() not in (".parquet", ".csv"):
        raise SettingsError(f"--out takes a .parquet or .csv file, not {out.name}")
    check_outputs([out, plot, windows, alerts], files)
    figure = display.blank_figure(plot) if plot else None
    found = Disaggregation(settings, keep_windows=windows is not None)
    frames = track(read_power(files, file_flags.options(settings)), "Disaggregating", None)
    with spooled(found.run(frames)) as slots:
        if out:
            write_slots(slots, out)
        console.print(*display.outcome_lines(found.counts), sep="\n")
        print(display.energy_table(slots))
        if plot and figure:
            display.draw_day(figure, slots, meter, settings.timezone)
            figure.savefig(plot)
    if windows:
        windows.write_bytes(msgspec.json.Encoder().encode_lines(found.windows))
    if alerts:
        alerts.write_bytes(msgspec.json.Encoder().encode_lines(found.alerts))
    else:
        for alert in found.alerts:
            print(alert_line(alert, ZoneInfo(settings.timezone)))
