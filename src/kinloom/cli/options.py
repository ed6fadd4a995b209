"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Threads = Annotated[
    int | None,
    typer.Option(min=1, help="Threads per rank.  [default: this rank's share of the cores]"),
]
Ranks = Annotated[
    int | None, typer.Option(min=1, help="Stop unless the job has exactly this many MPI ranks.")
]
Balance = Annotated[
    Literal["dynamic", "static"],
    typer.Option(help="Hand out blocks on request, or split them evenly beforehand."),
]
BlockResidues = Annotated[
    int | None, typer.Option(min=1, help="Query residues per block.  [default: by engine]")
]
ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", help="The project's config.  [default: config/config.yaml]"),
]
