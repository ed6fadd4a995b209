"""An undirected graph as sorted neighbour lists, without loops or repeated edges."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import offsets_of
from kinloom.kernels.vectors import address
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
    keys: np.ndarray, start: int, stop: int, cursors: np.ndarray, neighbours: np.ndarray
) -> None:
    """Advance the cursors of both ends of these edges, and store the edges if there is room.

    With keys in order, a vertex gets its lower neighbours first, so every list is sorted.
    """
    place_of, lists = address(cursors, 0), address(neighbours, 0)
    storing, previous = len(neighbours) > 0, keys[start - 1] if start else -1
    for key in keys[start:stop]:
        low, high = key >> 32, key & LOW_HALF
        if key != previous and low != high:
            if storing:
                lists[place_of[low]], lists[place_of[high]] = high, low
            place_of[low] += 1
            place_of[high] += 1
        previous = key


def build_adjacency(world: World, ends: np.ndarray, places: np.ndarray) -> Adjacency:
    """Vertex v of the two rows of `ends` becomes vertex `places[v]`."""
    keys, places = np.empty(ends.shape[1], np.int64), places.astype(np.int32)
    # Each thread has a cursor for every vertex, which only many edges justify.
    threads = min(world.threads, 1 + len(keys) // (2 * len(places) + 1))
    shares = list(pairwise(np.linspace(0, len(keys), threads + 1).astype(int).tolist()))
    spans = [slice(*share) for share in shares]
    world.map(lambda span: _pack(ends[0, span], ends[1, span], places, keys[span]), spans)
    if middle := len(keys) // 2:
        keys.partition(middle)
    world.map(np.ndarray.sort, np.split(keys, [middle]))

    def link(cursors: np.ndarray, neighbours: np.ndarray) -> None:
        world.map(lambda at: _link(keys, *shares[at], cursors[at], neighbours), range(threads))

    counts = np.zeros((threads, len(places)), np.int64)
    link(counts, np.empty(0, np.int32))
    degrees = counts.sum(axis=0)
    offsets = offsets_of(degrees)
    neighbours = np.empty(offsets[-1], np.int32)
    link(offsets[:-1] + counts.cumsum(axis=0) - counts, neighbours)
    leading = np.arange(len(places), dtype=np.int32)
    leading[degrees > 0] = neighbours[offsets[:-1][degrees > 0]]
    return Adjacency(offsets, neighbours, leading)
