"""Numbering distinct names as they stream past.

Arrow's dictionary encoding waits for memory on every name, and took most of the time of a whole
search. Here short names are their own keys, and table slots are prefetched.
"""

import numpy as np
import pyarrow as pa

from kinloom.graph.texts import as_texts, buffers
from kinloom.kernels.hashing import mix, slot_of, table_bits
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import Pointer, address, prefetch, reinterpret

LONGEST_EXACT = 7  # bytes that fit a key beside their count
PREFETCH_DISTANCE = 24


@inline
def _word(letters: Pointer, start: int, count: int, size: int) -> np.uint64:
    """Up to seven bytes, and their count plus one, so that no key is zero."""
    word = np.uint64(0)
    if start + 8 <= size:
        word = reinterpret(address(letters, start), np.uint64)[0] & np.uint64((1 << 8 * count) - 1)
    else:
        for place in range(count):
            word |= np.uint64(letters[start + place]) << np.uint64(8 * place)
    return word | np.uint64(count + 1) << np.uint64(56)


@inline
def _same(one: Pointer, other: Pointer, length: int) -> bool:
    difference = 0
    for place in range(length):
        difference |= one[place] ^ other[place]
    return not difference


@kernel
def _look_up(
    offsets: np.ndarray,
    letters: np.ndarray,
    table: np.ndarray,
    bits: int,
    known_offsets: np.ndarray,
    known_letters: np.ndarray,
    known: int,
    numbers: np.ndarray,
) -> int:
    """A slot of `table` is a key and a number. Returns how many names are known afterwards."""
    starts, text, slots = address(offsets, 0), address(letters, 0), address(table, 0)
    keys = np.zeros(len(numbers) + PREFETCH_DISTANCE, np.uint64)
    for name in range(len(numbers)):
        start, end = starts[name], starts[name + 1]
        key = _word(text, start, min(end - start, LONGEST_EXACT), len(letters))
        while end - start > LONGEST_EXACT:
            start += LONGEST_EXACT
            rest = _word(text, start, min(end - start, LONGEST_EXACT), len(letters))
            key = mix(key) ^ rest | np.uint64(1 << 63)
        keys[name] = key
    for name in range(len(numbers)):
        prefetch(slots, 2 * np.int64(slot_of(mix(keys[name + PREFETCH_DISTANCE]), bits)))
        key, length = keys[name], starts[name + 1] - starts[name]
        slot, spelling = np.int64(slot_of(mix(key), bits)), address(text, starts[name])
        while slots[2 * slot]:
            number = np.int64(slots[2 * slot + 1])
            if slots[2 * slot] == key and (
                length <= LONGEST_EXACT
                or (
                    known_offsets[number + 1] - known_offsets[number] == length
                    and _same(address(known_letters, known_offsets[number]), spelling, length)
                )
            ):
                break
            slot = (slot + 1) & ((1 << bits) - 1)
        else:
            slots[2 * slot], slots[2 * slot + 1] = key, np.uint64(known)
            for place in range(length):
                known_letters[known_offsets[known] + place] = spelling[place]
            known_offsets[known + 1] = known_offsets[known] + length
            known += 1
        numbers[name] = slots[2 * slot + 1]
    return known


def _with_room(values: np.ndarray, size: int) -> np.ndarray:
    return values if size <= len(values) else np.append(values, np.zeros(size, values.dtype))


class Dictionary:
    """Names are Arrow large_binary, numbered in order of first appearance."""

    def __init__(self) -> None:
        self._offsets, self._letters = np.zeros(1, np.int64), np.zeros(1, np.uint8)
        self._table = np.zeros(0, np.uint64)
        self._known = self._bits = 0

    @property
    def names(self) -> pa.Array:
        return as_texts(self._offsets[: self._known + 1], self._letters)

    def number(self, names: pa.Array) -> np.ndarray:
        offsets, letters = buffers(names)
        most = self._known + len(names)
        self._offsets = _with_room(self._offsets, most + 1)
        self._letters = _with_room(self._letters, self._offsets[self._known] + len(letters))
        if table_bits(most) > self._bits:
            known, self._known, self._bits = self.names, 0, table_bits(most)
            self._table = np.zeros(2 << self._bits, np.uint64)
            self._enter(*buffers(known))
        return self._enter(offsets, letters)

    def _enter(self, offsets: np.ndarray, letters: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(offsets) - 1, np.int32)
        state = self._table, self._bits, self._offsets, self._letters, self._known
        self._known = _look_up(offsets, letters, *state, numbers)
        return numbers
