"""Connected components on one rank, by union-find. Importing this does not start MPI."""

import numpy as np

from kinloom.kernels.jit import inline, kernel


@inline
def root_of(parents: np.ndarray, vertex: int) -> int:
    """The root of a vertex's tree. The path to it is halved on the way."""
    while parents[vertex] != vertex:
        parents[vertex] = parents[parents[vertex]]
        vertex = parents[vertex]
    return vertex


@kernel
def _unite(sources: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> None:
    for edge in range(len(sources)):
        one, other = root_of(parents, sources[edge]), root_of(parents, targets[edge])
        parents[max(one, other)] = min(one, other)
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]  # a parent is lower, so it is already final


def components(vertices: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each vertex of an undirected graph, the lowest vertex of its component."""
    labels = np.arange(vertices)
    _unite(np.ascontiguousarray(sources, np.int64), np.ascontiguousarray(targets, np.int64), labels)
    return labels
