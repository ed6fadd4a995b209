"""Markov clustering (van Dongen, 2000) of a sparse, weighted, undirected graph.

The inflation is 1.25, which is low, as gene trees split the clusters afterwards. It needs only
square roots, and sums run in a fixed order, so every processor gives the same clusters.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from kinloom.graph.components import components
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of

MAX_ITERATIONS = 200
MAX_ROW_ENTRIES = 512  # a row keeps its heaviest entries
BISECTIONS = 16  # to find those, which tells entries apart that differ by 0.01%
MIN_FLOW = 1e-3  # of a row's heaviest entry
TOLERANCE = 1e-4  # a row has converged once its entries are this nearly equal
ROWS_PER_TASK = 1024

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]  # row offsets, columns and values


@inline
def _expand(matrix: Matrix, row: int, flow: np.ndarray, reached: np.ndarray) -> int:
    """One row of the matrix squared, into `flow`. Returns how many columns it `reached`."""
    offsets, columns, values = matrix
    count = 0
    for first in range(offsets[row], offsets[row + 1]):
        via, share = columns[first], values[first]
        for second in range(offsets[via], offsets[via + 1]):
            column = columns[second]
            reached[count] = column
            count += flow[column] == 0
            flow[column] += share * values[second]
    return count


@inline
def _count_at_least(flow: np.ndarray, found: np.ndarray, min_flow: float) -> int:
    count = 0
    for column in found:
        count += flow[column] >= min_flow
    return count


@inline
def _pruning_bounds(
    flow: np.ndarray, found: np.ndarray, heaviest: float, width: int
) -> tuple[float, float]:
    """Entries under the first bound are pruned, those from the second stay, and the rest tie."""
    low, high = heaviest * MIN_FLOW, heaviest * 2
    if len(found) <= width or _count_at_least(flow, found, low) <= width:
        return low, low
    for _ in range(BISECTIONS):
        middle = np.sqrt(low * high)
        if _count_at_least(flow, found, middle) > width:
            low = middle
        else:
            high = middle
    return low, high


@kernel
def _iterate(matrix: Matrix, width: int, start: int, stop: int) -> tuple[Matrix, float]:
    """Expands, prunes and inflates these rows, and returns them with sizes in place of offsets.

    The second result is MCL's chaos: how far from equal the entries of a row still are.
    """
    flow = np.zeros(len(matrix[0]))
    reached = np.empty(len(matrix[0]), np.int32)
    sizes = np.zeros(stop - start, np.int64)
    columns = np.empty((stop - start) * width, np.int32)
    values = np.empty(len(columns))
    filled, chaos = 0, 0.0
    for row in range(start, stop):
        found = reached[: _expand(matrix, row, flow, reached)]
        heaviest = 0.0
        for column in found:
            heaviest = max(heaviest, flow[column])
        min_flow, certain_flow = _pruning_bounds(flow, found, heaviest, width)
        room_for_tied = (
            width - _count_at_least(flow, found, certain_flow) if min_flow < certain_flow else 0
        )
        first, total = filled, 0.0
        for column in found:
            if flow[column] >= (min_flow if room_for_tied else certain_flow):
                room_for_tied -= flow[column] < certain_flow
                share = flow[column] / heaviest
                columns[filled], values[filled] = column, share * np.sqrt(np.sqrt(share))
                total += values[filled]
                chaos = max(chaos, 1 - share)
                filled += 1
            flow[column] = 0
        for at in range(first, filled):
            values[at] /= total
        sizes[row - start] = filled - first
    return (sizes, columns[:filled].copy(), values[:filled].copy()), chaos


def _transition_matrix(
    count: int, ends: tuple[np.ndarray, np.ndarray], weights: np.ndarray
) -> Matrix:
    """Each vertex also gets a loop as heavy as its heaviest edge, which stops oscillation."""
    loops = np.full(count, np.finfo(np.float32).tiny, np.float64)
    for end in ends:
        np.maximum.at(loops, end, weights)
    vertices = np.arange(count, dtype=np.int32)
    rows = np.concatenate([vertices, *ends])
    columns = np.concatenate([vertices, *reversed(ends)]).astype(np.int32)
    values = np.concatenate([loops, weights, weights])
    order, offsets = bucket_order(rows, count)
    return offsets, columns[order], (values / np.bincount(rows, values)[rows])[order]


def markov_clusters(
    count: int, ends: tuple[np.ndarray, np.ndarray], weights: np.ndarray, threads: int
) -> np.ndarray:
    """For each vertex, the lowest vertex of its cluster."""
    matrix = _transition_matrix(count, ends, weights)
    bounds = [*range(0, count, ROWS_PER_TASK), count]
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(MAX_ITERATIONS):
            done = pool.map(partial(_iterate, matrix, MAX_ROW_ENTRIES), bounds[:-1], bounds[1:])
            parts, chaos = zip(*done, strict=True)
            sizes, columns, values = map(np.concatenate, zip(*parts, strict=True))
            matrix = offsets_of(sizes), columns, values
            if max(chaos) < TOLERANCE:
                break
    return components(count, np.repeat(np.arange(count), sizes), columns)
