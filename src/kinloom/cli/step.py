"""`kinloom step`, which the workflow's rules call. It is not for use by hand."""

from importlib import import_module
from typing import Annotated

import typer

from kinloom.cli.options import Ranks, Threads


def step(
    job: str,
    arguments: Annotated[list[str] | None, typer.Argument()] = None,
    threads: Threads = None,
    ranks: Ranks = None,
    memory_mb: int | None = None,
) -> None:
    """Run one job of the workflow."""
    from kinloom.pipeline.jobs import Resources

    module = import_module(f"kinloom.pipeline.jobs.{job}")
    module.run(Resources(threads, ranks, memory_mb), *arguments or ())
