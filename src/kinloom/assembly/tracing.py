"""Finds each read's path through the graph: one k-mer by look-up, the rest base by base."""

# In kernels, Numba unifies the integer types that mypy keeps apart.
# mypy: disable-error-code="assignment"

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinloom.assembly.fingerprints import POWERS, hashes_of, rolled
from kinloom.assembly.settings import LONGEST_READ
from kinloom.assembly.unitigs import Unitigs
from kinloom.kernels.hashing import GOLDEN, slot_of, table_bits
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import offsets_of, ragged_indices
from kinloom.parallel.world import World

STRAND, POSITION = range(2)
SEEDS_PER_READ = 8
SPARSEST_INDEX = 8
# Following stops once mismatches come too densely: each adds this much, and a match takes one off.
MISMATCH_PENALTY, GIVE_UP_PENALTY = 6, 16


class Index(NamedTuple):
    """The k-mers whose fingerprint hashes to `limit` or less, on their strand of lower hash."""

    k: int
    limit: np.uint64
    bits: int
    table: np.ndarray  # rows of fingerprint, and 1 + (strand << 32 | position)
    bases: np.ndarray
    offsets: np.ndarray
    successors: np.ndarray


@dataclass(frozen=True)
class Paths:
    """For each read, the strands it passes, each with where on it the read's first base falls."""

    steps: np.ndarray
    offsets: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, reads: np.ndarray) -> "Paths":
        steps = self.steps[ragged_indices(self.offsets, reads)]
        return Paths(steps, offsets_of(self.offsets[reads + 1] - self.offsets[reads]))

    def first_steps(self) -> np.ndarray:
        """With a strand of -1 for a read that has no path."""
        padded = np.concatenate([self.steps, np.full((1, 2), -1, np.int32)])
        return padded.take(np.where(self.sizes > 0, self.offsets[:-1], len(self.steps)), axis=0)


@inline
def _is_sampled(key: np.uint64, limit: np.uint64) -> np.bool_:
    return (key ^ key >> np.uint64(32)) * GOLDEN <= limit


@inline
def _slot(table: np.ndarray, bits: int, key: np.uint64) -> np.uint64:
    slot = slot_of(key, bits)
    while (table[slot, 1] != 0) & (table[slot, 0] != key):
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@kernel
def _sample(
    bases: np.ndarray, offsets: np.ndarray, first: int, k: int, limit: np.uint64, seeds: np.ndarray
) -> int:
    """Returns how many seeds the edges from `first` on have, even if more than fit."""
    found = 0
    for index in range(len(offsets) - 1):
        start, last = offsets[index], offsets[index + 1] - offsets[index] - k
        forward, reverse = hashes_of(bases, start, k)
        for position in range(last + 1):
            if position:
                at = np.uint64(start + position - 1)
                leaving, base = np.uint64(bases[at]), np.uint64(bases[at + np.uint64(k)])
                forward, reverse = rolled(forward, reverse, POWERS[k - 1], leaving, base)
            if _is_sampled(min(forward, reverse), limit):
                flip = forward > reverse
                place = (2 * (first + index) + flip) << 32 | (last - position if flip else position)
                if found < len(seeds):
                    seeds[found, 0], seeds[found, 1] = min(forward, reverse), place + 1
                found += 1
    return found


@kernel
def _insert(seeds: np.ndarray, bits: int, table: np.ndarray) -> None:
    for seed in range(len(seeds)):
        slot = _slot(table, bits, seeds[seed, 0])
        table[slot, 0], table[slot, 1] = seeds[seed, 0], seeds[seed, 1]


def build_index(world: World, graph: Unitigs, read_length: int) -> Index:
    edges = graph.edges
    sparsity = min(SPARSEST_INDEX, max(1, (read_length - graph.k) // SEEDS_PER_READ))
    limit = np.uint64((2**64 - 1) // sparsity)

    def sample(bounds: np.ndarray) -> np.ndarray:
        offsets = edges.offsets[bounds[0] : bounds[1] + 1]
        room, found = -1, (offsets[-1] - offsets[0]) // sparsity * 9 // 8
        while found > room:
            room, seeds = found, np.empty((found, 2), np.uint64)
            found = _sample(edges.bases, offsets, bounds[0], graph.k, limit, seeds)
        return seeds[:found]

    cuts = np.searchsorted(edges.offsets, np.linspace(0, len(edges.bases), world.threads + 1))
    parts = world.map(sample, np.column_stack([cuts[:-1], cuts[1:]]))
    bits = table_bits(sum(map(len, parts)) * 3 // 4 + 1)
    table = np.zeros((1 << bits, 2), np.uint64)
    for seeds in parts:
        _insert(seeds, bits, table)
    return Index(graph.k, limit, bits, table, edges.bases, edges.offsets, graph.successors)


@inline
def _follow(
    index: Index,
    strand: int,
    position: int,
    bases: np.ndarray,
    places: tuple[int, int, int],
    steps: np.ndarray,
    used: int,
) -> int:
    """Add the strands after this one, where `position` is to match the first of `places`.

    `places` is a range of the read's bases; going backwards, they are complemented.
    """
    at, end, direction = places
    offsets = index.offsets
    trusted, penalty = used, 0
    while at != end and penalty < GIVE_UP_PENALTY:
        base = bases[at] if direction > 0 else 3 - bases[at]
        first, last = offsets[strand >> 1], offsets[(strand >> 1) + 1] - 1
        if position > last - first:
            strand, position = index.successors[strand, base], index.k - 1
            if strand < 0:
                break
            steps[used, STRAND] = strand
            used += 1
        else:
            own = 3 - index.bases[last - position] if strand & 1 else index.bases[first + position]
            penalty = max(0, penalty - 1) if own == base else penalty + MISMATCH_PENALTY
            if not penalty:
                trusted = used
        position += 1
        at += direction
    return trusted if penalty >= GIVE_UP_PENALTY else used


@kernel
def _trace(
    index: Index,
    bases: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    sizes: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Trace reads until `steps` is full. Returns the reads done and their steps."""
    k, limit, bits, table, _, offsets, _ = index
    top = POWERS[k - 1]
    used = 0
    for read in range(len(starts)):
        start, end = starts[read], starts[read] + lengths[read]
        if used + lengths[read] > len(steps):
            return read, used
        sizes[read] = place = 0
        seed = start
        forward, reverse = hashes_of(bases, start, k)
        while seed + k <= end:
            if _is_sampled(min(forward, reverse), limit):
                place = np.int64(table[_slot(table, bits, min(forward, reverse)), 1])
                if place:
                    break
            leaving, base = bases[np.uint64(seed)], bases[np.uint64(seed + k)]
            forward, reverse = rolled(forward, reverse, top, np.uint64(leaving), np.uint64(base))
            seed += 1
        if not place:
            continue
        strand, position = (place - 1) >> 32, (place - 1) & 0xFFFFFFFF
        length = offsets[(strand >> 1) + 1] - offsets[strand >> 1]
        if forward > reverse:
            strand, position = strand ^ 1, length - k - position

        first, origin = used, position - (seed - start)
        if origin < 0:
            backwards = seed - 1, start - 1, -1
            used = _follow(index, strand ^ 1, length - position, bases, backwards, steps, used)
            for step in range((used - first + 1) // 2):
                left, right = first + step, used - 1 - step
                swapped = steps[right, STRAND] ^ 1, steps[left, STRAND] ^ 1
                steps[left, STRAND], steps[right, STRAND] = swapped
        seeded = used
        steps[used, STRAND] = strand
        used += 1
        if origin + lengths[read] > length:
            used = _follow(index, strand, position + k, bases, (seed + k, end, 1), steps, used)

        passed = 0
        for step in range(first, used):
            if step == seeded:
                origin += passed
            steps[step, POSITION] = -passed
            edge = steps[step, STRAND] >> 1
            passed += offsets[edge + 1] - offsets[edge] - k + 1
        for step in range(first, used):
            steps[step, POSITION] += origin
        sizes[read] = used - first
    return len(starts), used


def trace(index: Index, bases: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Paths:
    """`bases` must go on for k bases after the start of the last read."""
    sizes = np.empty(len(starts), np.int64)
    parts, first = [np.empty((0, 2), np.int32)], 0
    while first < len(starts):
        steps = np.empty((2 * len(starts) + max(LONGEST_READ, lengths.max()), 2), np.int32)
        done, used = _trace(index, bases, starts[first:], lengths[first:], sizes[first:], steps)
        parts.append(steps[:used])
        first += done
    return Paths(np.concatenate(parts), offsets_of(sizes))
