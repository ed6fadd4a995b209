"""`kinloom step`: one subcommand for each rule of the workflow. Not for use by hand."""

import json
import logging
import sys
from pathlib import Path

import typer

from kinloom.cli.options import Balance, BlockResidues, Ranks, Threads
from kinloom.search.settings import SearchSettings

log = logging.getLogger(__name__)

app = typer.Typer(help="The workflow's jobs.")


@app.command()
def tools(settings: str) -> None:
    from kinloom.homology.layout import Layout
    from kinloom.homology.version import confirm_version

    search = SearchSettings(**json.loads(settings))
    log.info("Searching with %s", confirm_version(Layout().homology(search), search))


@app.command()
def repair() -> None:
    from kinloom.upkeep.inspection import inspect

    for damage in inspect(json.load(sys.stdin), repairs=True).found:
        log.info("%s", damage)


@app.command()
def assemble(
    stage: str,
    genome: str,
    threads: Threads = None,
    ranks: Ranks = None,
    memory_mb: int | None = None,
) -> None:
    from kinloom.collection.genome import Keyed
    from kinloom.parallel.world import start
    from kinloom.steps.assemble import assemble_stage

    assemble_stage(start(threads, ranks), stage, Keyed.from_json(genome), memory_mb)


@app.command()
def genes(threads: int = 1) -> None:
    from kinloom.collection.genome import Keyed
    from kinloom.steps.genes import store_genes

    for genome in sys.stdin:
        store_genes(Keyed.from_json(genome), threads)


@app.command()
def search(
    settings: str,
    gene_tables: list[Path],
    threads: Threads = None,
    ranks: Ranks = None,
    balance: Balance = "dynamic",
    block_residues: BlockResidues = None,
) -> None:
    from kinloom.homology.layout import Layout
    from kinloom.homology.update import update_store
    from kinloom.parallel.world import start

    update_store(
        start(threads, ranks),
        Layout(),
        SearchSettings(**json.loads(settings)),
        [table.stem for table in gene_tables],
        balance=balance,
        block_residues=block_residues,
    )


@app.command()
def orthogroups(request: Path, threads: int = 1) -> None:
    from kinloom.steps.orthology import publish_orthogroups

    publish_orthogroups(request, threads)


@app.command()
def publish(listing: str) -> None:
    from kinloom.steps.fence import Fence
    from kinloom.steps.publish import publish_genome

    publish_genome(Fence(), *json.loads(listing))


@app.command()
def overview(request: Path) -> None:
    from kinloom.steps.publish import write_overview

    write_overview(request)


@app.command()
def report(homology: Path, subsets: list[str]) -> None:
    from kinloom.report.page import PAGE, write_report
    from kinloom.steps.fence import Fence

    with Fence().replacing(PAGE.parent, [PAGE.name]) as folder:
        write_report(subsets, homology, folder / PAGE.name)


@app.command()
def verdict() -> None:
    from kinloom.steps.ending import refuse_rejected

    refuse_rejected()
