"""Gene trees of families, and splitting them at duplications older than the genomes' ancestor.

Neighbour joining takes quadratic time here, as each node remembers its best partner (after Elias
and Lagergren, 2005). The root goes where the leaves' depths vary least (Mai, Sayyari and Mirarab,
2017). A node is a duplication if its two clades share genomes (species overlap).
"""

from typing import NamedTuple

import numpy as np

from kinloom.kernels.jit import inline, kernel
from kinloom.orthology.presence import MAX_OVERLAP, add_genomes, overlap

# A clade reaches back to the ancestor if two of its genomes are this nearly the farthest apart.
MIN_ROOT_SPAN = 0.8
# Two genes without a hit are this much farther apart than the farthest two with one.
NO_HIT_PENALTY = 0.3
# A fast gene evolves at three times the average rate, and even between close genomes one may be
# replaced by horizontal transfer. Genes too far apart for both are paralogues, wherever they lie.
MAX_RELATIVE_RATE, TRANSFER_DISTANCE = 3, 0.7


@inline
def _best_partner(
    distances: np.ndarray, sums: np.ndarray, row: int, remaining: int, stop: int
) -> int:
    """The row before `stop` that minimises the neighbour-joining criterion with `row`."""
    best, min_cost = -1, np.inf
    for other in range(stop):
        cost = (remaining - 2) * distances[row, other] - sums[other]
        if cost < min_cost and other != row:
            best, min_cost = other, cost
    return best


@inline
def _next_pair(
    distances: np.ndarray, sums: np.ndarray, partners: np.ndarray, remaining: int
) -> tuple[int, int]:
    one, min_cost = 0, np.inf
    for row in range(remaining):
        cost = (remaining - 2) * distances[row, partners[row]] - sums[row] - sums[partners[row]]
        if cost < min_cost:
            one, min_cost = row, cost
    # Partners age as the sums change, so walk on to two rows that choose each other.
    partners[one] = _best_partner(distances, sums, one, remaining, remaining)
    for _ in range(remaining):
        other = partners[one]
        partners[other] = _best_partner(distances, sums, other, remaining, remaining)
        if partners[other] == one:
            break
        one = other
    return min(one, partners[one]), max(one, partners[one])


@kernel
def join_neighbours(distances: np.ndarray, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each node's parent and branch length: leaves first, and children before their parents.

    It overwrites `distances`. If `exact`, every join looks at all pairs, in cubic time in all.
    """
    leaves = len(distances)
    parents, lengths = np.full(2 * leaves - 1, -1), np.zeros(2 * leaves - 1)
    nodes, partners, sums = np.arange(leaves), np.arange(leaves), np.zeros(leaves)
    for row in range(leaves):
        for other in range(leaves):
            sums[row] += distances[row, other]
    for remaining in range(leaves, 1, -1):
        if exact or remaining == leaves:
            for row in range(remaining):
                stop = (
                    max(row, 2) if exact else remaining
                )  # the best pair is found from its later row
                partners[row] = _best_partner(distances, sums, row, remaining, stop)
        one, other = _next_pair(distances, sums, partners, remaining)
        distance, last = distances[one, other], remaining - 1
        skew = (sums[one] - sums[other]) / max(remaining - 2, 1)
        lengths[nodes[one]] = min(max((distance + skew) / 2, 0), max(distance, 0))
        lengths[nodes[other]] = max(distance, 0) - lengths[nodes[one]]
        parents[nodes[one]] = parents[nodes[other]] = 2 * leaves - remaining
        # The new node takes the first one's row, and the last row moves into the second one's.
        nodes[one], sums[one] = 2 * leaves - remaining, 0
        for row in range(remaining):
            if row != one and row != other:
                through = distances[one, row] + distances[other, row]
                distances[one, row] = distances[row, one] = (through - distance) / 2
                sums[row] += distances[one, row] - through
                sums[one] += distances[one, row]
        nodes[other], sums[other], partners[other] = nodes[last], sums[last], partners[last]
        for row in range(last):
            distances[other, row] = distances[row, other] = distances[last, row]
            if partners[row] == other:
                partners[row] = one
            elif partners[row] == last:
                partners[row] = other
        distances[other, other] = 0
        partners[one] = _best_partner(distances, sums, one, last, last)
    return parents, lengths


@kernel
def branch_of_root(parents: np.ndarray, lengths: np.ndarray) -> int:
    """The node above which a root gives the leaves' depths the least variance."""
    top = len(parents) - 1
    leaves = top // 2 + 1
    counts, below = np.zeros(top + 1), np.zeros(top + 1)  # leaves under a node, and their depths
    for node in range(top):
        counts[node] += node < leaves
        counts[parents[node]] += counts[node]
        below[parents[node]] += below[node] + counts[node] * lengths[node]
    # From each node to all leaves: the sum of distances, and of squares less a common constant.
    sums, squares = np.full(top + 1, below[top]), np.zeros(top + 1)
    best, min_variance = 0, np.inf
    for node in range(top - 1, -1, -1):
        length, inside = lengths[node], counts[node]
        sums[node] = sums[parents[node]] + length * (leaves - 2 * inside)
        slope = 2 * (2 * below[node] - sums[node])
        squares[node] = squares[parents[node]] - length * (slope + leaves * length)
        imbalance = (sums[node] - below[node]) / (leaves - inside) - below[node] / inside
        up = min(max(imbalance / 2, 0), length)
        total = sums[node] + up * (2 * inside - leaves)
        variance = squares[node] + up * (slope + leaves * up) - total * total / leaves
        if variance < min_variance:
            best, min_variance = node, variance
    return best


@kernel
def rooted_joins(parents: np.ndarray, branch: int) -> np.ndarray:
    """The tree rooted above `branch`, from its tips: pairs of clades, each named by a leaf.

    A joined clade keeps the name of the first of its two.
    """
    leaves = (len(parents) + 1) // 2
    # Between the new root and the old one, parents become children.
    towards_root, child, node = parents.copy(), branch, parents[branch]
    while node >= 0:
        towards_root[node], child, node = child, node, parents[node]
    order = [node for node in range(len(parents)) if 0 <= towards_root[node] == parents[node]]
    order.remove(branch)
    while child != branch:
        order.append(child)
        child = towards_root[child]

    names, joins, made = np.arange(len(parents)), np.empty((leaves - 1, 2), np.int64), 0
    for node in order:
        above = towards_root[node]
        if names[above] >= leaves:
            names[above] = names[node]
        else:
            joins[made, 0], joins[made, 1] = names[above], names[node]
            made += 1
    return joins


class Clades(NamedTuple):
    """A row for each protein. As groups merge, the row of a group's name describes all of it."""

    genomes: np.ndarray  # as bitsets
    farthest: np.ndarray  # the two of those that are farthest apart


@kernel
def farthest_genomes(
    offsets: np.ndarray, genomes: np.ndarray, genome_distances: np.ndarray
) -> np.ndarray:
    """The two most distant genomes of each item. Two sweeps are exact on tree distances."""
    farthest = np.empty((len(offsets) - 1, 2), np.int64)
    for item in range(len(farthest)):
        start = genomes[offsets[item]]
        for sweep in range(2):
            end = start
            for genome in genomes[offsets[item] : offsets[item + 1]]:
                if genome_distances[start, genome] > genome_distances[start, end]:
                    end = genome
            farthest[item, sweep] = start = end
    return farthest


@inline
def _span(clades: Clades, genome_distances: np.ndarray, group: int) -> float:
    return genome_distances[clades.farthest[group, 0], clades.farthest[group, 1]]


@inline
def _merge(clades: Clades, genome_distances: np.ndarray, group: int, joining: int) -> None:
    add_genomes(clades.genomes, group, joining)
    ends = clades.farthest
    four = ends[group, 0], ends[group, 1], ends[joining, 0], ends[joining, 1]
    for one in four:
        for other in four:
            if genome_distances[one, other] > _span(clades, genome_distances, group):
                ends[group, 0], ends[group, 1] = one, other


@inline
def _distance_matrix(
    size: int, ones: np.ndarray, others: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    unknown = 0.0
    for distance in distances:
        unknown = max(unknown, distance + NO_HIT_PENALTY)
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
    """The group among the `sisters` with the lowest mean distance to the `own` leaves.

    `tallies` is scratch space, all zero before and after.
    """
    sums, counts = tallies[0], tallies[1]
    for sister in sisters:
        for leaf in own:
            sums[groups[sister]] += matrix[sister, leaf]
        counts[groups[sister]] += len(own)
    nearest, min_distance = -1, np.inf
    for sister in sisters:
        group = groups[sister]
        if counts[group] and sums[group] / counts[group] < min_distance:
            nearest, min_distance = group, sums[group] / counts[group]
        sums[group] = counts[group] = 0
    return nearest, min_distance


@inline
def _is_old_duplication(
    clades: Clades, genome_distances: np.ndarray, max_distance: float, one: int, other: int
) -> bool:
    span = max(_span(clades, genome_distances, one), _span(clades, genome_distances, other))
    return (
        overlap(clades.genomes, one, other) > MAX_OVERLAP and span >= MIN_ROOT_SPAN * max_distance
    )


@inline
def _leaves(next_leaf: np.ndarray, clade: int, buffer: np.ndarray) -> np.ndarray:
    leaf, count = clade, 0
    while leaf >= 0:
        buffer[count], leaf, count = leaf, next_leaf[leaf], count + 1
    return buffer[:count]


@kernel
def split_family(
    ones: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    clades: Clades,
    genome_distances: np.ndarray,
    max_distance: float,
) -> np.ndarray:
    """Each protein's group, which is named by one of its proteins.

    Going up from the tips of the gene tree, a clade that has not been split joins the nearest group
    in its sister clade, unless their common ancestor is an old duplication.
    """
    size = len(clades.genomes)
    parents, lengths = join_neighbours(_distance_matrix(size, ones, others, distances), False)
    matrix = _distance_matrix(size, ones, others, distances)  # again, as the first is overwritten

    groups, is_whole = np.arange(size), np.full(size, True)
    next_leaf, last = np.full(size, -1), np.arange(size)  # each clade's leaves, as a linked list
    buffer, tallies = np.empty(size, np.int64), np.zeros((2, size))
    for first, second in rooted_joins(parents, branch_of_root(parents, lengths)):
        whole, sister = (second, first) if is_whole[second] else (first, second)
        joined = False
        if is_whole[whole]:
            own = _leaves(next_leaf, whole, buffer)
            sisters = _leaves(next_leaf, sister, buffer[len(own) :])
            nearest, distance = _nearest_group(matrix, groups, own, sisters, tallies)
            is_far = distance > MAX_RELATIVE_RATE * max_distance + TRANSFER_DISTANCE
            if not (
                is_far
                or _is_old_duplication(
                    clades, genome_distances, max_distance, nearest, groups[whole]
                )
            ):
                joined = True
                _merge(clades, genome_distances, nearest, groups[whole])
                for leaf in own:
                    groups[leaf] = nearest
        is_whole[first] = joined and is_whole[sister]
        next_leaf[last[first]], last[first] = second, last[second]
    return groups
