"""Splitting a family at duplications that are older than the genomes' common ancestor."""

from typing import NamedTuple

import numpy as np

from kinloom.kernels.jit import inline, kernel
from kinloom.orthology.gene_trees import branch_of_root, join_neighbours, rooted_joins
from kinloom.orthology.genome_sets import TOLERATED_OVERLAP, absorb, overlap

# A clade reaches back to the ancestor if two of its genomes are this nearly the farthest apart.
FULL_SPAN = 0.8
# Two genes without a hit are this much farther apart than the farthest two with one.
BEYOND_HITS = 0.3
# A quick gene changes at three times the average rate, and even between close genomes one may be
# replaced from outside. Genes that are too far apart for both are paralogues, wherever they lie.
QUICKEST_RATE, FOREIGN_DISTANCE = 3, 0.7


class Clades(NamedTuple):
    """A row for each protein, which grows into a row for the group that is named after it."""

    genomes: np.ndarray  # as bits
    farthest: np.ndarray  # the two of those that are farthest apart


@kernel
def farthest_genomes(offsets: np.ndarray, genomes: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """For each item, by two sweeps, which is exact where distances follow a tree."""
    farthest = np.empty((len(offsets) - 1, 2), np.int64)
    for item in range(len(farthest)):
        start = genomes[offsets[item]]
        for sweep in range(2):
            end = start
            for genome in genomes[offsets[item] : offsets[item + 1]]:
                if apart[start, genome] > apart[start, end]:
                    end = genome
            farthest[item, sweep] = start = end
    return farthest


@inline
def _span(clades: Clades, apart: np.ndarray, group: int) -> float:
    return apart[clades.farthest[group, 0], clades.farthest[group, 1]]


@inline
def _merge(clades: Clades, apart: np.ndarray, group: int, joining: int) -> None:
    absorb(clades.genomes, group, joining)
    ends = clades.farthest
    four = ends[group, 0], ends[group, 1], ends[joining, 0], ends[joining, 1]
    for one in four:
        for other in four:
            if apart[one, other] > _span(clades, apart, group):
                ends[group, 0], ends[group, 1] = one, other


@inline
def _matrix(size: int, ones: np.ndarray, others: np.ndarray, distances: np.ndarray) -> np.ndarray:
    unknown = 0.0
    for distance in distances:
        unknown = max(unknown, distance + BEYOND_HITS)
    matrix = np.full((size, size), unknown, np.float32)
    for leaf in range(size):
        matrix[leaf, leaf] = 0
    for link in range(len(distances)):
        matrix[ones[link], others[link]] = matrix[others[link], ones[link]] = distances[link]
    return matrix


@inline
def _nearest_group(
    matrix: np.ndarray,
    groups: np.ndarray,
    own: np.ndarray,
    sisters: np.ndarray,
    tallies: np.ndarray,
) -> tuple[int, float]:
    """Of the `sisters`' groups, by mean distance to the `own` leaves. Leaves `tallies` at zero."""
    sums, counts = tallies[0], tallies[1]
    for sister in sisters:
        for leaf in own:
            sums[groups[sister]] += matrix[sister, leaf]
        counts[groups[sister]] += len(own)
    nearest, least = -1, np.inf
    for sister in sisters:
        group = groups[sister]
        if counts[group] and sums[group] / counts[group] < least:
            nearest, least = group, sums[group] / counts[group]
        sums[group] = counts[group] = 0
    return nearest, least


@inline
def _is_old_duplication(
    clades: Clades, apart: np.ndarray, widest: float, one: int, other: int
) -> bool:
    span = max(_span(clades, apart, one), _span(clades, apart, other))
    return overlap(clades.genomes, one, other) > TOLERATED_OVERLAP and span >= FULL_SPAN * widest


@inline
def _leaves(following: np.ndarray, clade: int, room: np.ndarray) -> np.ndarray:
    leaf, count = clade, 0
    while leaf >= 0:
        room[count], leaf, count = leaf, following[leaf], count + 1
    return room[:count]


@kernel
def split_family(
    ones: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    clades: Clades,
    apart: np.ndarray,
    widest: float,
) -> np.ndarray:
    """For each protein, the one that its group is named after.

    From the tips of the gene tree, a clade that is still whole joins the nearest group in its
    sister clade, unless their ancestor was an old duplication.
    """
    size = len(clades.genomes)
    parents, lengths = join_neighbours(_matrix(size, ones, others, distances), False)
    matrix = _matrix(size, ones, others, distances)  # again, as the first is overwritten

    groups, is_whole = np.arange(size), np.full(size, True)
    following, last = np.full(size, -1), np.arange(size)  # each clade's leaves, as a linked list
    room, tallies = np.empty(size, np.int64), np.zeros((2, size))
    for first, second in rooted_joins(parents, branch_of_root(parents, lengths)):
        whole, sister = (second, first) if is_whole[second] else (first, second)
        joined = False
        if is_whole[whole]:
            own = _leaves(following, whole, room)
            sisters = _leaves(following, sister, room[len(own) :])
            nearest, distance = _nearest_group(matrix, groups, own, sisters, tallies)
            is_far = distance > QUICKEST_RATE * widest + FOREIGN_DISTANCE
            if not (is_far or _is_old_duplication(clades, apart, widest, nearest, groups[whole])):
                joined = True
                _merge(clades, apart, nearest, groups[whole])
                for leaf in own:
                    groups[leaf] = nearest
        is_whole[first] = joined and is_whole[sister]
        following[last[first]], last[first] = second, last[second]
    return groups
