"""From an edge list to a printed table of depths or components."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.graph.bfs import Search
from kinloom.graph.distributed import Part
from kinloom.graph.distributed_components import spread_components
from kinloom.graph.edge_list import read_edges
from kinloom.graph.names import Names, joined
from kinloom.graph.partition import Scheme, distribute, label_vertices, plan_cut
from kinloom.parallel.exchange import Route, exchange
from kinloom.parallel.world import World


def _write(world: World, output: BinaryIO | None, columns: Sequence[Any]) -> None:
    """Rank 0 writes every rank's rows, one rank at a time."""
    nothing, tab, line_end = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\t", b"\n"))
    last = pc.binary_join_element_wise(columns[-1], nothing, line_end)
    text = joined(pc.binary_join_element_wise(*columns[:-1], last, tab))
    for rank in range(world.size):
        mine = text if rank == world.rank else text[:0]
        received, _ = exchange(world, mine, len(mine) * (np.arange(world.size) == 0))
        if output:
            output.write(received.data)


def _write_tree(names: Names, output: BinaryIO | None, rows: np.ndarray, lead: list[Any]) -> None:
    rows = Route(names.world, names.numbering.owners(rows[:, 0])).send(rows)
    rows = rows[np.argsort(rows[:, 0])]
    vertices = names.own.take(rows[:, 0] - names.numbering.first)
    depths = pa.array(rows[:, 1]).cast(pa.large_string()).cast(pa.large_binary())
    _write(names.world, output, [*lead, vertices, depths, names.of(rows[:, 2])])


def write_searches(
    world: World,
    path: Path,
    sources: Sequence[str],
    output: BinaryIO | None,
    *,
    header: bool | None = None,
    scheme: Scheme = "hybrid",
    memory_mb: int | None = None,
) -> dict[str, Any]:
    """Collective; only rank 0 has an output. Returns times, traffic and the parts' sizes."""
    seconds: dict[str, list[float]] = {}

    @contextmanager
    def timing(stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds.setdefault(stage, []).append(time.perf_counter() - started)

    with timing("read"):
        edges = read_edges(world, path, header)
    names, numbers = edges.names, list(map(edges.names.number_of, sources))
    with world.failing_together():
        if None in numbers:
            raise UsageError(
                f"{path} has no vertex `{sources[numbers.index(None)]}`. Check its spelling; if it "
                "is on the first line, give --no-header."
            )
    with timing("reorder"):
        labels = label_vertices(world, edges)
    with timing("partition"):
        cut = plan_cut(world, edges, scheme, memory_mb)
        share = distribute(world, edges, labels, cut)
    with timing("build"):
        own_replica = world.rank // cut.parts
        part = Part(world.split(own_replica), cut, *share)
    del edges, share

    several = len(sources) > 1
    if output:
        output.write(b"source\t" * several + b"vertex\tdepth\tparent\n")
    source_labels = names.numbering.fetch(labels, np.array(numbers))
    for first in range(0, len(sources), cut.replicas):
        rows = np.empty((0, 3), np.int64)
        if first + own_replica < len(sources):
            with timing("search"):
                search = Search(part, source_labels[first + own_replica])
            rows = search.rows()
        for replica, source in enumerate(sources[first : first + cut.replicas]):
            lead = [pa.scalar(source.encode(), pa.large_binary())] * several
            _write_tree(names, output, rows if replica == own_replica else rows[:0], lead)
    return {
        **vars(cut),
        "seconds": seconds,
        "sent": world.comm.allreduce(part.boundary.traffic),
        "edges_per_rank": world.comm.allgather(len(part.adjacency.neighbours) // 2),
    }


def write_components(
    world: World, path: Path, output: BinaryIO | None, header: bool | None
) -> None:
    edges = read_edges(world, path, header)
    names = edges.names
    roots = spread_components(names.numbering, names.for_seen(names.numbering.own), edges.ends)
    if output:
        output.write(b"vertex\tcomponent\n")
    _write(world, output, [names.own, names.of(roots)])
