"""Connected components of a graph whose edges are spread over the ranks.

Each round contracts a rank's edges by union-find, hooks roots onto lower ones, and shortens the
trees by pointer jumping. Rounds grow with the logarithm of the vertices, not with the diameter.
"""

import numpy as np

from kinloom.graph.components import components
from kinloom.parallel.exchange import Numbering, Route, add_up


def _stars(numbers: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Fewer edges that join the same vertices: from each to the lowest that it is joined to."""
    roots = components(len(numbers), ends[0], ends[1])
    lowest = numbers.copy()
    np.minimum.at(lowest, roots, numbers)
    stars = np.stack([numbers, lowest[roots]])
    return stars[:, stars[0] != stars[1]]


def spread_components(numbering: Numbering, numbers: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each own vertex, the lowest vertex of its component. Collective.

    This rank's edges are the two rows of `ends`, as indices into the vertex `numbers`.
    """
    world, roots = numbering.world, numbering.own.copy()
    stars = _stars(numbers, ends)

    def roots_of(vertices: np.ndarray) -> np.ndarray:
        distinct, choice = np.unique(vertices, return_inverse=True)
        return numbering.fetch(roots, distinct)[choice].reshape(vertices.shape)

    while add_up(world, stars.shape[1]):
        route = Route(world, numbering.owners(stars[0]))
        hooks = route.send(stars.T)
        np.minimum.at(roots, hooks[:, 0] - numbering.first, hooks[:, 1])
        while add_up(world, int(((above := roots_of(roots)) != roots).sum())):
            roots = above
        joined = roots_of(stars)
        numbers, ends = np.unique(joined[:, joined[0] != joined[1]], return_inverse=True)
        stars = _stars(numbers, ends.reshape(2, -1))
    return roots
