"""Integer hashing, and grouping equal keys with it."""

import numpy as np

from kinloom.kernels.jit import inline, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


@inline
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function: a bijection in which every bit affects every other."""
    value += GOLDEN
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def slot_of(key: np.uint64, bits: int) -> np.uint64:
    """Fibonacci hashing: a key's slot in a table of 2**bits slots, for bits of 1 or more."""
    return (key * GOLDEN) >> np.uint64(64 - bits)


def table_bits(keys: int) -> int:
    """The log2 of the size of a hash table that this many keys leave at least half empty."""
    return (2 * keys).bit_length() or 1


@kernel
def _find_firsts(keys: np.ndarray, bits: int, table: np.ndarray, firsts: np.ndarray) -> None:
    for row in range(len(keys)):
        slot = np.int64(slot_of(mix(keys[row, 0]) ^ keys[row, 1], bits))
        first = table[slot]
        while first >= 0 and (keys[first, 0] != keys[row, 0] or keys[first, 1] != keys[row, 1]):
            slot = (slot + 1) & (len(table) - 1)
            first = table[slot]
        if first < 0:
            first = table[slot] = row
        firsts[row] = first


def first_equal_rows(keys: np.ndarray) -> np.ndarray:
    """For each row of two 64-bit integers, the index of the first row that equals it."""
    bits = table_bits(len(keys))
    firsts = np.empty(len(keys), np.int64)
    _find_firsts(np.ascontiguousarray(keys).view(np.uint64), bits, np.full(1 << bits, -1), firsts)
    return firsts
