"""Flags that the training and evaluating commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

ModelsOut = Annotated[Path, Option(metavar="DIR", help="The folder to pass to --models later.")]
PlotsOut = Annotated[
    Path | None, Option(metavar="DIR", help="Write metrics.csv and the plots to this folder.")
]
Epochs = Annotated[
    int | None, Option(min=1, help="Passes over the samples.", show_default="suits the data")
]
Steps = Annotated[
    int | None, Option(min=2, help="Batches for each network.", show_default="suits the data")
]
FromScratch = Annotated[
    bool, Option("--from-scratch", help="Start anew, not from the shipped weights.")
]
Size = Annotated[Literal["small", "paper"], Option(help="paper is as large as ResNet18.")]
Trained = Annotated[
    Path | None,
    Option(metavar="DIR", help="Train nothing, and judge the model in this folder on the files."),
]
TheftLabels = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="meter_id with flag (0 or 1) or outcome, and optionally date.",
        show_default="the files' FLAG column",
    ),
]
Injected = Annotated[bool, Option("--injected", help="Ignore a FLAG column, and inject thefts.")]
FaultLabels = Annotated[
    Path | None, Option(metavar="FILE", help="meter_id, day and kind of each faulty day.")
]
TraitLabels = Annotated[
    Path, Option(metavar="FILE", help="meter_id and the trait, such as a survey.")
]
TraitColumn = Annotated[
    str | None, Option(metavar="NAME", help="The trait's column, if the table has several.")
]
Positive = Annotated[
    list[str] | None,
    Option(metavar="VALUE", help="Learn this value against all the others. It can be repeated."),
]
