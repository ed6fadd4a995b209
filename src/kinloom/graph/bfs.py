"""Level-synchronous breadth-first search over the parts of one replica."""

from dataclasses import dataclass

import numpy as np

from kinloom.graph import steps
from kinloom.graph.adjacency import LOW_HALF, build_adjacency
from kinloom.graph.boundary import Boundary
from kinloom.graph.names import inverse
from kinloom.graph.partition import Cut
from kinloom.kernels.radix import bucket_order
from kinloom.parallel.exchange import add_up
from kinloom.parallel.world import World

# Bottom-up pays once the frontier has this share of the edges that are still open.
BOTTOM_UP_SHARE = 1 / 40
# Levels of fewer edges are not worth waking threads for.
THREADED_EDGES = 1 << 15


class Part:
    """One rank's share of the graph, with its vertices in label order: hubs come first."""

    def __init__(self, replica: World, cut: Cut, ends: np.ndarray, labels: np.ndarray) -> None:
        order = np.argsort(labels)
        self.replica, self.cut, self.labels = replica, cut, labels[order]
        self.adjacency = build_adjacency(replica, ends, inverse(order))
        self.owners = cut.owners(self.labels)
        self.is_own = self.owners == replica.rank
        self.hubs = int(cut.is_hub(self.labels).sum())
        self.boundary = Boundary(replica, self.labels, self.owners)
        # A hub's ghost can be reached here, as some of its edges live nowhere else.
        reachable = np.flatnonzero(self.is_own | cut.is_hub(self.labels)).astype(np.int32)
        self.reachable = steps.as_bitmap(reachable, len(labels) // 64 + 1)
        self.reachable_edges = int(np.diff(self.adjacency.offsets)[reachable].sum())


@dataclass(frozen=True)
class _Level:
    edges: int
    vertices: np.ndarray  # a list of int32, or a bitmap of int64

    def as_list(self) -> np.ndarray:
        if self.vertices.dtype == np.int32:
            return self.vertices
        listed = np.empty(np.bitwise_count(self.vertices.view(np.uint64)).sum(), np.int32)
        steps.as_list(self.vertices, listed)
        return listed

    def as_bitmap(self, words: int) -> np.ndarray:
        is_list = self.vertices.dtype == np.int32
        return steps.as_bitmap(self.vertices, words) if is_list else self.vertices


class Search:
    def __init__(self, part: Part, source_label: int) -> None:
        """Collective within the replica; the search is over on return."""
        self._part, self._graph = part, part.adjacency
        self._depths = np.full(len(part.labels), -1, np.int32)
        self._parents = np.full(len(part.labels), steps.NO_PARENT, np.int32)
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
        edges, closed = steps.close(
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
        frontier, self._depth, edges, closed = steps.crawl(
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
            return found[
                : steps.push(graph.offsets, graph.neighbours, frontier, *state, thread, threads)
            ]

        return self._close(np.concatenate(self._part.replica.map(visit, range(threads))))

    def _pull(self, frontier: np.ndarray) -> _Level:
        graph, threads = self._graph, self._part.replica.threads
        found = np.empty_like(frontier)
        lists = graph.offsets, graph.neighbours, graph.leading, frontier
        state = self._unvisited, found, self._parents, self._depths

        def visit(thread: int) -> int:
            return steps.pull(*lists, *state, self._depth, thread, threads)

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
