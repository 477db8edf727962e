"""`meterwatch demo`: a simulated fleet through the engine, with no services."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.options import Config, Models, Seed
from meterwatch.outputs import check_outputs

app = typer.Typer()


@app.command()
def demo(
    meters: Annotated[int, typer.Option(min=1, max=100_000, help="How many homes.")] = 40,
    days: Annotated[int, typer.Option(min=1, max=3650, help="How many days.")] = 180,
    seed: Seed = 0,
    report: Annotated[Path, typer.Option(help="Where to write the report.")] = Path(
        "meterwatch-demo.html"
    ),
    models: Models = None,
    config: Config = None,
) -> None:
    """Plant thefts and faults in simulated homes, and see which are found. Needs no services."""
    from dashboards.demo import print_demo
    from dashboards.report import scan_with_report
    from meterwatch.progress import console, track
    from meterwatch.settings import load_settings
    from producers.simulator import Simulation

    check_outputs([report], [])
    settings = load_settings(config, models=models)
    fleet = Simulation(meters, days, seed, timezone=settings.timezone)
    console.print(f"Simulating {meters:,} homes for {days:,} days, with known thefts and faults.")
    frames = track(fleet.frames(step=30), "Scanning", None)
    result = scan_with_report(frames, settings, report, f"{meters:,} simulated homes")
    print_demo(fleet, result.alerts)
    print(f"The visit list and its evidence are in {report}: open it in a browser.")
