"""`kinloom graph bfs` and `components` on an edge list: read, compute and write the table."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.graph.bfs import BreadthFirstSearch
from kinloom.graph.distributed import Part
from kinloom.graph.distributed_components import distributed_components
from kinloom.graph.edge_list import read_edges
from kinloom.graph.names import VertexNames, name_bytes
from kinloom.graph.partition import Scheme, distribute, label_vertices, plan_partition
from kinloom.parallel.exchange import Route, exchange
from kinloom.parallel.world import World


def _write(world: World, output: BinaryIO | None, columns: Sequence[Any]) -> None:
    """Rank 0 writes every rank's rows, one rank at a time."""
    nothing, tab, line_end = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\t", b"\n"))
    last = pc.binary_join_element_wise(columns[-1], nothing, line_end)
    text = name_bytes(pc.binary_join_element_wise(*columns[:-1], last, tab))
    for rank in range(world.size):
        own_text = text if rank == world.rank else text[:0]
        received, _ = exchange(world, own_text, len(own_text) * (np.arange(world.size) == 0))
        if output:
            output.write(received.data)


def _write_tree(
    names: VertexNames, output: BinaryIO | None, rows: np.ndarray, prefix: list[Any]
) -> None:
    """Write rows of vertex, depth and parent by name, in the order of the vertices."""
    rows = Route(names.world, names.numbering.owners(rows[:, 0])).send(rows)
    rows = rows[np.argsort(rows[:, 0])]
    vertices = names.own.take(rows[:, 0] - names.numbering.first)
    depths = pa.array(rows[:, 1]).cast(pa.large_string()).cast(pa.large_binary())
    _write(names.world, output, [*prefix, vertices, depths, names.of(rows[:, 2])])


def write_bfs_trees(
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
        partition = plan_partition(world, edges, scheme, memory_mb)
        edges_and_labels = distribute(world, edges, labels, partition)
    with timing("build"):
        own_replica = world.rank // partition.parts
        part = Part(world.split(own_replica), partition, *edges_and_labels)
    del edges, edges_and_labels

    several = len(sources) > 1
    if output:
        output.write(b"source\t" * several + b"vertex\tdepth\tparent\n")
    source_labels = names.numbering.fetch(labels, np.array(numbers))
    for first in range(0, len(sources), partition.replicas):
        rows = np.empty((0, 3), np.int64)
        if first + own_replica < len(sources):
            with timing("search"):
                search = BreadthFirstSearch(part, source_labels[first + own_replica])
            rows = search.rows()
        for replica, source in enumerate(sources[first : first + partition.replicas]):
            prefix = [pa.scalar(source.encode(), pa.large_binary())] * several
            _write_tree(names, output, rows if replica == own_replica else rows[:0], prefix)
    return {
        **vars(partition),
        "seconds": seconds,
        "sent": world.comm.allreduce(part.boundary.traffic),
        "edges_per_rank": world.comm.allgather(len(part.adjacency.neighbours) // 2),
    }


def write_components(
    world: World, path: Path, output: BinaryIO | None, header: bool | None
) -> None:
    edges = read_edges(world, path, header)
    names = edges.names
    roots = distributed_components(names.numbering, names.for_seen(names.numbering.own), edges.ends)
    if output:
        output.write(b"vertex\tcomponent\n")
    _write(world, output, [names.own, names.of(roots)])
