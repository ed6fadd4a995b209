"""Finds each read's path through the graph: one k-mer by look-up, the rest base by base.

The index of k-mers is spread over the ranks by hash, so look-ups are collective.
"""

# In kernels, Numba unifies the integer types that mypy keeps apart.
# mypy: disable-error-code="assignment"

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import Unitigs
from kinloom.assembly.fingerprints import POWERS, hashes_of, rolled
from kinloom.assembly.settings import MAX_READ_LENGTH
from kinloom.kernels.hashing import GOLDEN, slot_of, table_bits
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import offsets_of, ragged_indices
from kinloom.parallel.exchange import Route
from kinloom.parallel.world import World

STRAND, POSITION = range(2)  # the columns of a step
SEED, PLACE = range(2)  # the columns of a read's seed: where it is in the read, and in the graph
POSITION_BITS = 32
POSITION_MASK = (1 << POSITION_BITS) - 1
SEEDS_PER_READ = 8
MAX_SPARSITY = 8
# A path ends once mismatches are too dense: each adds this much, and a match takes one off.
MISMATCH_PENALTY, MAX_PENALTY = 6, 16


class Index(NamedTuple):
    """This rank's k-mers whose fingerprint hashes to `limit` or less, on their lower strand."""

    k: int
    limit: np.uint64
    bits: int
    table: np.ndarray  # rows of fingerprint, and 1 + (strand << POSITION_BITS | position)
    bases: np.ndarray
    offsets: np.ndarray
    successors: np.ndarray


class Sequences(NamedTuple):
    """Sequences to map. `bases` must go on for k bases after the last start."""

    bases: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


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
                place = (2 * (first + index) + flip) << POSITION_BITS
                place |= last - position if flip else position
                if found < len(seeds):
                    seeds[found, 0], seeds[found, 1] = min(forward, reverse), place + 1
                found += 1
    return found


@kernel
def _insert(seeds: np.ndarray, bits: int, table: np.ndarray) -> None:
    for seed in range(len(seeds)):
        slot = _slot(table, bits, seeds[seed, 0])
        table[slot, 0], table[slot, 1] = seeds[seed, 0], seeds[seed, 1]


def _route(world: World, keys: np.ndarray) -> Route:
    return Route(world, (keys.view(np.int64) >> 8) % world.size)


def build_index(world: World, graph: Unitigs, read_length: int) -> Index:
    edges = graph.edges
    sparsity = min(MAX_SPARSITY, max(1, (read_length - graph.k) // SEEDS_PER_READ))
    limit = np.uint64((2**64 - 1) // sparsity)

    def sample(bounds: np.ndarray) -> np.ndarray:
        offsets = edges.offsets[bounds[0] : bounds[1] + 1]
        capacity, found = -1, (offsets[-1] - offsets[0]) // sparsity * 9 // 8
        while found > capacity:
            capacity, seeds = found, np.empty((found, 2), np.uint64)
            found = _sample(edges.bases, offsets, bounds[0], graph.k, limit, seeds)
        return seeds[:found]

    marks = np.linspace(0, len(edges.bases), world.size * world.threads + 1)
    cuts = np.searchsorted(edges.offsets, marks[world.rank * world.threads :][: world.threads + 1])
    parts = world.map(sample, np.column_stack([cuts[:-1], cuts[1:]]))
    seeds = np.concatenate(parts)
    parts.clear()
    seeds = _route(world, seeds[:, 0]).send(seeds)
    bits = table_bits(len(seeds) * 3 // 4 + 1)
    table = np.zeros((1 << bits, 2), np.uint64)
    _insert(seeds, bits, table)
    return Index(graph.k, limit, bits, table, edges.bases, edges.offsets, graph.successors)


@kernel
def _find(table: np.ndarray, bits: int, keys: np.ndarray, places: np.ndarray) -> None:
    for seed in range(len(keys)):
        places[seed] = table[_slot(table, bits, keys[seed]), 1]


def _look_up(world: World, index: Index, keys: np.ndarray) -> np.ndarray:
    route = _route(world, keys)
    keys = route.send(keys)
    places = np.empty(len(keys), np.int64)
    _find(index.table, index.bits, keys, places)
    return route.reply(places)


@kernel
def _next_seeds(
    index: Index,
    reads: Sequences,
    seeds: np.ndarray,
    max_seeds: int,
    keys: np.ndarray,
    marks: np.ndarray,
) -> int:
    """Up to `max_seeds` sampled k-mers of each read that has no place, from its SEED on.

    Returns how many. A mark is the read, and twice the k-mer's start in it plus its strand.
    """
    bases, starts, lengths = reads
    k, limit, top, used = index.k, index.limit, POWERS[index.k - 1], 0
    for read in range(len(starts)):
        seed, end = starts[read] + (seeds[read, SEED] >> 1), starts[read] + lengths[read]
        if seeds[read, PLACE] or seed + k > end:
            continue
        forward, reverse = hashes_of(bases, seed, k)
        enough = used + max_seeds
        while seed + k <= end and used < enough:
            if _is_sampled(min(forward, reverse), limit):
                keys[used] = min(forward, reverse)
                marks[used, 0] = read
                marks[used, 1] = 2 * (seed - starts[read]) + (forward > reverse)
                used += 1
            leaving, base = bases[np.uint64(seed)], bases[np.uint64(seed + k)]
            forward, reverse = rolled(forward, reverse, top, np.uint64(leaving), np.uint64(base))
            seed += 1
        seeds[read, SEED] = 2 * (seed - starts[read])
    return used


@kernel
def _keep_firsts(marks: np.ndarray, places: np.ndarray, seeds: np.ndarray) -> None:
    for found in range(len(places) - 1, -1, -1):
        if places[found]:
            seeds[marks[found, 0], SEED] = marks[found, 1]
            seeds[marks[found, 0], PLACE] = places[found]


def find_seeds(world: World, index: Index, blocks: Sequence[Sequences]) -> list[np.ndarray]:
    """For each read of each block, the SEED and PLACE of its first indexed k-mer; 0 is no PLACE."""
    seeds = [np.zeros((len(block.starts), 2), np.int64) for block in blocks]

    def sample(max_seeds: int, block: Sequences, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        capacity = np.minimum(block.lengths[own[:, PLACE] == 0], max_seeds).sum()
        keys, marks = np.empty(capacity, np.uint64), np.empty((capacity, 2), np.int32)
        used = _next_seeds(index, block, own, max_seeds, keys, marks)
        return keys[:used], marks[:used]

    for max_seeds in (1, MAX_READ_LENGTH):  # the first k-mer serves most reads
        samples = world.map(lambda both: sample(max_seeds, *both), zip(blocks, seeds, strict=True))  # noqa: B023
        keys = np.concatenate([np.empty(0, np.uint64), *(keys for keys, _ in samples)])
        places = _look_up(world, index, keys)
        for (_, marks), own in zip(samples, seeds, strict=True):
            _keep_firsts(marks, places[: len(marks)], own)
            places = places[len(marks) :]
    return seeds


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
    while at != end and penalty < MAX_PENALTY:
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
    return trusted if penalty >= MAX_PENALTY else used


@kernel
def _find_paths(
    index: Index,
    bases: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
    sizes: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Map reads until `steps` is full. Returns the reads done and their steps."""
    k, offsets = index.k, index.offsets
    used = 0
    for read in range(len(starts)):
        start, end = starts[read], starts[read] + lengths[read]
        if used + lengths[read] > len(steps):
            return read, used
        sizes[read] = 0
        seed, place = start + (seeds[read, SEED] >> 1), seeds[read, PLACE]
        if not place:
            continue
        strand, position = (place - 1) >> POSITION_BITS, (place - 1) & POSITION_MASK
        length = offsets[(strand >> 1) + 1] - offsets[strand >> 1]
        if seeds[read, SEED] & 1:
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


def find_paths(index: Index, reads: Sequences, seeds: np.ndarray) -> Paths:
    bases, starts, lengths = reads
    sizes = np.empty(len(starts), np.int64)
    parts, first = [np.empty((0, 2), np.int32)], 0
    while first < len(starts):
        steps = np.empty((2 * len(starts) + max(MAX_READ_LENGTH, lengths.max()), 2), np.int32)
        rest = starts[first:], lengths[first:], seeds[first:], sizes[first:]
        done, used = _find_paths(index, bases, *rest, steps)
        parts.append(steps[:used])
        first += done
    return Paths(np.concatenate(parts), offsets_of(sizes))
