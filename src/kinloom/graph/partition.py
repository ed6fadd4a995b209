"""Partitioning a graph's vertices among the ranks, and sending each edge to its parts.

A replica is a group of ranks that holds the whole graph, one part on each. Ranks name a vertex by
its label: its position by falling degree in the high 32 bits, and its number in the low 32. Every
part keeps its vertices in label order, so all choose the same parents under any partition.
"""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinloom.graph.edge_list import EdgeList
from kinloom.graph.names import NameDictionary, inverse_permutation, name_bytes, names_from_buffers
from kinloom.kernels.hashing import GOLDEN
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import BUFFER_BYTES, Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

Scheme = Literal["block", "shuffle", "hybrid"]

LOW_32_BITS = (1 << 32) - 1  # of a label, the vertex's number
HUB_SHARE = 0.1  # of the vertices, in the hybrid scheme
# Memory for each of a part's edges, at the peak, which is while the part is built.
PEAK_BYTES_PER_EDGE = 120
SENT_BYTES_PER_EDGE = 32  # two labels, to each of two parts


@dataclass(frozen=True)
class Partition:
    """Which part owns each vertex.

    `block` gives each part a range of vertex numbers, and `shuffle` hashes them. `hybrid` assigns
    vertices round-robin by degree, and spreads each hub's edges over its neighbours' parts.
    """

    scheme: Scheme
    vertices: int
    parts: int
    replicas: int
    hubs: int  # how many of the vertices of highest degree are hubs

    def owners(self, labels: np.ndarray) -> np.ndarray:
        if self.scheme == "hybrid":
            return (labels >> 32) % self.parts
        numbers = labels & LOW_32_BITS
        if self.scheme == "block":
            return numbers * self.parts // self.vertices
        return (numbers.view(np.uint64) * GOLDEN >> 32).view(np.int64) * self.parts >> 32

    def is_hub(self, labels: np.ndarray) -> np.ndarray:
        return labels >> 32 < self.hubs


def plan_partition(
    world: World, edges: EdgeList, scheme: Scheme, memory_mb: int | None
) -> Partition:
    """One part per rank, unless the scheme is hybrid and the memory budget allows replicas."""
    parts = world.size
    if memory_mb:
        min_parts = edges.total * PEAK_BYTES_PER_EDGE / (memory_mb << 20)
        if min_parts > parts:
            log.warning(
                "The graph may need %d ranks to stay within the memory budget", min_parts + 1
            )
        if scheme == "hybrid":
            fitting = (
                count for count in range(1, parts) if not parts % count and count >= min_parts
            )
            parts = next(fitting, parts)
    vertices = edges.names.count
    hubs = int(vertices * HUB_SHARE) if scheme == "hybrid" and parts > 1 else 0
    return Partition(scheme, vertices, parts, world.size // parts, hubs)


@kernel
def _count(ends: np.ndarray, vertices: int) -> np.ndarray:
    """Unlike np.bincount, this makes no 64-bit copy and lets other threads run."""
    counts = np.zeros(vertices, np.int64)
    for end in ends:
        counts[end] += 1
    return counts


def label_vertices(world: World, edges: EdgeList) -> np.ndarray:
    """The labels of the vertices whose names this rank holds: a counting sort across ranks."""
    counts = world.map(lambda side: _count(side, edges.seen), edges.ends)
    degrees = edges.names.sum_over_ranks(counts[0] + counts[1])
    negated_degrees = np.unique(np.concatenate(world.comm.allgather(np.unique(-degrees))))
    classes = np.searchsorted(negated_degrees, -degrees)
    sizes = np.bincount(classes, minlength=len(negated_degrees))
    on_lower_ranks = np.zeros_like(sizes)
    world.comm.Scan(sizes, on_lower_ranks)
    starts = offsets_of(add_up(world, sizes))[:-1] + on_lower_ranks - sizes
    within = inverse_permutation(np.argsort(classes, kind="stable")) - offsets_of(sizes)[classes]
    return (starts[classes] + within) << 32 | edges.names.numbering.own


def distribute(
    world: World, edges: EdgeList, own_labels: np.ndarray, partition: Partition
) -> tuple[np.ndarray, np.ndarray]:
    """Send edges to their parts. Returns this rank's: two rows of indices, and the labels."""
    labels = edges.names.for_seen(own_labels)
    if world.size == 1:
        return edges.ends, labels
    owner_of, is_hub = partition.owners(labels), partition.is_hub(labels)
    known, received = NameDictionary(), []

    def send_edges(rows: np.ndarray, parts: np.ndarray) -> None:
        for replica in range(partition.replicas):
            arrived = Route(world, replica * partition.parts + parts).send(rows)
            as_names = names_from_buffers(
                np.arange(0, arrived.nbytes + 1, arrived.itemsize), arrived
            )
            received.append(known.number(as_names).reshape(-1, 2).T)

    # Self-loops tell each part of all its vertices, even of a hub with no edge stored there.
    send_edges(np.column_stack([own_labels] * 2), partition.owners(own_labels))
    step = BUFFER_BYTES // SENT_BYTES_PER_EDGE + 1
    for start in range(0, max(world.comm.allgather(edges.ends.shape[1])), step):
        ends = edges.ends[:, start : start + step]
        owners, hub = owner_of[ends], is_hub[ends]
        # An edge between a hub and a non-hub is stored only in the non-hub's part.
        stored_at = ~hub | hub[::-1]
        stored_at[1] &= ~(stored_at[0] & (owners[0] == owners[1]))
        send_edges(
            np.concatenate([labels[ends.T[stored]] for stored in stored_at]), owners[stored_at]
        )
    joined_ends = np.empty((2, sum(part.shape[1] for part in received)), np.int32)
    return np.concatenate(received, axis=1, out=joined_ends), name_bytes(known.names).view(np.int64)
