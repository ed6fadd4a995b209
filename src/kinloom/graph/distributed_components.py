"""Connected components of a graph whose edges are spread over the ranks.

Each round contracts a rank's edges by union-find, hooks roots onto lower ones, and shortens the
trees by pointer jumping. Rounds grow with the logarithm of the vertices, not with the diameter.
"""

import numpy as np

from kinloom.graph.components import components
from kinloom.parallel.exchange import Numbering, Route, add_up


def _stars(numbers: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """An equivalent, smaller set of edges: from each vertex to the lowest in its component."""
    roots = components(len(numbers), ends[0], ends[1])
    lowest = numbers.copy()
    np.minimum.at(lowest, roots, numbers)
    stars = np.stack([numbers, lowest[roots]])
    return stars[:, stars[0] != stars[1]]


def distributed_components(
    numbering: Numbering, numbers: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """For each own vertex, the lowest vertex of its component. Collective.

    This rank's edges are the two rows of `ends`, as indices into the vertex `numbers`.
    """
    world, roots = numbering.world, numbering.own.copy()
    stars = _stars(numbers, ends)

    def roots_of(vertices: np.ndarray) -> np.ndarray:
        distinct, indices = np.unique(vertices, return_inverse=True)
        return numbering.fetch(roots, distinct)[indices].reshape(vertices.shape)

    while add_up(world, stars.shape[1]):
        route = Route(world, numbering.owners(stars[0]))
        hooks = route.send(stars.T)
        np.minimum.at(roots, hooks[:, 0] - numbering.first, hooks[:, 1])
        while add_up(world, int(((grandparents := roots_of(roots)) != roots).sum())):
            roots = grandparents
        root_edges = roots_of(stars)
        numbers, ends = np.unique(
            root_edges[:, root_edges[0] != root_edges[1]], return_inverse=True
        )
        stars = _stars(numbers, ends.reshape(2, -1))
    return roots
