from typing import Annotated

import typer

from meterwatch.commands import options

app = typer.Typer()


@app.command()
def worker(
    brokers: options.Brokers = None,
    redis: options.Redis = None,
    prefix: options.Prefix = None,
    timezone: options.Timezone = None,
    models: options.Models = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(help="Port of metrics and health.", show_default="first free from 8000"),
    ] = None,
    metrics_host: Annotated[
        str | None, typer.Option(help="Address of metrics and health.", show_default="127.0.0.1")
    ] = None,
    alerts_from: options.AlertsFrom = None,
    disable: options.Disable = None,
    theft_false_alerts: options.TheftFalseAlerts = None,
    fault_false_alerts: options.FaultFalseAlerts = None,
    power_lag_minutes: Annotated[
        int | None,
        typer.Option(help="How long appliance estimates wait for later power.", show_default="30"),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Also log what Faust and the Kafka client report.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Turn readings on Kafka into alerts. Start more workers to scale."""
    from meterwatch.settings import load_settings

    settings = load_settings(
        config,
        brokers=brokers,
        redis=redis,
        prefix=prefix,
        timezone=timezone,
        models=models,
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        alerts_from=alerts_from,
        disable=disable,
        theft_false_alerts=theft_false_alerts,
        fault_false_alerts=fault_false_alerts,
        power_lag_minutes=power_lag_minutes,
    )
    from streams.worker.process import run

    run(settings, verbose)
