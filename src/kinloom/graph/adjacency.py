"""An undirected graph as sorted neighbour lists, without loops or repeated edges."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinloom.kernels.jit import kernel
from kinloom.parallel.world import World

LOW_HALF = (1 << 32) - 1


@dataclass(frozen=True)
class Adjacency:
    offsets: np.ndarray
    neighbours: np.ndarray
    # Each vertex's first neighbour, or itself. Most bottom-up visits end there, and this copy
    # spares them a cache miss in `neighbours`.
    leading: np.ndarray


@kernel
def _pack(sources: np.ndarray, targets: np.ndarray, places: np.ndarray, keys: np.ndarray) -> None:
    for edge in range(len(keys)):
        one, other = places[sources[edge]], places[targets[edge]]
        keys[edge] = np.int64(min(one, other)) << 32 | max(one, other)


@kernel
def _link(
    keys: np.ndarray, offsets: np.ndarray, neighbours: np.ndarray, leading: np.ndarray
) -> None:
    """With keys in order, a vertex gets its lower neighbours first, so every list is sorted."""
    edges, previous = 0, -1
    for key in keys:
        if key != previous and key >> 32 != key & LOW_HALF:
            keys[edges] = previous = key
            edges += 1
            offsets[(key >> 32) + 1] += 1
            offsets[(key & LOW_HALF) + 1] += 1
    # Each vertex's start waits one place further on, and moves to its end as the list fills.
    start = 0
    for vertex in range(len(leading)):
        offsets[vertex + 1], start = start, start + offsets[vertex + 1]
    for edge in range(edges):
        low, high = keys[edge] >> 32, keys[edge] & LOW_HALF
        neighbours[offsets[low + 1]] = high
        offsets[low + 1] += 1
        neighbours[offsets[high + 1]] = low
        offsets[high + 1] += 1
    for vertex in range(len(leading)):
        has_edges = offsets[vertex + 1] > offsets[vertex]
        leading[vertex] = neighbours[offsets[vertex]] if has_edges else vertex


def build_adjacency(world: World, ends: np.ndarray, places: np.ndarray) -> Adjacency:
    """Vertex v of the two rows of `ends` becomes vertex `places[v]`."""
    keys = np.empty(ends.shape[1], np.int64)
    places = places.astype(np.int32)
    cuts = np.linspace(0, len(keys), world.threads + 1).astype(int)
    shares = [slice(*bounds) for bounds in pairwise(cuts)]
    world.map(lambda share: _pack(ends[0, share], ends[1, share], places, keys[share]), shares)
    keys.sort()
    offsets = np.zeros(len(places) + 1, np.int64)
    neighbours, leading = np.empty(2 * len(keys), np.int32), np.empty(len(places), np.int32)
    _link(keys, offsets, neighbours, leading)
    return Adjacency(offsets, neighbours[: offsets[-1]], leading)
