"""Spaced seeds, sorted into buckets of equal expected size.

A seed's letters are read as the digits of an arithmetic code under BLOSUM62's background
frequencies, and its bucket is the leading part of that number. So rare letters make short seeds
and common ones long seeds, and no bucket depends on what else is being searched.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinloom.kernels.jit import kernel
from kinloom.kernels.vectors import (
    TABLE_BYTES,
    add_floats,
    address,
    load_lanes,
    multiply_floats,
    splat,
    store,
)
from kinloom.search.builtin.proteins import GROUP_BACKGROUND, GROUPS, Proteins

# The reduced alphabet of the seeds. Each class is a run of consecutive GROUPS.
CLASSES = ["C", "IVLM", "FYW", "H", "KRQE", "DN", "STA", "G", "P"]
SEED_LETTERS = 6

_CLASS_OF = np.array([next(n for n, c in enumerate(CLASSES) if g in c) for g in GROUPS])
_CLASS_SHARES = np.bincount(_CLASS_OF, GROUP_BACKGROUND)
# Each group's interval in the code. The last entry, for MASKED, puts a seed beyond every bucket.
_BEYOND = 1e12
_WIDTHS = np.append(_CLASS_SHARES[_CLASS_OF], 0).astype(np.float32)
_LOWS = np.append((np.cumsum(_CLASS_SHARES) - _CLASS_SHARES)[_CLASS_OF], _BEYOND).astype(np.float32)

_LANES = 16  # seeds per vector
_CHUNK = 1024
_MAX_SPAN = 32  # no letter of a seed is further from its place
_EXTRA_PLACES = 256  # the filters read whole vectors of places, and prefetch beyond


class Seeds(NamedTuple):
    """Bucket b is `places[bounds[b]:bounds[b + 1]]`, in ascending order."""

    bounds: NDArray[np.int64]
    places: NDArray[np.int32]


def index_seeds(proteins: Proteins, shape: tuple[int, ...], buckets: int) -> Seeds:
    """`shape` gives each letter's offset from the seed's place, most significant first."""
    size = len(proteins.groups)
    seeds = Seeds(
        np.zeros(buckets + 2, np.int64), np.full(size + _EXTRA_PLACES, _MAX_SPAN, np.int32)
    )
    keys = np.empty(size + _CHUNK, np.uint16)
    work = np.zeros((3, _CHUNK + 2 * _MAX_SPAN), np.float32)
    _sort_into_buckets(proteins.groups, np.array(shape), seeds, keys, work)
    return Seeds(seeds.bounds[:-1], seeds.places)


@kernel
def _sort_into_buckets(
    groups: NDArray[np.int8],
    shape: NDArray[np.int64],
    seeds: Seeds,
    keys: NDArray[np.uint16],
    work: NDArray[np.float32],
) -> None:
    buckets = len(seeds.bounds) - 2
    lows, widths = address(work, _MAX_SPAN), address(work, work.shape[1] + _MAX_SPAN)
    codes = address(work, 2 * work.shape[1])
    letters, key_at = address(groups, 0), address(keys, 0)
    ends, places = address(seeds.bounds, 1), address(seeds.places, 0)
    last = len(groups) - _MAX_SPAN

    for start in range(_MAX_SPAN, last, _CHUNK):
        count = min(_CHUNK, last - start)
        for at in range(-_MAX_SPAN, count + _MAX_SPAN):
            group = min(np.uint8(letters[start + at]), np.uint8(TABLE_BYTES))
            lows[at], widths[at] = _LOWS[group], _WIDTHS[group]
        for at in range(0, count, _LANES):
            code = splat(load_lanes(codes, at, _LANES), 0.5)
            for letter in range(SEED_LETTERS - 1, -1, -1):
                code = multiply_floats(code, load_lanes(widths, at + shape[letter], _LANES))
                code = add_floats(code, load_lanes(lows, at + shape[letter], _LANES))
            store(codes, at, code)
        for at in range(count):
            key_at[start + at] = np.int32(min(codes[at], np.float32(1)) * np.float32(buckets))
        for at in range(start, start + count):
            if key_at[at] < buckets:
                ends[key_at[at]] += 1

    filled = 0
    for bucket in range(buckets):
        filled, ends[bucket] = filled + ends[bucket], filled
    for at in range(_MAX_SPAN, last):
        bucket = key_at[at]
        if bucket < buckets:
            places[ends[bucket]] = at
            ends[bucket] += 1
