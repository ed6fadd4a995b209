"""Counts the k-mers of supermers, a cache-sized bin at a time, and joins the solid ones into runs.

A bin's table has an entry for each vertex, with a counter for each of its eight possible edges:
0 to 3 for the base that follows the strand with the lower hash, 4 to 7 for the other strand.
A run is a path of solid edges that belong to the bin and whose inner vertices do not branch.
"""

# In kernels, Numba unifies the integer types that mypy keeps apart.
# mypy: disable-error-code="assignment"
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import Edges
from kinloom.assembly.fingerprints import POWERS, THREE, Hashes, appended, hashes_of, rolled
from kinloom.assembly.reads import BASES_PER_WORD
from kinloom.assembly.spectrum import supermers
from kinloom.kernels.hashing import slot_of, table_bits
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of

VERTICES_PER_BIN = 1 << 14
EDGES_PER_VERTEX = 8
ONE_SIDE = 0b1111  # a mask of the edges that leave one strand of a vertex
FIRST_ROW, END_ROW, TABLE_BITS, MAX_RUNS = range(4)  # the columns of a bin

_QUARTETS = (np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3).astype(np.uint64)
QUARTET_FORWARD = _QUARTETS @ POWERS[3::-1]
QUARTET_REVERSE = (THREE - _QUARTETS) @ POWERS[:4]
LOWEST_BIT = np.array([(mask & -mask).bit_length() - 1 for mask in range(256)], np.int8)
ONE_EACH_WAY = np.array([(m & 15).bit_count() == (m >> 4).bit_count() == 1 for m in range(256)])

ONE, FOUR = np.uint64(1), np.uint64(4)


class Table(NamedTuple):
    slots: np.ndarray  # entries, numbered from 1, by hash
    fingerprints: np.ndarray
    places: np.ndarray  # where in the rows the vertex was first seen, in bases
    counters: np.ndarray
    foreign: np.ndarray  # a bit for each edge that belongs to another bin
    unused: np.ndarray  # a bit for each solid edge of this bin that is in no run yet
    passable: np.ndarray  # whether a run can go on through the vertex


@inline
def _base_at(packed: np.ndarray, place: np.uint64) -> np.uint64:
    return np.uint64(packed[place >> np.uint64(2)]) >> ((place & THREE) << ONE) & THREE


@inline
def _first_hashes(packed: np.ndarray, place: np.uint64, length: int) -> Hashes:
    """The hashes of a vertex that starts on a byte, four bases at a time."""
    forward = reverse = np.uint64(0)
    for index in range(length >> 2):
        quartet = packed[(place >> np.uint64(2)) + np.uint64(index)]
        forward = forward * POWERS[4] + QUARTET_FORWARD[quartet]
        reverse += QUARTET_REVERSE[quartet] * POWERS[np.uint64(4 * index)]
    for index in range(length & ~3, length):
        base = _base_at(packed, place + np.uint64(index))
        forward, reverse = appended(forward, reverse, index, base)
    return forward, reverse


@inline
def _find_slot(slots: np.ndarray, fingerprints: np.ndarray, bits: int, key: np.uint64) -> np.uint64:
    slot = slot_of(key, bits)
    while (slots[slot] != 0) & (fingerprints[slots[slot]] != key):
        slot = (slot + ONE) & np.uint64((1 << bits) - 1)
    return slot


@inline
def _edge_from(forward: np.uint64, reverse: np.uint64, base: np.uint64) -> np.uint64:
    """A vertex that is its own reverse complement has all its edges on one side."""
    return FOUR * np.uint64(forward > reverse) + base


@inline
def _count(rows: np.ndarray, packed: np.ndarray, k: int, bits: int, table: Table) -> int:
    """Fill the table from these rows, of which `packed` are the bytes. Returns its entries."""
    slots, fingerprints, places, counters, foreign, _, _ = table
    for slot in range(1 << bits):
        slots[slot] = 0
    entries = 0
    length, top = np.uint64(k - 1), POWERS[k - 2]
    for row in range(len(rows)):
        header = np.int64(rows[row, 0])
        vertices = header >> supermers.VERTICES_SHIFT & supermers.MAX_VERTICES
        place = np.uint64(row * BASES_PER_WORD * rows.shape[1] + supermers.FIRST_BASE)
        last = place + np.uint64(vertices - 1)
        forward, reverse = _first_hashes(packed, place, k - 1)
        previous, before = _base_at(packed, place - ONE), header >> supermers.BEFORE_SHIFT & 3
        while True:
            key = min(forward, reverse)
            slot = _find_slot(slots, fingerprints, bits, key)
            entry = np.uint64(slots[slot])
            if not entry:
                entries += 1
                entry = np.uint64(entries)
                slots[slot], fingerprints[entry], places[entry] = entry, key, place
            edge = _edge_from(reverse, forward, THREE - previous)
            counters[entry, edge] += before != supermers.NO_EDGE
            if before == supermers.FOREIGN_EDGE:
                foreign[entry] |= ONE << edge
            base = _base_at(packed, place + length)
            edge = _edge_from(forward, reverse, base)
            if place == last:
                after = header >> supermers.AFTER_SHIFT & 3
                counters[entry, edge] += after != supermers.NO_EDGE
                foreign[entry] |= np.uint64(after == supermers.FOREIGN_EDGE) << edge
                break
            counters[entry, edge] += 1
            previous, before = _base_at(packed, place), supermers.OWN_EDGE
            forward, reverse = rolled(forward, reverse, top, previous, base)
            place += ONE
    return entries


@inline
def _mark_solid(entries: int, min_count: int, table: Table, spectrum: np.ndarray) -> None:
    """Every k-mer adds to the spectrum twice, once at each of its vertices."""
    counters, singles = table.counters, 0
    for entry in range(1, entries + 1):
        solid = ones = total = 0
        for edge in range(EDGES_PER_VERTEX):
            count = np.int64(counters[entry, edge])
            solid |= np.int64(count >= min_count) << edge
            ones += count == 1
            total += count
        singles += ones
        if total > ones:
            for edge in range(EDGES_PER_VERTEX):
                if counters[entry, edge] > 1:
                    spectrum[min(counters[entry, edge], len(spectrum) - 1)] += 1
        table.unused[entry] = solid & ~table.foreign[entry]
        table.passable[entry] = ONE_EACH_WAY[solid] & (table.unused[entry] == solid)
    spectrum[1] += singles


@inline
def _reverse_complement(bases: np.ndarray, start: int, end: int) -> None:
    for step in range((end - start + 1) // 2):
        left, right = np.uint64(start + step), np.uint64(end - 1 - step)
        bases[left], bases[right] = 3 - bases[right], 3 - bases[left]


@inline
def _extend(
    entry: int, hashes: Hashes, k: int, bits: int, table: Table, bases: np.ndarray, end: int
) -> tuple[int, int]:
    """Walk on from the vertex that ends at bases[end]. Returns the new end and the counts' sum."""
    slots, fingerprints, _, counters, _, unused, passable = table
    forward, reverse = hashes
    total = 0
    while True:
        side = np.int64(_edge_from(forward, reverse, np.uint64(0)))
        base = np.int64(LOWEST_BIT[unused[entry] >> side & ONE_SIDE])
        if base < 0:
            break
        unused[entry] &= ~(1 << side + base)
        total += counters[entry, side + base]
        leaving = np.uint64(bases[end - k + 1])
        bases[end] = base
        end += 1
        forward, reverse = rolled(forward, reverse, POWERS[k - 2], leaving, np.uint64(base))
        entry = np.int64(slots[_find_slot(slots, fingerprints, bits, min(forward, reverse))])
        unused[entry] &= ~(ONE << _edge_from(reverse, forward, THREE - leaving))
        if not passable[entry]:  # nor is entry 0, which stands for the vertices of other bins
            break
    return end, total


@kernel
def _count_bins(
    rows: np.ndarray,
    packed: np.ndarray,
    bins: np.ndarray,
    k: int,
    min_count: int,
    table: Table,
    spectrum: np.ndarray,
    bases: np.ndarray,
    runs: np.ndarray,
) -> tuple[int, int]:
    """Count bins while there is room for their runs. Returns the bins done and the runs made.

    A row of `runs` is a length and the sum of its k-mers' counts.
    """
    made = end = 0
    for index in range(len(bins)):
        first_row, bits = bins[index, FIRST_ROW], bins[index, TABLE_BITS]
        if end + bins[index, MAX_RUNS] * k > len(bases):
            return index, made
        own_packed = packed[first_row * 8 * rows.shape[1] :]
        entries = _count(rows[first_row : bins[index, END_ROW]], own_packed, k, bits, table)
        _mark_solid(entries, min_count, table, spectrum)
        for entry in range(1, entries + 1):
            while table.unused[entry]:
                start, total, origin = end, 0, table.places[entry]
                for place in range(k - 1):
                    bases[start + place] = _base_at(own_packed, origin + np.uint64(place))
                end += k - 1
                forward, reverse = hashes_of(bases, start, k - 1)
                for _ in range(2):  # one way and then, unless the vertex branches, the other
                    end, counts = _extend(entry, (forward, reverse), k, bits, table, bases, end)
                    total += counts
                    if total and not table.passable[entry]:
                        break
                    _reverse_complement(bases, start, end)
                    forward, reverse = reverse, forward
                runs[made, 0], runs[made, 1] = end - start, total
                made += 1
        for entry in range(entries + 1):
            table.foreign[entry] = 0
            for edge in range(EDGES_PER_VERTEX):
                table.counters[entry, edge] = 0
    return len(bins), made


def _new_table(vertices: int) -> Table:
    size = vertices + 1
    return Table(
        np.zeros(1 << table_bits(vertices), np.uint32),
        np.zeros(size, np.uint64),
        np.zeros(size, np.uint64),
        np.zeros((size, EDGES_PER_VERTEX), np.uint32),
        np.zeros(size, np.uint8),
        np.zeros(size, np.uint8),
        np.zeros(size, np.bool_),
    )


def solid_runs(rows: np.ndarray, k: int, min_count: int, spectrum: np.ndarray) -> Edges:
    """The runs of these supermers, which must be all those of their bins.

    Each k-mer adds one to `spectrum`, at its count, for each of its two vertices seen here.
    """
    vertices = supermers.vertices_of(rows)
    count = int(vertices.sum()) // VERTICES_PER_BIN + 1
    numbers = supermers.bins_of(rows) % count
    order, offsets = bucket_order(numbers, count)
    rows = rows.take(order, axis=0)
    sizes = np.bincount(numbers, vertices, count).astype(np.int64)
    max_runs = (sizes + np.diff(offsets)) // min_count + 1
    bits = [table_bits(size) for size in sizes.tolist()]
    bins = np.column_stack([offsets[:-1], offsets[1:], bits, max_runs])

    table = _new_table(int(sizes.max()))
    runs = np.empty((2 * max_runs.max(), 2), np.int64)
    bases = np.empty(len(runs) * k, np.uint8)
    packed = rows.reshape(-1).view(np.uint8)
    parts = []
    while len(bins):
        done, made = _count_bins(rows, packed, bins, k, min_count, table, spectrum, bases, runs)
        offsets = offsets_of(runs[:made, 0])
        parts.append(Edges(bases[: offsets[-1]].copy(), offsets, runs[:made, 1].copy()))
        bins = bins[done:]
    return Edges.concatenate(parts)
