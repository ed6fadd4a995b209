"""One level of breadth-first search within a part, top-down or bottom-up.

After Beamer, Asanovic and Patterson's direction-optimising search. Either way, a vertex's parent
is its lowest neighbour in the frontier. Bitmaps are int64 words, with vertex v at bit v % 64.
"""

import numpy as np

from kinloom.kernels.atomics import atomic_min
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import Pointer, address, lowest_bit, prefetch

NO_PARENT = np.iinfo(np.int32).max
WORDS_PER_CHUNK = 32
PREFETCH_DISTANCE = 16


@inline
def _bit(bitmap: Pointer, vertex: int) -> int:
    return bitmap[vertex >> 6] >> (vertex & 63) & 1


@kernel
def push(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    parents: np.ndarray,
    found: np.ndarray,
    thread: int,
    threads: int,
) -> int:
    """Visit this thread's slice of every frontier vertex's list; return how many were `found`."""
    lists, open_bits, parent_of = address(neighbours, 0), address(unvisited, 0), address(parents, 0)
    count = 0
    for vertex in frontier:
        start, degree = offsets[vertex], offsets[vertex + 1] - offsets[vertex]
        turn = (thread + vertex) % threads
        for edge in range(start + degree * turn // threads, start + degree * (turn + 1) // threads):
            other = lists[edge]
            if (
                _bit(open_bits, other)
                and vertex < parent_of[other]
                and atomic_min(parent_of, other, vertex) == NO_PARENT
            ):
                found[count] = other
                count += 1
    return count


@kernel
def close(
    offsets: np.ndarray, level: np.ndarray, unvisited: np.ndarray, depths: np.ndarray, depth: int
) -> tuple[int, int]:
    """Mark a level as visited. Returns its edges, and those of its vertices that were open."""
    edges = closed = 0
    for vertex in level:
        degree = offsets[vertex + 1] - offsets[vertex]
        edges += degree
        closed += degree * _bit(address(unvisited, 0), vertex)
        unvisited[vertex >> 6] &= ~(1 << (vertex & 63))
        depths[vertex] = depth
    return edges, closed


@kernel
def crawl(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    parents: np.ndarray,
    depths: np.ndarray,
    depth: int,
    most_edges: int,
) -> tuple[np.ndarray, int, int, int]:
    """Run top-down levels while they have at most `most_edges`, as the first one must.

    Returns the last level, its depth and its edges, and the edges closed on the way.
    """
    levels = np.empty((2, most_edges), np.int32)
    edges = closed = 0
    while len(frontier) and edges <= most_edges:
        depth += 1
        found = levels[depth & 1]
        frontier = found[: push(offsets, neighbours, frontier, unvisited, parents, found, 0, 1)]
        edges, _ = close(offsets, frontier, unvisited, depths, depth)
        closed += edges
    return frontier, depth, edges, closed


@kernel
def pull(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    leading: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    found: np.ndarray,
    parents: np.ndarray,
    depths: np.ndarray,
    depth: int,
    thread: int,
    threads: int,
) -> int:
    """Find parents for this thread's chunks of open vertices; return the edges of those found."""
    starts, lists, firsts = address(offsets, 0), address(neighbours, 0), address(leading, 0)
    parent_of, depth_of = address(parents, 0), address(depths, 0)
    frontier_bits, found_bits = address(frontier, 0), address(found, 0)
    undecided = np.zeros(64 * WORDS_PER_CHUNK + PREFETCH_DISTANCE, np.int32)
    edges = 0
    for first in range(thread * WORDS_PER_CHUNK, len(unvisited), threads * WORDS_PER_CHUNK):
        last = min(first + WORDS_PER_CHUNK, len(unvisited))
        waiting = 0
        # First the leading neighbours, without a branch that the processor would have to guess.
        for word in range(first, last):
            bits, hits = unvisited[word], 0
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - 1
                vertex = 64 * word + bit
                hit = _bit(frontier_bits, firsts[vertex])
                degree = starts[vertex + 1] - starts[vertex]
                hits |= hit << bit
                parent_of[vertex] = firsts[vertex] | (NO_PARENT & (hit - 1))
                depth_of[vertex] = depth | (hit - 1)
                edges += degree & -hit
                undecided[waiting] = vertex
                waiting += (1 - hit) & (degree > 1)
            found_bits[word] = hits
        for place in range(waiting):
            prefetch(lists, starts[undecided[place + PREFETCH_DISTANCE]] + 1)
            vertex = undecided[place]
            for edge in range(starts[vertex] + 1, starts[vertex + 1]):
                if _bit(frontier_bits, lists[edge]):
                    parent_of[vertex], depth_of[vertex] = lists[edge], depth
                    found_bits[vertex >> 6] |= 1 << (vertex & 63)
                    edges += starts[vertex + 1] - starts[vertex]
                    break
        for word in range(first, last):
            unvisited[word] &= ~found_bits[word]
    return edges


@kernel
def as_bitmap(vertices: np.ndarray, words: int) -> np.ndarray:
    bitmap = np.zeros(words, np.int64)
    for vertex in vertices:
        bitmap[vertex >> 6] |= 1 << (vertex & 63)
    return bitmap


@kernel
def as_list(bitmap: np.ndarray, vertices: np.ndarray) -> int:
    count = 0
    for word, bits in enumerate(bitmap):
        while bits:
            vertices[count] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count
