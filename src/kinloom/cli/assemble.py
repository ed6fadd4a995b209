"""`kinloom assemble`."""

from pathlib import Path
from typing import Annotated

import typer

from kinloom.assembly.settings import AssemblySettings
from kinloom.cli.options import Ranks, Threads
from kinloom.errors import UsageError

DEFAULTS = AssemblySettings()
FROM_READS = "  [default: from the reads]"


def assemble(
    output: Annotated[Path, typer.Option("-o", "--output", help="Folder for the results.")],
    reads: Annotated[
        list[Path] | None,
        typer.Option(
            "-1", "--reads", help="FASTQ of first mates, or of single or interleaved reads."
        ),
    ] = None,
    mates: Annotated[
        list[Path] | None,
        typer.Option("-2", "--mates", help="FASTQ of second mates, in the order of -1."),
    ] = None,
    single: Annotated[
        list[Path] | None,
        typer.Option("-s", "--single", help="FASTQ of single or interleaved reads."),
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", "--k", help="An odd k from 15 to 127." + FROM_READS)
    ] = None,
    min_count: Annotated[
        int | None, typer.Option(help="Drop k-mers seen less often than this." + FROM_READS)
    ] = None,
    min_contig_length: Annotated[
        int, typer.Option(help="Leave out shorter contigs.")
    ] = DEFAULTS.min_contig_length,
    insert_size: Annotated[
        int | None, typer.Option(help="Mean length of a pair's fragment." + FROM_READS)
    ] = None,
    max_depth: Annotated[
        int, typer.Option(help="Downsample a deeper isolate to this; 0 keeps every read.")
    ] = DEFAULTS.max_depth,
    trim: Annotated[
        bool, typer.Option(help="Trim adapters, poor tails and poly-G.")
    ] = DEFAULTS.trim,
    meta: Annotated[
        bool, typer.Option("--meta", help="The reads are of a community: keep its rare members.")
    ] = DEFAULTS.meta,
    memory_mb: Annotated[
        int | None,
        typer.Option(min=1, help="Memory per rank for k-mers and the graph.  [default: 2000]"),
    ] = None,
    threads: Threads = None,
    ranks: Ranks = None,
) -> None:
    """Assemble short reads into contigs, scaffolds and a graph. Repeat -1 and -2 for lanes."""
    from kinloom.assembly import stages
    from kinloom.parallel.world import start

    reads = reads or []

    def check() -> AssemblySettings:
        if not (reads or single):
            raise UsageError("No reads were given. Name their files with -1 and -2, or --single.")
        if mates and len(mates) != len(reads):
            raise UsageError(
                f"There are {len(reads)} files of -1 but {len(mates)} of -2. Give one -2 for each "
                "-1, and any unpaired reads with --single."
            )
        return AssemblySettings(k, min_count, min_contig_length, insert_size, max_depth, trim, meta)

    world = start(threads, ranks)
    settings = world.on_root(check)
    libraries = list(zip(reads, mates, strict=True)) if mates else [(path,) for path in reads]
    lone = [(path,) for path in single or ()]
    stages.assemble([*libraries, *lone], output, settings, world, memory_mb)
