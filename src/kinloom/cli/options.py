"""Options that several subcommands share."""

from typing import Annotated

import typer

Threads = Annotated[
    int | None,
    typer.Option(min=1, help="Threads per rank.  [default: this rank's share of the cores]"),
]
Ranks = Annotated[
    int | None, typer.Option(min=1, help="Stop unless the job has exactly this many MPI ranks.")
]
