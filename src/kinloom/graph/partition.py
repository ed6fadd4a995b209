"""Cutting a graph into parts, one for each rank of a replica.

A vertex travels as a label: its place in order of falling degree, then its number. Every part
keeps its vertices in label order, so all agree on which parent is first, however the cut is made.
A part holds its own vertices' edges; the far ends are its ghosts.
"""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinloom.graph.edge_list import EdgeList
from kinloom.graph.names import Dictionary, as_texts, inverse, joined
from kinloom.kernels.hashing import GOLDEN
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import BUFFER_BYTES, Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

Scheme = Literal["block", "shuffle", "hybrid"]

LOW_HALF = (1 << 32) - 1
HUB_SHARE = 0.1
# What a part needs at its peak, while it is built, for each edge of its share.
PEAK_BYTES_PER_EDGE = 120


@dataclass(frozen=True)
class Cut:
    scheme: Scheme
    vertices: int
    parts: int
    replicas: int
    hubs: int  # so many vertices of the highest degree leave their edges to others with those

    def owners(self, labels: np.ndarray) -> np.ndarray:
        if self.scheme == "hybrid":
            return (labels >> 32) % self.parts
        numbers = labels & LOW_HALF
        if self.scheme == "block":
            return numbers * self.parts // self.vertices
        return (numbers.view(np.uint64) * GOLDEN >> 32).view(np.int64) * self.parts >> 32

    def is_hub(self, labels: np.ndarray) -> np.ndarray:
        return labels >> 32 < self.hubs


def plan_cut(world: World, edges: EdgeList, scheme: Scheme, memory_mb: int | None) -> Cut:
    """Only the hybrid scheme, and only given a budget, cuts fewer ways than there are ranks."""
    parts = world.size
    if memory_mb:
        least = edges.total * PEAK_BYTES_PER_EDGE / (memory_mb << 20)
        if least > parts:
            log.warning("The graph may need %d ranks to stay within the memory budget", least + 1)
        if scheme == "hybrid":
            fitting = (count for count in range(1, parts) if not parts % count and count >= least)
            parts = next(fitting, parts)
    vertices = edges.names.count
    hubs = int(vertices * HUB_SHARE) if scheme == "hybrid" and parts > 1 else 0
    return Cut(scheme, vertices, parts, world.size // parts, hubs)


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
    degrees = edges.names.add_up_seen(counts[0] + counts[1])
    falling = np.unique(np.concatenate(world.comm.allgather(np.unique(-degrees))))
    classes = np.searchsorted(falling, -degrees)
    sizes = np.bincount(classes, minlength=len(falling))
    on_lower_ranks = np.zeros_like(sizes)
    world.comm.Scan(sizes, on_lower_ranks)
    starts = offsets_of(add_up(world, sizes))[:-1] + on_lower_ranks - sizes
    within = inverse(np.argsort(classes, kind="stable")) - offsets_of(sizes)[classes]
    return (starts[classes] + within) << 32 | edges.names.numbering.own


def distribute(
    world: World, edges: EdgeList, own_labels: np.ndarray, cut: Cut
) -> tuple[np.ndarray, np.ndarray]:
    """This rank's part: two rows of edge ends, as indices into the labels that come with them."""
    labels = edges.names.for_seen(own_labels)
    if world.size == 1:
        return edges.ends, labels
    owner_of, is_hub = cut.owners(labels), cut.is_hub(labels)
    known, received = Dictionary(), []

    def deliver(rows: np.ndarray, parts: np.ndarray) -> None:
        for replica in range(cut.replicas):
            arrived = Route(world, replica * cut.parts + parts).send(rows)
            as_names = as_texts(np.arange(0, arrived.nbytes + 1, arrived.itemsize), arrived)
            received.append(known.number(as_names).reshape(-1, 2).T)

    # Loops tell each part of all its vertices, even of a hub whose edges all live elsewhere.
    deliver(np.column_stack([own_labels] * 2), cut.owners(own_labels))
    step = BUFFER_BYTES // 32 + 1
    for start in range(0, max(world.comm.allgather(edges.ends.shape[1])), step):
        ends = edges.ends[:, start : start + step]
        owners, hub = owner_of[ends], is_hub[ends]
        # An edge between a hub and another vertex lives with the other alone.
        keeps = ~hub | hub[::-1]
        keeps[1] &= ~(keeps[0] & (owners[0] == owners[1]))
        deliver(np.concatenate([labels[ends.T[kept]] for kept in keeps]), owners[keeps])
    joined_ends = np.empty((2, sum(part.shape[1] for part in received)), np.int32)
    return np.concatenate(received, axis=1, out=joined_ends), joined(known.names).view(np.int64)
