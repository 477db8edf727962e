"""Flags that several commands share. None leaves the choice to the other settings sources."""

from pathlib import Path
from typing import Annotated

from typer import Option

Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
Brokers = Annotated[
    str | None, Option(help="Kafka brokers, as host:port,host:port.", show_default="127.0.0.1:9092")
]
Redis = Annotated[str | None, Option(help="Redis URL.", show_default="redis://127.0.0.1:6379")]
Prefix = Annotated[
    str | None, Option(help="Starts every topic and Redis key.", show_default="meter")
]
Timezone = Annotated[
    str | None, Option(help="The meters' time zone, such as Europe/London.", show_default="UTC")
]
Models = Annotated[Path | None, Option(help="A folder of models, laid over the shipped ones.")]
AlertsFrom = Annotated[
    str | None, Option(metavar="DATE", help="Open no episode before this date (YYYY-MM-DD).")
]
Disable = Annotated[
    str | None, Option(metavar="KINDS", help="Alert kinds to switch off, separated by commas.")
]
TheftFalseAlerts = Annotated[
    float | None, Option(help="False theft alerts to allow per 100 meter-years.")
]
FaultFalseAlerts = Annotated[
    float | None, Option(help="False fault alerts to allow per 100 meter-years.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
