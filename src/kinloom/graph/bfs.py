"""Level-synchronous breadth-first search over the parts of one replica of the graph.

Each level is found top-down or bottom-up, after Beamer, Asanovic and Patterson's
direction-optimising search. Either way, a vertex's parent is its lowest neighbour in the frontier.
Bitmaps are int64 words, with vertex v at bit v % 64.
"""

from dataclasses import dataclass

import numpy as np

from kinloom.graph.distributed import Part, as_bitmap
from kinloom.graph.partition import LOW_HALF
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order
from kinloom.kernels.vectors import Pointer, address, atomic_min, lowest_bit, prefetch
from kinloom.parallel.exchange import add_up

# Bottom-up pays once the frontier has this share of the edges that are still open.
BOTTOM_UP_SHARE = 1 / 40
# Levels of fewer edges are not worth waking threads for.
THREADED_EDGES = 1 << 15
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


class Search:
    def __init__(self, part: Part, source_label: int) -> None:
        """Collective within the replica; the search is over on return."""
        self._part, self._graph = part, part.adjacency
        self._depths = np.full(len(part.labels), -1, np.int32)
        self._parents = np.full(len(part.labels), NO_PARENT, np.int32)
        self._far_parents = [np.empty((0, 2), np.int64)]  # hubs, and labels of parents elsewhere
        self._unvisited = part.reachable.copy()
        self._open_edges, self._depth = part.reachable_edges, 0

        source = np.arange(*np.searchsorted(part.labels, [source_label, source_label + 1]))
        self._parents[source] = source
        level = self._close(source)
        while add_up(part.replica, level.edges):
            level = self._advance(level)
            if part.cut.parts > 1:
                level = self._close(self._agree(level.as_list()))

    def rows(self) -> np.ndarray:
        """Number, depth and parent's number of each own vertex that was reached."""
        labels = self._part.labels
        parents = labels.take(self._parents, mode="clip")
        far = np.concatenate(self._far_parents)
        parents[far[:, 0]] = far[:, 1]
        rows = np.column_stack([labels & LOW_HALF, self._depths, parents & LOW_HALF])
        return rows[self._part.is_own & (self._depths >= 0)]

    def _close(self, vertices: np.ndarray) -> _Level:
        vertices = vertices.astype(np.int32, copy=False)
        edges, closed = close(
            self._graph.offsets, vertices, self._unvisited, self._depths, self._depth
        )
        self._open_edges -= closed
        return _Level(edges, vertices)

    def _advance(self, level: _Level) -> _Level:
        """Steps write only within the part, so each part picks its own direction."""
        if level.edges <= THREADED_EDGES and self._part.cut.parts == 1:
            return self._crawl(level.as_list())
        self._depth += 1
        if level.edges > self._open_edges * BOTTOM_UP_SHARE + len(self._unvisited):
            return self._pull(level.as_bitmap(len(self._unvisited)))
        return self._push(level)

    def _crawl(self, frontier: np.ndarray) -> _Level:
        state = self._unvisited, self._parents, self._depths, self._depth
        frontier, self._depth, edges, closed = crawl(
            self._graph.offsets, self._graph.neighbours, frontier, *state, THREADED_EDGES
        )
        self._open_edges -= closed
        return _Level(edges, frontier)

    def _push(self, level: _Level) -> _Level:
        graph, frontier = self._graph, level.as_list()
        threads = self._part.replica.threads if level.edges > THREADED_EDGES else 1

        def visit(thread: int) -> np.ndarray:
            found = np.empty(min(level.edges, len(self._depths)), np.int32)
            state = self._unvisited, self._parents, found
            return found[: push(graph.offsets, graph.neighbours, frontier, *state, thread, threads)]

        return self._close(np.concatenate(self._part.replica.map(visit, range(threads))))

    def _pull(self, frontier: np.ndarray) -> _Level:
        graph, threads = self._graph, self._part.replica.threads
        found = np.empty_like(frontier)
        lists = graph.offsets, graph.neighbours, graph.leading, frontier
        state = self._unvisited, found, self._parents, self._depths

        def visit(thread: int) -> int:
            return pull(*lists, *state, self._depth, thread, threads)

        edges = sum(self._part.replica.map(visit, range(threads)))
        self._open_edges -= edges
        return _Level(edges, found)

    def _agree(self, found: np.ndarray) -> np.ndarray:
        """The whole of the new level that this part knows of, ghosts included."""
        part = self._part
        # A hub's owner sees all its edges to hubs, which rank first. Any other parent is a bid.
        is_bid = (found < part.hubs) & (self._parents[found] >= part.hubs)
        own = found[part.is_own[found] & ~is_bid]
        level = [own, part.boundary.announce(own)]
        bids = np.setdiff1d(found[is_bid], level[1], assume_unique=True)
        if part.cut.hubs and add_up(part.replica, len(bids)):
            won = self._settle(bids)
            level += [won, part.boundary.announce(won)]
        return np.concatenate(level)

    def _settle(self, bids: np.ndarray) -> np.ndarray:
        part = self._part
        order, starts = bucket_order(part.owners[bids], part.cut.parts)
        rows = part.labels[np.column_stack([bids, self._parents[bids]])[order]]
        received, _ = part.boundary.send(rows, np.diff(starts))
        received = received[np.lexsort(received.T[::-1])]
        hubs, best = np.unique(received[:, 0], return_index=True)
        won = np.searchsorted(part.labels, hubs)
        self._far_parents.append(np.column_stack([won, received[best, 1]]))
        return won
