"""Quick rooted trees from a matrix of distances.

Neighbour joining in quadratic time, where each node remembers its best partner (after Elias and
Lagergren, 2005), and rooting where the leaves' depths vary least (Mai, Sayyari and Mirarab, 2017).
"""

import numpy as np

from kinloom.kernels.jit import inline, kernel


@inline
def _best_partner(distances: np.ndarray, sums: np.ndarray, row: int, left: int, stop: int) -> int:
    """Among the rows before `stop`, of the `left` that remain."""
    best, least = -1, np.inf
    for other in range(stop):
        cost = (left - 2) * distances[row, other] - sums[other]
        if cost < least and other != row:
            best, least = other, cost
    return best


@inline
def _next_pair(
    distances: np.ndarray, sums: np.ndarray, partners: np.ndarray, left: int
) -> tuple[int, int]:
    one, least = 0, np.inf
    for row in range(left):
        cost = (left - 2) * distances[row, partners[row]] - sums[row] - sums[partners[row]]
        if cost < least:
            one, least = row, cost
    # Partners age as the sums change, so walk on to two rows that choose each other.
    partners[one] = _best_partner(distances, sums, one, left, left)
    for _ in range(left):
        other = partners[one]
        partners[other] = _best_partner(distances, sums, other, left, left)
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
    for left in range(leaves, 1, -1):
        if exact or left == leaves:
            for row in range(left):
                stop = max(row, 2) if exact else left  # the best pair is found from its later row
                partners[row] = _best_partner(distances, sums, row, left, stop)
        one, other = _next_pair(distances, sums, partners, left)
        apart, last = distances[one, other], left - 1
        skew = (sums[one] - sums[other]) / max(left - 2, 1)
        lengths[nodes[one]] = min(max((apart + skew) / 2, 0), max(apart, 0))
        lengths[nodes[other]] = max(apart, 0) - lengths[nodes[one]]
        parents[nodes[one]] = parents[nodes[other]] = 2 * leaves - left
        # The new node takes the first one's row, and the last row moves into the second one's.
        nodes[one], sums[one] = 2 * leaves - left, 0
        for row in range(left):
            if row != one and row != other:
                through = distances[one, row] + distances[other, row]
                distances[one, row] = distances[row, one] = (through - apart) / 2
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
    best, least = 0, np.inf
    for node in range(top - 1, -1, -1):
        length, inside = lengths[node], counts[node]
        sums[node] = sums[parents[node]] + length * (leaves - 2 * inside)
        slope = 2 * (2 * below[node] - sums[node])
        squares[node] = squares[parents[node]] - length * (slope + leaves * length)
        imbalance = (sums[node] - below[node]) / (leaves - inside) - below[node] / inside
        up = min(max(imbalance / 2, 0), length)
        total = sums[node] + up * (2 * inside - leaves)
        variance = squares[node] + up * (slope + leaves * up) - total * total / leaves
        if variance < least:
            best, least = node, variance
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
