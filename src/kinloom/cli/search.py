"""`kinloom search` and `hits`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kinloom.cli.options import Balance, BlockResidues, ConfigFiles, Ranks, Threads, check_outputs
from kinloom.files import write_json
from kinloom.project import DEFAULT_CONFIG
from kinloom.search.settings import EngineName, SearchSettings, Sensitivity


def search(
    query: Annotated[
        Path, typer.Option("-q", "--query", exists=True, dir_okay=False, help="Queries, as FASTA.")
    ],
    database: Annotated[
        Path,
        typer.Option("-d", "--database", exists=True, dir_okay=False, help="Targets, as FASTA."),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", dir_okay=False, help="Hits, as BLAST -outfmt 6.")
    ],
    engine: Annotated[
        EngineName, typer.Option(help="Nucleotides go to blastn, or to a command.")
    ] = SearchSettings.engine,
    evalue: Annotated[float, typer.Option(help="Maximum E-value.")] = SearchSettings.evalue,
    sensitivity: Annotated[
        Sensitivity, typer.Option(help="For the engines builtin and diamond.")
    ] = SearchSettings.sensitivity,
    command: Annotated[
        str | None,
        typer.Option(help="For the engine `command`; may use {targets}, {evalue} and {dbsize}."),
    ] = None,
    threads: Threads = None,
    ranks: Ranks = None,
    balance: Balance = "dynamic",
    block_residues: BlockResidues = None,
    stats: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write each worker's share here, as JSON.")
    ] = None,
) -> None:
    """Search one FASTA file against another. Also runs under mpiexec."""
    from kinloom.parallel.world import start
    from kinloom.search.standalone import search_files

    settings = SearchSettings(engine, evalue, sensitivity, command)
    check_outputs([output, stats], [query, database])
    world = start(threads, ranks)
    record = search_files(
        world, query, database, output, settings, balance=balance, block_residues=block_residues
    )
    if stats and world.is_root:
        write_json(stats, record.as_json())


def hits(
    query: Annotated[str, typer.Argument(metavar="A", help="The genome whose genes are queries.")],
    target: Annotated[str, typer.Argument(metavar="B", help="The genome whose genes are targets.")],
    configfile: ConfigFiles = None,
) -> None:
    """Print A's genes against B's as BLAST -outfmt 6, from the store."""
    from kinloom.project.project import Project
    from kinloom.search.tabular import TabularFormat

    pair = Project(configfile or [DEFAULT_CONFIG]).pair_hits(query, target)
    sys.stdout.buffer.writelines(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))
    sys.stdout.buffer.flush()
