"""Small array routines that the package shares."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.kernels.hashing import mix


def distinct(values: np.ndarray) -> np.ndarray:
    """Like np.unique, whose hash table is several times slower than a sort on millions."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same partition, numbered from 0 without gaps and in the same order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels].astype(np.int32)


def copy_numbers(keys: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """Each item's rank among those with the same key: by the `ties`, then in the given order."""
    order = np.lexsort((*ties[::-1], keys))
    copy = np.empty_like(order)
    copy[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return copy


def factorize(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each text's index among the distinct texts, or -1 for null, and those distinct texts."""
    distinct = pc.unique(texts).drop_null()
    return pc.index_in(texts, distinct).fill_null(-1).to_numpy(), distinct


def hashed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Combines each hash in `first` with the number in `second` into a new hash."""
    return mix.py_func(first ^ mix.py_func(second.astype(np.uint64)))  # type: ignore[attr-defined]


def unpack(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two 32-bit halves that `pack` put together."""
    return pairs >> 32, pairs & 0xFFFFFFFF
