"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kinloom.errors import UsageError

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


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """An output replaces what has its name, so that must be neither an input nor special."""
    for output in filter(None, outputs):
        if output.exists() and any(output.samefile(file) for file in inputs if file):
            raise UsageError(f"{output} is also an input; choose another name for the output")
        if output.is_symlink() or (output.exists() and not output.is_file()):
            raise UsageError(f"{output} is a link, pipe or device; name a regular file")
