"""Telling the other parts of a replica which of their ghosts have joined the frontier."""

from collections import Counter

import numpy as np

from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.parallel.exchange import exchange
from kinloom.parallel.world import World


def _bitmap_bytes(size: int) -> int:
    return (size + 7) // 8


def encode(positions: np.ndarray, size: int) -> np.ndarray:
    """Some of `size` positions as a list or a bitmap, whichever is smaller. Its length tells."""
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
    """Two parts list the vertices that one owns and the other has as ghosts in the same order."""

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
        """Collective: give own vertices that were just reached, and get the ghosts that were."""
        copies = np.sort(self._copies[ragged_indices(self._first_copy, own)])
        for_peer = np.split(copies, np.searchsorted(copies, self._starts[1:-1]))
        messages = [
            encode(positions - start, size)
            for positions, start, size in zip(for_peer, self._starts, self._sizes, strict=False)
        ]
        arrived, sizes = self.send(np.concatenate(messages), np.array(list(map(len, messages))))
        from_peer = zip(self._ghosts, np.split(arrived, np.cumsum(sizes[:-1])), strict=True)
        return np.concatenate([ghosts[decode(each, len(ghosts))] for ghosts, each in from_peer])
