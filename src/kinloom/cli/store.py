"""`kinloom verify` and `prune`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.errors import StoreError
from kinloom.project import DEFAULT_CONFIG


def verify() -> None:
    """Check the whole store, and mark damaged work to be done again."""
    from kinloom.store.layout import Store
    from kinloom.store.verify import verify

    store = Store()
    if not store.root.is_dir():
        raise StoreError(f"there is no {store.root}/ here. Run this in a project folder.")
    inspection, beyond_repair = verify(store)
    for finding in (*inspection.found, *beyond_repair):
        print(finding)
    if beyond_repair:
        raise StoreError("the store has damage that no run can repair.")
    if inspection.found:
        raise StoreError(
            "the store has damage. Run the workflow to redo that work, or first restore those "
            "files from a backup."
        )
    print(f"Checked {inspection.files:,} files and the ledger: no damage.")


def _refuse_while_running() -> None:
    if any(Path(".snakemake/locks").glob("*")):
        raise StoreError(
            "the workflow is running in this folder, so nothing was dropped. Let it finish; if it "
            "was killed, run `snakemake --unlock` or `kinloom run --unlock` first."
        )


def prune(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Drop it without asking.")] = False,
    other_settings: Annotated[
        bool, typer.Option("--other-settings", help="Also drop hits of other engines and settings.")
    ] = False,
    configfile: ConfigFiles = None,
) -> None:
    """List what no configured genome needs, and drop it if you agree."""
    from rich.filesize import decimal

    from kinloom.pipeline.targets import Targets
    from kinloom.pipeline.work import ASSEMBLY_WORK, assembly_work
    from kinloom.project.project import Project, list_names
    from kinloom.store.prune import survey, unneeded_files

    _refuse_while_running()
    files = configfile or [DEFAULT_CONFIG]
    # Planning refuses an input that lies in the store, and an archived genome that it lacks.
    Targets(Project(files))
    project = Project(files)
    needs = project.needs()
    unfinished = set(ASSEMBLY_WORK.glob("*")) - set(map(assembly_work, needs.assemblies))
    # Until a genome's genes are known, any stored protein may be one of them.
    unread = [name for name, genome in project.genomes.items() if not project.has_genes(genome)]
    unneeded = list(unneeded_files("unfinished assemblies", unfinished))
    unneeded += survey(project.store, needs, other_settings, with_hits=not unread)
    if unread:
        print(f"Hits are kept until a run has found the genes of {list_names(unread)}.")
    if not unneeded:
        print("There is nothing to drop.")
        return
    print(f"Not needed by the config's genomes ({len(project.keys):,}):")
    for each in unneeded:
        print(f"{decimal(each.size):>12}  {each.what}", flush=True)
    if not (yes or (sys.stdin.isatty() and typer.confirm("Drop it?"))):
        print("Nothing was dropped. `kinloom prune --yes` drops it.")
        return
    _refuse_while_running()
    for each in unneeded:
        each.drop()
    print(f"Dropped about {decimal(sum(each.size for each in unneeded))}.")
