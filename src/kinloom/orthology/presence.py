"""Which genomes have each protein or group, and merging items that lie in different genomes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinloom.graph.components import root_of
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import offsets_of, ragged_indices
from kinloom.orthology.arrays import distinct
from kinloom.search.hits import pack

# Orthologues lie in different genomes and paralogues in the same ones. Stray copies and split
# genes blur that, so two sets count as different until they share this much of the smaller.
MAX_OVERLAP = 0.3
WORD_BITS = 64


@dataclass(frozen=True)
class Presence:
    """A sparse presence/absence matrix: for each item, the genomes that have it, ascending."""

    offsets: np.ndarray
    genomes: np.ndarray
    genome_count: int

    @classmethod
    def of(cls, items: np.ndarray, genomes: np.ndarray, genome_count: int) -> "Presence":
        pairs = distinct(pack(items, genomes))
        return cls(offsets_of(np.bincount(pairs >> 32)), pairs.astype(np.int32), genome_count)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def merged(self, groups: np.ndarray) -> "Presence":
        """The matrix after each item has been replaced by its number in `groups`."""
        return Presence.of(np.repeat(groups, self.counts), self.genomes, self.genome_count)

    def counts_among(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen genomes have each item."""
        return np.add.reduceat(chosen[self.genomes], self.offsets[:-1])

    def per_genome(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """How many of the chosen items each genome has, or the sum of their entries' weights."""
        entries = np.repeat(chosen, self.counts)
        weights = None if weights is None else weights[entries]
        return np.bincount(self.genomes[entries], weights, self.genome_count).astype(np.int64)

    def matrix(self, items: np.ndarray) -> np.ndarray:
        """The dense matrix, with a row for each of these items and a column for each genome."""
        present = np.zeros((len(items), self.genome_count), bool)
        rows = np.repeat(np.arange(len(items)), self.counts[items])
        present[rows, self.genomes[ragged_indices(self.offsets, items)]] = True
        return present

    def rows(
        self, items: np.ndarray, values: np.ndarray, absent: object
    ) -> Iterator[tuple[int, list[object]]]:
        """Each of these items with a cell for every genome, from a value for each entry."""
        blank = np.full(self.genome_count, absent, values.dtype)
        for item in items.tolist():
            entries, row = slice(*self.offsets[item : item + 2]), blank.copy()
            row[self.genomes[entries]] = values[entries]
            yield item, row.tolist()


def genome_bitsets(presence: Presence) -> np.ndarray:
    """A row for each item, with one bit for each genome."""
    sets = np.zeros((len(presence.counts), -(-presence.genome_count // WORD_BITS)), np.uint64)
    items = np.repeat(np.arange(len(sets)), presence.counts)
    bits = np.uint64(1) << (presence.genomes % WORD_BITS).astype(np.uint64)
    np.bitwise_or.at(sets, (items, presence.genomes // WORD_BITS), bits)
    return sets


@inline
def _bit_count(word: np.uint64) -> int:
    count = 0
    while word:  # LLVM makes one instruction of this
        word &= word - np.uint64(1)
        count += 1
    return count


@inline
def overlap(sets: np.ndarray, one: int, other: int) -> float:
    """The share of the smaller set that is in both."""
    shared = in_one = in_other = 0
    for word in range(sets.shape[1]):
        shared += _bit_count(sets[one, word] & sets[other, word])
        in_one += _bit_count(sets[one, word])
        in_other += _bit_count(sets[other, word])
    return shared / min(in_one, in_other)


@inline
def add_genomes(sets: np.ndarray, one: int, other: int) -> None:
    for word in range(sets.shape[1]):
        sets[one, word] |= sets[other, word]


@kernel
def overlaps(sets: np.ndarray, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    shares = np.empty(len(ones))
    for row in range(len(shares)):
        shares[row] = overlap(sets, ones[row], others[row])
    return shares


@kernel
def _join(sets: np.ndarray, ones: np.ndarray, others: np.ndarray, max_overlap: float) -> np.ndarray:
    parents, joined = np.arange(len(sets)), np.full(len(ones), False)
    for edge in range(len(ones)):
        one, other = root_of(parents, ones[edge]), root_of(parents, others[edge])
        if one != other and overlap(sets, one, other) <= max_overlap:
            parents[other] = one
            add_genomes(sets, one, other)
            joined[edge] = True
    return joined


def greedy_joins(
    presence: Presence, ends: tuple[np.ndarray, np.ndarray], scores: np.ndarray, max_overlap: float
) -> np.ndarray:
    """Kruskal's algorithm: the edges, best first, that join two groups of items.

    An edge is skipped if the groups' genomes overlap by more than `max_overlap`.
    """
    order = np.argsort(-scores, kind="stable")
    ones, others = (end[order].astype(np.int64) for end in ends)
    return order[_join(genome_bitsets(presence), ones, others, float(max_overlap))]
