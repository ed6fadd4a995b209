"""Sets of genomes as rows of bits, and joining items whose genomes differ."""

import numpy as np

from kinloom.graph.components import root_of
from kinloom.kernels.jit import inline, kernel
from kinloom.orthology.members import Carriers

# Orthologues lie in different genomes and paralogues in the same ones. Stray copies and split
# genes blur that, so two sets count as different until they share this much of the smaller.
TOLERATED_OVERLAP = 0.3


def as_sets(carriers: Carriers) -> np.ndarray:
    sets = np.zeros((len(carriers.counts), -(-carriers.genome_count // 64)), np.uint64)
    items = np.repeat(np.arange(len(sets)), carriers.counts)
    bits = np.uint64(1) << (carriers.genomes % 64).astype(np.uint64)
    np.bitwise_or.at(sets, (items, carriers.genomes // 64), bits)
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
def absorb(sets: np.ndarray, one: int, other: int) -> None:
    for word in range(sets.shape[1]):
        sets[one, word] |= sets[other, word]


def overlaps(sets: np.ndarray, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    shares = np.empty(len(ones))
    _fill_overlaps(sets, ones.astype(np.int64), others.astype(np.int64), shares)
    return shares


@kernel
def _fill_overlaps(
    sets: np.ndarray, ones: np.ndarray, others: np.ndarray, shares: np.ndarray
) -> None:
    for row in range(len(shares)):
        shares[row] = overlap(sets, ones[row], others[row])


@kernel
def _join(
    sets: np.ndarray, ones: np.ndarray, others: np.ndarray, tolerated: float, joined: np.ndarray
) -> None:
    parents = np.arange(len(sets))
    for edge in range(len(ones)):
        one, other = root_of(parents, ones[edge]), root_of(parents, others[edge])
        if one != other and overlap(sets, one, other) <= tolerated:
            parents[other] = one
            absorb(sets, one, other)
            joined[edge] = True


def strongest_joins(
    carriers: Carriers, ends: tuple[np.ndarray, np.ndarray], scores: np.ndarray, tolerated: float
) -> np.ndarray:
    """The edges that join two groups, taken best first, unless the groups overlap too much."""
    order = np.argsort(-scores, kind="stable")
    ones, others = (end[order].astype(np.int64) for end in ends)
    joined = np.zeros(len(order), bool)
    _join(as_sets(carriers), ones, others, float(tolerated), joined)
    return order[joined]
