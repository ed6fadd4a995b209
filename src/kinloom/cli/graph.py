"""`kinloom graph`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from kinloom.cli.options import ConfigFiles, Ranks, Threads, check_outputs
from kinloom.errors import UsageError
from kinloom.files import atomic, write_json
from kinloom.project import DEFAULT_CONFIG

if TYPE_CHECKING:
    from kinloom.homology.network import Network

app = typer.Typer(help="Query the homology graph, or any edge list.", no_args_is_help=True)

EDGES = typer.Argument(exists=True, dir_okay=False, help="TSV, CSV, SNAP text or Parquet.")
Header = Annotated[
    bool | None, typer.Option(help="Whether the first line names columns.  [default: detected]")
]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", dir_okay=False, help="Write here, not to stdout.")
]
Subset = Annotated[str, typer.Option(help="Use only this subset's genomes.")]
Evalue = Annotated[
    float | None, typer.Option(min=0, help="Maximum E-value.  [default: the config's]")
]
Identity = Annotated[float, typer.Option(min=0, max=100, help="Minimum identity, in percent.")]
Coverage = Annotated[
    float, typer.Option(min=0, max=100, help="Minimum share of both proteins aligned, in percent.")
]


@contextmanager
def _opened(output: Path | None) -> Iterator[BinaryIO]:
    if output:
        with atomic(output) as draft, draft.open("wb") as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _network(
    files: list[Path] | None, subset: str, evalue: float | None, identity: float, coverage: float
) -> "Network":
    from kinloom.homology.network import Network, Thresholds
    from kinloom.project.project import Project
    from kinloom.store.manifest import Manifest

    project = Project(files or [DEFAULT_CONFIG])
    genomes, stored = project.collection.subset(subset).genomes, project.collection.search.evalue
    if evalue is not None and evalue > stored:
        raise UsageError(f"the store holds hits up to an E-value of {stored}; give that or less.")
    keys = project.searched_keys(genomes)
    thresholds = Thresholds(stored if evalue is None else evalue, identity, coverage)
    return Network(project.store, Manifest.load(project.homology), keys, thresholds)


@app.command()
def neighbours(
    gene: Annotated[str, typer.Argument(help="A gene's ID.")],
    hops: Annotated[int, typer.Option(min=0, help="How many hits away to go.")] = 1,
    genome: Annotated[str | None, typer.Option(help="Its genome, if several use that ID.")] = None,
    subset: Subset = "all",
    evalue: Evalue = None,
    identity: Identity = 0,
    coverage: Coverage = 0,
    graphml: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the subgraph, for Cytoscape.")
    ] = None,
    output: Output = None,
    configfile: ConfigFiles = None,
) -> None:
    """List the genes within some hops of one, from the store."""
    from kinloom.homology.network import COLUMNS, Neighbourhood
    from kinloom.tables import write_table

    check_outputs([output, graphml], [])
    network = _network(configfile, subset, evalue, identity, coverage)
    found = Neighbourhood.around(network, network.find(gene, genome), hops)
    if graphml:
        found.write_graphml(graphml)
    with _opened(output) as file:
        write_table(file, COLUMNS, found.rows())


@app.command()
def components(
    edges: Annotated[Path | None, EDGES] = None,
    header: Header = None,
    subset: Subset = "all",
    evalue: Evalue = None,
    identity: Identity = 0,
    coverage: Coverage = 0,
    output: Output = None,
    configfile: ConfigFiles = None,
    threads: Threads = None,
    ranks: Ranks = None,
) -> None:
    """Label the connected components of an edge list, or of the store's genes."""
    from kinloom.parallel.world import start

    if edges and (subset != "all" or evalue is not None or identity or coverage):
        raise UsageError("the filters apply to the store's hits, not to an edge list; drop one.")
    check_outputs([output], [edges])
    world = start(threads, ranks)
    with _opened(output) if world.is_root else nullcontext() as file:
        if edges:
            from kinloom.graph.commands import write_components

            write_components(world, edges, file, header)
            return
        from kinloom.homology.families import COLUMNS, family_numbers, family_rows
        from kinloom.tables import write_table

        network = world.on_root(lambda: _network(configfile, subset, evalue, identity, coverage))
        families = family_numbers(world, network)
        if file:
            write_table(file, COLUMNS, family_rows(network, families))


@app.command()
def bfs(
    edges: Annotated[Path, EDGES],
    source: Annotated[list[str], typer.Option(help="The vertex to start from; may be repeated.")],
    header: Header = None,
    partition: Annotated[
        Literal["block", "shuffle", "hybrid"], typer.Option(help="How to cut the graph for ranks.")
    ] = "hybrid",
    memory_mb: Annotated[
        int | None,
        typer.Option(min=1, help="Per rank. Ranks that this leaves spare take other sources."),
    ] = None,
    output: Output = None,
    stats: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write times and traffic here, as JSON.")
    ] = None,
    threads: Threads = None,
    ranks: Ranks = None,
) -> None:
    """Print the depth and parent of each vertex that a source reaches."""
    from kinloom.graph.commands import write_bfs_trees
    from kinloom.parallel.world import start

    check_outputs([output, stats], [edges])
    world = start(threads, ranks)
    with _opened(output) if world.is_root else nullcontext() as file:
        record = write_bfs_trees(
            world, edges, source, file, header=header, scheme=partition, memory_mb=memory_mb
        )
    if stats and world.is_root:
        write_json(stats, record)


@app.command()
def generate(
    scale: Annotated[int, typer.Option(min=1, max=31, help="The graph has 2^SCALE vertices.")],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", dir_okay=False, help="NAME.tsv, .csv.gz, .parquet and so on."
        ),
    ],
    edge_factor: Annotated[int, typer.Option(min=1, max=1024, help="Edges per vertex.")] = 16,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1)] = 1,
    threads: Threads = None,
) -> None:
    """Write a seeded R-MAT graph with Graph500's parameters."""
    from kinloom.graph.rmat import write_rmat
    from kinloom.parallel.world import start

    check_outputs([output], [])
    world = start(threads)
    world.on_root(lambda: write_rmat(world, output, scale, edge_factor, seed))
