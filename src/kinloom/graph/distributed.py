"""The distributed graph: each rank's part, as adjacency lists and a boundary with the other parts.

A part owns some of the vertices. The others that its edges touch are its ghosts, and their owners
tell it when a search reaches them. `partition` decides which part owns which vertex.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinloom.graph.names import inverse_permutation
from kinloom.graph.partition import LOW_32_BITS, Partition
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.kernels.vectors import address
from kinloom.parallel.exchange import exchange
from kinloom.parallel.world import World


@dataclass(frozen=True)
class Adjacency:
    """An undirected graph as sorted neighbour lists (CSR), without loops or repeated edges."""

    offsets: np.ndarray
    neighbours: np.ndarray
    # Each vertex's first neighbour, or itself if it has none. Most bottom-up visits stop at the
    # first, and this copy saves them a cache miss in `neighbours`.
    first_neighbours: np.ndarray


@kernel
def _pack_edges(
    sources: np.ndarray, targets: np.ndarray, new_ids: np.ndarray, keys: np.ndarray
) -> None:
    """One sortable key for each edge: its lower vertex in the high 32 bits, then the other."""
    for edge in range(len(keys)):
        one, other = new_ids[sources[edge]], new_ids[targets[edge]]
        keys[edge] = np.int64(min(one, other)) << 32 | max(one, other)


@kernel
def _fill_lists(
    keys: np.ndarray, start: int, stop: int, cursors: np.ndarray, neighbours: np.ndarray
) -> None:
    """Add these edges to the lists of both their ends, or only count if `neighbours` is empty.

    With keys in order, a vertex gets its lower neighbours first, so every list is sorted.
    """
    cursor_of, lists = address(cursors, 0), address(neighbours, 0)
    storing, previous = len(neighbours) > 0, keys[start - 1] if start else -1
    for key in keys[start:stop]:
        low, high = key >> 32, key & LOW_32_BITS
        if key != previous and low != high:
            if storing:
                lists[cursor_of[low]], lists[cursor_of[high]] = high, low
            cursor_of[low] += 1
            cursor_of[high] += 1
        previous = key


def build_adjacency(world: World, ends: np.ndarray, new_ids: np.ndarray) -> Adjacency:
    """Vertex v of the two rows of `ends` becomes vertex `new_ids[v]`."""
    keys, new_ids = np.empty(ends.shape[1], np.int64), new_ids.astype(np.int32)
    # Each thread needs a cursor for every vertex, so a sparse graph gets fewer threads.
    threads = min(world.threads, 1 + len(keys) // (2 * len(new_ids) + 1))
    shares = list(pairwise(np.linspace(0, len(keys), threads + 1).astype(int).tolist()))
    spans = [slice(*share) for share in shares]
    world.map(lambda span: _pack_edges(ends[0, span], ends[1, span], new_ids, keys[span]), spans)
    if middle := len(keys) // 2:
        keys.partition(middle)
    world.map(np.ndarray.sort, np.split(keys, [middle]))

    def fill_lists(cursors: np.ndarray, neighbours: np.ndarray) -> None:
        world.map(
            lambda at: _fill_lists(keys, *shares[at], cursors[at], neighbours), range(threads)
        )

    counts = np.zeros((threads, len(new_ids)), np.int64)
    fill_lists(counts, np.empty(0, np.int32))
    degrees = counts.sum(axis=0)
    offsets = offsets_of(degrees)
    neighbours = np.empty(offsets[-1], np.int32)
    fill_lists(offsets[:-1] + counts.cumsum(axis=0) - counts, neighbours)
    first_neighbours = np.arange(len(new_ids), dtype=np.int32)
    first_neighbours[degrees > 0] = neighbours[offsets[:-1][degrees > 0]]
    return Adjacency(offsets, neighbours, first_neighbours)


def _bitmap_bytes(size: int) -> int:
    return (size + 7) // 8


def encode(positions: np.ndarray, size: int) -> np.ndarray:
    """A subset of `size` positions as a list or a bitmap, whichever is smaller.

    The receiver tells the two apart by the length of the message.
    """
    listed = positions.astype(np.min_scalar_type(size))
    if listed.nbytes < _bitmap_bytes(size):
        return listed.view(np.uint8)
    flags = np.zeros(size, bool)
    flags[positions] = True
    return np.packbits(flags)


def decode(message: np.ndarray, size: int) -> np.ndarray:
    if len(message) < _bitmap_bytes(size):
        return message.view(np.min_scalar_type(size))
    return np.flatnonzero(np.unpackbits(message))


class Boundary:
    """Tells the other parts of a replica which of their ghosts have joined the frontier.

    Two parts list the vertices that they share in the same order, so a message needs only
    positions in that list.
    """

    def __init__(self, replica: World, labels: np.ndarray, owners: np.ndarray) -> None:
        self.replica = replica
        self.traffic: Counter[str] = Counter()
        ghosts = np.flatnonzero(owners != replica.rank)
        order, starts = bucket_order(owners[ghosts], replica.size)
        self._ghosts = np.split(ghosts[order].astype(np.int32), starts[1:-1])
        wanted, self._sizes = exchange(replica, labels[ghosts[order]], np.diff(starts))
        self._starts = offsets_of(self._sizes)
        self._copies, self._first_copy = bucket_order(np.searchsorted(labels, wanted), len(labels))

    def send(self, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        to_others = np.delete(counts, self.replica.rank)
        row_bytes = rows.nbytes // max(1, len(rows))
        sent = {"bytes": to_others.sum() * row_bytes, "messages": np.count_nonzero(to_others)}
        self.traffic.update({name: int(amount) for name, amount in sent.items()})
        return exchange(self.replica, rows, counts)

    def announce(self, own: np.ndarray) -> np.ndarray:
        """Collective. Given the own vertices just reached, returns the ghosts just reached."""
        copies = np.sort(self._copies[ragged_indices(self._first_copy, own)])
        for_peer = np.split(copies, np.searchsorted(copies, self._starts[1:-1]))
        messages = [
            encode(positions - start, size)
            for positions, start, size in zip(for_peer, self._starts, self._sizes, strict=False)
        ]
        arrived, sizes = self.send(np.concatenate(messages), np.array(list(map(len, messages))))
        from_peer = zip(self._ghosts, np.split(arrived, np.cumsum(sizes[:-1])), strict=True)
        return np.concatenate([ghosts[decode(each, len(ghosts))] for ghosts, each in from_peer])


@kernel
def as_bitmap(vertices: np.ndarray, words: int) -> np.ndarray:
    bitmap = np.zeros(words, np.int64)
    for vertex in vertices:
        bitmap[vertex >> 6] |= 1 << (vertex & 63)
    return bitmap


class Part:
    """One rank's share of the graph, with its vertices in label order: hubs come first."""

    def __init__(
        self, replica: World, partition: Partition, ends: np.ndarray, labels: np.ndarray
    ) -> None:
        order = np.argsort(labels)
        self.replica, self.partition, self.labels = replica, partition, labels[order]
        self.adjacency = build_adjacency(replica, ends, inverse_permutation(order))
        self.owners = partition.owners(self.labels)
        self.is_own = self.owners == replica.rank
        self.hubs = int(partition.is_hub(self.labels).sum())
        self.boundary = Boundary(replica, self.labels, self.owners)
        # A search may reach a ghost here if it is a hub, as some of its edges are stored only here.
        reachable = np.flatnonzero(self.is_own | partition.is_hub(self.labels)).astype(np.int32)
        self.reachable = as_bitmap(reachable, len(labels) // 64 + 1)
        self.reachable_edges = int(np.diff(self.adjacency.offsets)[reachable].sum())
