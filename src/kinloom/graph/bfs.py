"""Level-synchronous breadth-first search over the parts of one replica of the graph.

Each level is found top-down or bottom-up, after Beamer, Asanovic and Patterson's
direction-optimising search. Either way, a vertex's parent is its lowest neighbour in the frontier.
Bitmaps are int64 words, with vertex v at bit v % 64.
"""

from dataclasses import dataclass

import numpy as np

from kinloom.graph.distributed import Part, as_bitmap
from kinloom.graph.partition import LOW_32_BITS
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order
from kinloom.kernels.vectors import Pointer, address, atomic_min, lowest_bit, prefetch
from kinloom.parallel.exchange import add_up

# Bottom-up is faster once the frontier has this share of the unvisited vertices' edges.
BOTTOM_UP_SHARE = 1 / 40
# Levels of fewer edges are not worth waking threads for.
MIN_THREADED_EDGES = 1 << 15
NO_PARENT = np.iinfo(np.int32).max
WORDS_PER_CHUNK = 32
PREFETCH_DISTANCE = 16


@inline
def _bit(bitmap: Pointer, vertex: int) -> int:
    return bitmap[vertex >> 6] >> (vertex & 63) & 1


@kernel
def _top_down(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    parents: np.ndarray,
    found: np.ndarray,
    thread: int,
    threads: int,
) -> int:
    """Visit this thread's slice of each frontier vertex's list. Returns how many were `found`."""
    lists, parent_of = address(neighbours, 0), address(parents, 0)
    unvisited_bits = address(unvisited, 0)
    count = 0
    for vertex in frontier:
        start, degree = offsets[vertex], offsets[vertex + 1] - offsets[vertex]
        turn = (thread + vertex) % threads
        for edge in range(start + degree * turn // threads, start + degree * (turn + 1) // threads):
            other = lists[edge]
            if (
                _bit(unvisited_bits, other)
                and vertex < parent_of[other]
                and atomic_min(parent_of, other, vertex) == NO_PARENT
            ):
                found[count] = other
                count += 1
    return count


@kernel
def _mark_visited(
    offsets: np.ndarray, level: np.ndarray, unvisited: np.ndarray, depths: np.ndarray, depth: int
) -> tuple[int, int]:
    """Returns the edges of the level's vertices, and of those that were unvisited until now."""
    edges = visited_edges = 0
    for vertex in level:
        degree = offsets[vertex + 1] - offsets[vertex]
        edges += degree
        visited_edges += degree * _bit(address(unvisited, 0), vertex)
        unvisited[vertex >> 6] &= ~(1 << (vertex & 63))
        depths[vertex] = depth
    return edges, visited_edges


@kernel
def _small_levels(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    parents: np.ndarray,
    depths: np.ndarray,
    depth: int,
    max_edges: int,
) -> tuple[np.ndarray, int, int, int]:
    """Run top-down levels in one call while they have at most `max_edges`, as the first must.

    Returns the last level, its depth and its edges, and the edges of all the levels found.
    """
    levels = np.empty((2, max_edges), np.int32)
    edges = visited_edges = 0
    while len(frontier) and edges <= max_edges:
        depth += 1
        found = levels[depth & 1]
        count = _top_down(offsets, neighbours, frontier, unvisited, parents, found, 0, 1)
        frontier = found[:count]
        edges, _ = _mark_visited(offsets, frontier, unvisited, depths, depth)
        visited_edges += edges
    return frontier, depth, edges, visited_edges


@kernel
def _bottom_up(
    offsets: np.ndarray,
    neighbours: np.ndarray,
    first_neighbours: np.ndarray,
    frontier: np.ndarray,
    unvisited: np.ndarray,
    found: np.ndarray,
    parents: np.ndarray,
    depths: np.ndarray,
    depth: int,
    thread: int,
    threads: int,
) -> int:
    """Find parents for this thread's unvisited vertices. Returns the edges of those `found`."""
    starts, lists = address(offsets, 0), address(neighbours, 0)
    firsts = address(first_neighbours, 0)
    parent_of, depth_of = address(parents, 0), address(depths, 0)
    frontier_bits, found_bits = address(frontier, 0), address(found, 0)
    undecided = np.zeros(64 * WORDS_PER_CHUNK + PREFETCH_DISTANCE, np.int32)
    edges = 0
    for first in range(thread * WORDS_PER_CHUNK, len(unvisited), threads * WORDS_PER_CHUNK):
        last = min(first + WORDS_PER_CHUNK, len(unvisited))
        waiting = 0
        # Try each vertex's first neighbour, without branches, which would be mispredicted.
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
        # Then the other neighbours of the vertices that are still without a parent.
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
def as_list(bitmap: np.ndarray, vertices: np.ndarray) -> int:
    count = 0
    for word, bits in enumerate(bitmap):
        while bits:
            vertices[count] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@dataclass(frozen=True)
class _Level:
    """The vertices at one depth, and the sum of their degrees."""

    edges: int
    vertices: np.ndarray  # a list of int32, or a bitmap of int64

    def as_list(self) -> np.ndarray:
        if self.vertices.dtype == np.int32:
            return self.vertices
        listed = np.empty(np.bitwise_count(self.vertices.view(np.uint64)).sum(), np.int32)
        as_list(self.vertices, listed)
        return listed

    def as_bitmap(self, words: int) -> np.ndarray:
        is_list = self.vertices.dtype == np.int32
        return as_bitmap(self.vertices, words) if is_list else self.vertices


class BreadthFirstSearch:
    def __init__(self, part: Part, source_label: int) -> None:
        """Runs the whole search. Collective within the replica."""
        self._part, self._graph = part, part.adjacency
        self._depths = np.full(len(part.labels), -1, np.int32)
        self._parents = np.full(len(part.labels), NO_PARENT, np.int32)
        # Rows of a hub and the label of its parent, which this part may not hold.
        self._remote_parents = [np.empty((0, 2), np.int64)]
        self._unvisited = part.reachable.copy()
        self._unvisited_edges, self._depth = part.reachable_edges, 0

        source = np.arange(*np.searchsorted(part.labels, [source_label, source_label + 1]))
        self._parents[source] = source
        level = self._visit(source)
        while add_up(part.replica, level.edges):
            level = self._advance(level)
            if part.partition.parts > 1:
                level = self._visit(self._exchange_level(level.as_list()))

    def rows(self) -> np.ndarray:
        """Number, depth and parent's number of each own vertex that was reached."""
        labels = self._part.labels
        parents = labels.take(self._parents, mode="clip")
        remote = np.concatenate(self._remote_parents)
        parents[remote[:, 0]] = remote[:, 1]
        rows = np.column_stack([labels & LOW_32_BITS, self._depths, parents & LOW_32_BITS])
        return rows[self._part.is_own & (self._depths >= 0)]

    def _visit(self, vertices: np.ndarray) -> _Level:
        vertices = vertices.astype(np.int32, copy=False)
        edges, visited_edges = _mark_visited(
            self._graph.offsets, vertices, self._unvisited, self._depths, self._depth
        )
        self._unvisited_edges -= visited_edges
        return _Level(edges, vertices)

    def _advance(self, level: _Level) -> _Level:
        """Find the next level. This needs no communication, so each part picks its direction."""
        if level.edges <= MIN_THREADED_EDGES and self._part.partition.parts == 1:
            return self._run_small_levels(level.as_list())
        self._depth += 1
        if level.edges > self._unvisited_edges * BOTTOM_UP_SHARE + len(self._unvisited):
            return self._bottom_up_level(level.as_bitmap(len(self._unvisited)))
        return self._top_down_level(level)

    def _run_small_levels(self, frontier: np.ndarray) -> _Level:
        state = self._unvisited, self._parents, self._depths, self._depth
        frontier, self._depth, edges, visited_edges = _small_levels(
            self._graph.offsets, self._graph.neighbours, frontier, *state, MIN_THREADED_EDGES
        )
        self._unvisited_edges -= visited_edges
        return _Level(edges, frontier)

    def _top_down_level(self, level: _Level) -> _Level:
        graph, frontier = self._graph, level.as_list()
        threads = self._part.replica.threads if level.edges > MIN_THREADED_EDGES else 1

        def visit(thread: int) -> np.ndarray:
            found = np.empty(min(level.edges, len(self._depths)), np.int32)
            state = self._unvisited, self._parents, found
            count = _top_down(graph.offsets, graph.neighbours, frontier, *state, thread, threads)
            return found[:count]

        return self._visit(np.concatenate(self._part.replica.map(visit, range(threads))))

    def _bottom_up_level(self, frontier: np.ndarray) -> _Level:
        graph, threads = self._graph, self._part.replica.threads
        found = np.empty_like(frontier)
        lists = graph.offsets, graph.neighbours, graph.first_neighbours, frontier
        state = self._unvisited, found, self._parents, self._depths

        def visit(thread: int) -> int:
            return _bottom_up(*lists, *state, self._depth, thread, threads)

        edges = sum(self._part.replica.map(visit, range(threads)))
        self._unvisited_edges -= edges
        return _Level(edges, found)

    def _exchange_level(self, found: np.ndarray) -> np.ndarray:
        """Complete the level that this part `found` with the ghosts that other parts reached."""
        part = self._part
        # A hub's owner has all its edges to other hubs, which are preferred as parents. A parent
        # that is no hub is only a claim, as another part may have found a lower one.
        is_claimed = (found < part.hubs) & (self._parents[found] >= part.hubs)
        own = found[part.is_own[found] & ~is_claimed]
        level = [own, part.boundary.announce(own)]
        claimed = np.setdiff1d(found[is_claimed], level[1], assume_unique=True)
        if part.partition.hubs and add_up(part.replica, len(claimed)):
            own_hubs = self._choose_parents(claimed)
            level += [own_hubs, part.boundary.announce(own_hubs)]
        return np.concatenate(level)

    def _choose_parents(self, claimed: np.ndarray) -> np.ndarray:
        """Send claims to the hubs' owners, which keep the lowest parent. Returns the own hubs."""
        part = self._part
        order, starts = bucket_order(part.owners[claimed], part.partition.parts)
        rows = part.labels[np.column_stack([claimed, self._parents[claimed]])[order]]
        received, _ = part.boundary.send(rows, np.diff(starts))
        received = received[np.lexsort(received.T[::-1])]
        hubs, best = np.unique(received[:, 0], return_index=True)
        own_hubs = np.searchsorted(part.labels, hubs)
        self._remote_parents.append(np.column_stack([own_hubs, received[best, 1]]))
        return own_hubs
