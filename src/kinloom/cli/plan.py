"""`kinloom plan`."""

import os
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.collection import DEFAULT_CONFIG


def plan(
    cores: Annotated[int, typer.Option(min=1, help="Cores to estimate for.")] = os.cpu_count() or 1,
    configfile: ConfigFiles = None,
) -> None:
    """Show what the next run would assemble and search."""
    from kinloom.collection.project import Project, some
    from kinloom.homology.runs import spell_duration
    from kinloom.steps.plan import make_plan

    project = Project(configfile or [DEFAULT_CONFIG])
    found = make_plan(project)
    print(project.describe_search())
    if found.to_assemble:
        print(f"To assemble ({len(found.to_assemble):,}): {some(found.to_assemble)}")
    if not found.core_seconds:
        print("Nothing is left to search.")
        return
    print(f"Residues left to search: {found.new_residues:,} new among {found.residues:,} distinct")
    duration, engine = spell_duration(found.core_seconds / cores), project.collection.search.engine
    print(f"Search time: about {duration} with {engine} on {cores} cores")
    if found.guessed:
        print(
            f"The genes of {some(found.guessed)} are not known yet. Their sizes are guessed and "
            "all their proteins count as new, so close relatives will take less."
        )
