"""`kinloom prune`."""

import sys
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.collection import DEFAULT_CONFIG


def prune(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Drop it without asking.")] = False,
    other_settings: Annotated[
        bool, typer.Option("--other-settings", help="Also drop hits of other engines and settings.")
    ] = False,
    configfile: ConfigFiles = None,
) -> None:
    """List what no configured genome needs, and drop it if you agree."""
    from rich.filesize import decimal

    from kinloom.collection.project import Project, some
    from kinloom.upkeep.prune import refuse_while_running, survey, unread_genomes

    refuse_while_running()
    project = Project(configfile or [DEFAULT_CONFIG])
    waste = list(survey(project, other_settings))
    if unread := unread_genomes(project):
        print(f"Hits are kept until a run has found the genes of {some(unread)}.")
    if not waste:
        print("There is nothing to drop.")
        return
    print(f"Not needed by the config's genomes ({len(project.keys):,}):")
    for each in waste:
        print(f"{decimal(each.size):>12}  {each.what}", flush=True)
    if not (yes or (sys.stdin.isatty() and typer.confirm("Drop it?"))):
        print("Nothing was dropped. `kinloom prune --yes` drops it.")
        return
    refuse_while_running()
    for each in waste:
        each.drop()
    print(f"Dropped about {decimal(sum(each.size for each in waste))}.")
