"""Vertex names: numbering them as they are read, and sorting them across the ranks.

Names are Arrow large_binary arrays. They sort by length and then by bytes, so that integers sort
by value, and a vertex's number is its position in that order.
"""

from bisect import bisect_left

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.kernels.hashing import mix, slot_of, table_bits
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import offsets_of
from kinloom.kernels.vectors import Pointer, address, prefetch, reinterpret
from kinloom.parallel.exchange import Numbering, Route, add_up
from kinloom.parallel.world import World

MAX_EXACT_BYTES = 7  # a name this short is its own hash key, with its length in the top byte
LENGTH_SHIFT = 56
HASHED_FLAG = np.uint64(1 << 63)  # set in the keys of longer names, which may collide
PREFETCH_DISTANCE = 24
SAMPLES_PER_RANK = 256  # for choosing the splitters of the sample sort


def buffers(names: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes behind an array. Always read-only, so that kernels compile once."""
    offsets, letters = (memoryview(buffer).toreadonly() for buffer in names.buffers()[1:])
    bounds = np.frombuffer(offsets, np.int64)[names.offset : names.offset + len(names) + 1]
    return bounds, np.frombuffer(letters, np.uint8)[: bounds[-1]]


def names_from_buffers(offsets: np.ndarray, letters: np.ndarray) -> pa.Array:
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, parts)


def name_bytes(names: pa.Array) -> np.ndarray:
    """The bytes of all the names, one after another."""
    offsets, letters = buffers(names)
    return letters[offsets[0] :]


@kernel
def _as_integers(offsets: np.ndarray, letters: np.ndarray, keys: np.ndarray) -> bool:
    """Store each name as a big-endian number, unless one is too long or starts with a zero byte."""
    for text in range(len(keys)):
        start, end = offsets[text], offsets[text + 1]
        if end - start > 8 or (end > start and not letters[start]):
            return False
        for letter in letters[start:end]:
            keys[text] = keys[text] << np.uint64(8) | np.uint64(letter)
    return True


def name_order(names: pa.Array) -> np.ndarray:
    """The indices that sort names by length and then by bytes."""
    keys = np.zeros(len(names), np.uint64)
    if _as_integers(*buffers(names), keys):
        return np.argsort(keys)
    table = pa.table({"length": pc.binary_length(names), "name": names})
    return pc.sort_indices(table, [("length", "ascending"), ("name", "ascending")]).to_numpy()


@inline
def _pack_bytes(letters: Pointer, start: int, count: int, size: int) -> np.uint64:
    """Up to seven bytes as one word. The top byte is their count plus one, so no key is zero."""
    word = np.uint64(0)
    if start + 8 <= size:
        word = reinterpret(address(letters, start), np.uint64)[0] & np.uint64((1 << 8 * count) - 1)
    else:
        for place in range(count):
            word |= np.uint64(letters[start + place]) << np.uint64(8 * place)
    return word | np.uint64(count + 1) << np.uint64(LENGTH_SHIFT)


@inline
def _equal_bytes(one: Pointer, other: Pointer, length: int) -> bool:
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
    """Fill in each name's number, adding new names to the table. Returns the new count of names.

    `table` is a hash table with linear probing, in which a slot is two words: key and number.
    """
    starts, text, slots = address(offsets, 0), address(letters, 0), address(table, 0)
    keys = np.zeros(len(numbers) + PREFETCH_DISTANCE, np.uint64)
    for name in range(len(numbers)):
        start, end = starts[name], starts[name + 1]
        key = _pack_bytes(text, start, min(end - start, MAX_EXACT_BYTES), len(letters))
        while end - start > MAX_EXACT_BYTES:
            start += MAX_EXACT_BYTES
            rest = _pack_bytes(text, start, min(end - start, MAX_EXACT_BYTES), len(letters))
            key = mix(key) ^ rest | HASHED_FLAG
        keys[name] = key
    for name in range(len(numbers)):
        prefetch(slots, 2 * np.int64(slot_of(mix(keys[name + PREFETCH_DISTANCE]), bits)))
        key, length = keys[name], starts[name + 1] - starts[name]
        slot, name_start = np.int64(slot_of(mix(key), bits)), address(text, starts[name])
        while slots[2 * slot]:
            number = np.int64(slots[2 * slot + 1])
            if slots[2 * slot] == key and (
                length <= MAX_EXACT_BYTES
                or (
                    known_offsets[number + 1] - known_offsets[number] == length
                    and _equal_bytes(
                        address(known_letters, known_offsets[number]), name_start, length
                    )
                )
            ):
                break
            slot = (slot + 1) & ((1 << bits) - 1)
        else:
            slots[2 * slot], slots[2 * slot + 1] = key, np.uint64(known)
            for place in range(length):
                known_letters[known_offsets[known] + place] = name_start[place]
            known_offsets[known + 1] = known_offsets[known] + length
            known += 1
        numbers[name] = slots[2 * slot + 1]
    return known


def _grown(values: np.ndarray, size: int) -> np.ndarray:
    return values if size <= len(values) else np.append(values, np.zeros(size, values.dtype))


class NameDictionary:
    """Numbers distinct names in order of first appearance.

    Arrow's dictionary encoding has a cache miss on every name, and is slower than a whole BFS.
    Here short names are their own keys, and table slots are prefetched.
    """

    def __init__(self) -> None:
        self._offsets, self._letters = np.zeros(1, np.int64), np.zeros(1, np.uint8)
        self._table = np.zeros(0, np.uint64)
        self._known = self._bits = 0

    @property
    def names(self) -> pa.Array:
        return names_from_buffers(self._offsets[: self._known + 1], self._letters)

    def number(self, names: pa.Array) -> np.ndarray:
        offsets, letters = buffers(names)
        max_known = self._known + len(names)
        self._offsets = _grown(self._offsets, max_known + 1)
        self._letters = _grown(self._letters, self._offsets[self._known] + len(letters))
        if table_bits(max_known) > self._bits:
            known, self._known, self._bits = self.names, 0, table_bits(max_known)
            self._table = np.zeros(2 << self._bits, np.uint64)
            self._insert(*buffers(known))
        return self._insert(offsets, letters)

    def _insert(self, offsets: np.ndarray, letters: np.ndarray) -> np.ndarray:
        numbers = np.empty(len(offsets) - 1, np.int32)
        state = self._table, self._bits, self._offsets, self._letters, self._known
        self._known = _look_up(offsets, letters, *state, numbers)
        return numbers


def _sort_key(name: bytes) -> tuple[int, bytes]:
    return len(name), name


def inverse_permutation(order: np.ndarray) -> np.ndarray:
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def _send_names(route: Route, names: pa.Array) -> pa.Array:
    lengths = pc.binary_length(names).to_numpy()
    letters = route.send_ragged(name_bytes(names), lengths)
    return names_from_buffers(offsets_of(route.send(lengths)), letters)


def _owners(world: World, names: pa.Array) -> np.ndarray:
    """The rank that is to hold each name: a sample sort, so that all hold about as many."""
    if world.size == 1:
        return np.zeros(len(names), np.int64)
    order = name_order(names)
    ordered = names.take(order)
    step = max(1, int(add_up(world, len(names))) // (SAMPLES_PER_RANK * world.size))
    samples = world.comm.allgather(ordered[::step].to_pylist())
    keys = sorted({_sort_key(name) for sample in samples for name in sample})
    splitters = [keys[len(keys) * rank // world.size] for rank in range(1, world.size)]
    cuts = [
        bisect_left(ordered, key, key=lambda name: _sort_key(name.as_py())) for key in splitters
    ]
    return np.searchsorted(cuts, inverse_permutation(order), "right")


class VertexNames:
    """All the vertex names, sorted, with one consecutive range on each rank.

    A rank's `own` vertices are those whose names it holds, and its "seen" vertices are those in
    the edges that it read. Every method is collective.
    """

    def __init__(self, world: World, seen: pa.Array) -> None:
        """`seen` holds the distinct names in this rank's edges."""
        self.world = world
        self._route = Route(world, _owners(world, seen))
        received = NameDictionary()
        indices = received.number(_send_names(self._route, seen))
        order = name_order(received.names)
        self.own = received.names.take(order)
        self.numbering = Numbering(world, len(order))
        self.count = int(self.numbering.offsets[-1])
        self._own_indices = inverse_permutation(order)[indices]

    def for_seen(self, own_values: np.ndarray) -> np.ndarray:
        """Given a value for each own vertex, the value of each vertex seen."""
        return self._route.reply(own_values[self._own_indices])

    def sum_over_ranks(self, seen_values: np.ndarray) -> np.ndarray:
        """For each own vertex, the sum of its values over the ranks that saw it."""
        totals = np.bincount(self._own_indices, self._route.send(seen_values), len(self.own))
        return totals.astype(np.int64)

    def number_of(self, name: str) -> int | None:
        wanted = pa.scalar(name.encode(errors="surrogateescape"), pa.large_binary())
        place = pc.index(self.own, wanted).as_py()
        found = int(add_up(self.world, 0 if place < 0 else self.numbering.first + place + 1))
        return found - 1 if found else None

    def of(self, numbers: np.ndarray) -> pa.Array:
        """The names of these vertices, from the ranks that hold them."""
        if self.world.size == 1:
            return self.own.take(numbers)
        # Asking once for each keeps a popular vertex from swamping the rank that holds its name.
        numbers, indices = np.unique(numbers, return_inverse=True)
        there = Route(self.world, self.numbering.owners(numbers))
        asked = there.send(numbers) - self.numbering.first
        back = Route(self.world, there.send(np.full(len(numbers), self.world.rank)))
        return _send_names(back, self.own.take(asked)).take(indices)
