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
    """Show what the next run would do, and estimate its time and disk space."""
    from kinloom.collection.project import Project, some
    from kinloom.homology.runs import spell_duration
    from kinloom.steps.planning.plan import make_plan
    from kinloom.steps.targets import Targets

    project = Project(configfile or [DEFAULT_CONFIG])
    targets = Targets(project)
    for warning in targets.warnings():
        print(warning)
    found = make_plan(targets, cores)
    print(project.describe_search())
    if found.to_assemble:
        print(f"To assemble ({len(found.to_assemble):,}): {some(found.to_assemble)}")
    if found.search_seconds:
        new, engine = found.new_residues, project.collection.search.engine
        print(f"Residues left to search: {new:,} new among {found.residues:,} distinct")
        duration = spell_duration(found.search_seconds)
        print(f"Search time: about {duration} with {engine} on {cores} cores")
    else:
        print("Nothing is left to search.")
    print(f"Whole run: about {spell_duration(found.seconds)} on {cores} cores")
    print(f"Disk: about {found.disk_bytes / 1e6:,.1f} MB more")
    if found.guessed:
        print(
            f"The genes of {some(sorted(found.guessed))} are not known yet. These are taken to be "
            "like the other genomes in size and in how many new proteins they bring."
        )
