"""Sorting by one digit: a stable counting sort, for binning rows by owner or bucket."""

import numpy as np

from kinloom.kernels.jit import kernel


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """The start of each consecutive piece with these sizes, and then the end of the last."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ragged_indices(offsets: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """The ranges `offsets[p]:offsets[p + 1]` for each p of `pieces`, concatenated."""
    sizes = offsets[pieces + 1] - offsets[pieces]
    return np.repeat(offsets[pieces] - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


@kernel
def _scatter(buckets: np.ndarray, cursors: np.ndarray, order: np.ndarray) -> None:
    for item in range(len(buckets)):
        order[cursors[buckets[item]]] = item
        cursors[buckets[item]] += 1


def bucket_order(buckets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of items by their bucket, 0 to count - 1, and each bucket's offsets."""
    buckets = np.ascontiguousarray(buckets, np.int64)
    offsets = offsets_of(np.bincount(buckets, minlength=count))
    order = np.empty(len(buckets), np.int64)
    _scatter(buckets, offsets.copy(), order)
    return order, offsets
