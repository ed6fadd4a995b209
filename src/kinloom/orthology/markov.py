"""Markov clustering (van Dongen, 2000) of a sparse, weighted, undirected graph.

The inflation is 1.25, which is low, as gene trees split the clusters afterwards. It needs only
square roots, and sums run in a fixed order, so every processor gives the same clusters.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from kinloom.graph.components import components
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of

MAX_ROUNDS = 200
WIDEST_ROW = 512  # a row keeps its heaviest entries
BISECTIONS = 16  # to find those, which tells entries apart that differ by 0.01%
NEGLIGIBLE = 1e-3  # of a row's heaviest entry
SETTLED = 1e-4  # a row is settled once its entries are this nearly equal
ROWS_PER_TASK = 1024

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]  # row offsets, columns and values


@inline
def _spread(matrix: Matrix, row: int, flow: np.ndarray, reached: np.ndarray) -> int:
    """Two steps of a random walk from `row`, into `flow`. Returns how many it `reached`."""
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
def _count_from(flow: np.ndarray, found: np.ndarray, least: float) -> int:
    count = 0
    for column in found:
        count += flow[column] >= least
    return count


@inline
def _cut(flow: np.ndarray, found: np.ndarray, heaviest: float, width: int) -> tuple[float, float]:
    """Entries under the first value go and those from the second stay; the rest count as tied."""
    low, high = heaviest * NEGLIGIBLE, heaviest * 2
    if len(found) <= width or _count_from(flow, found, low) <= width:
        return low, low
    for _ in range(BISECTIONS):
        middle = np.sqrt(low * high)
        if _count_from(flow, found, middle) > width:
            low = middle
        else:
            high = middle
    return low, high


@kernel
def _round(matrix: Matrix, width: int, start: int, stop: int) -> tuple[Matrix, float]:
    """Expand, prune and inflate these rows. Returns their sizes in place of offsets."""
    flow = np.zeros(len(matrix[0]))
    reached = np.empty(len(matrix[0]), np.int32)
    sizes = np.zeros(stop - start, np.int64)
    columns = np.empty((stop - start) * width, np.int32)
    values = np.empty(len(columns))
    filled, unrest = 0, 0.0
    for row in range(start, stop):
        found = reached[: _spread(matrix, row, flow, reached)]
        heaviest = 0.0
        for column in found:
            heaviest = max(heaviest, flow[column])
        least, sure = _cut(flow, found, heaviest, width)
        room_for_tied = width - _count_from(flow, found, sure) if least < sure else 0
        first, total = filled, 0.0
        for column in found:
            if flow[column] >= (least if room_for_tied else sure):
                room_for_tied -= flow[column] < sure
                share = flow[column] / heaviest
                columns[filled], values[filled] = column, share * np.sqrt(np.sqrt(share))
                total += values[filled]
                unrest = max(unrest, 1 - share)
                filled += 1
            flow[column] = 0
        for at in range(first, filled):
            values[at] /= total
        sizes[row - start] = filled - first
    return (sizes, columns[:filled].copy(), values[:filled].copy()), unrest


def _walk(count: int, ends: tuple[np.ndarray, np.ndarray], weights: np.ndarray) -> Matrix:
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
    count: int,
    ends: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    threads: int,
    width: int = WIDEST_ROW,
) -> np.ndarray:
    """For each vertex, the lowest vertex of its cluster."""
    matrix = _walk(count, ends, weights)
    tasks = list(pairwise([*range(0, count, ROWS_PER_TASK), count]))
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(MAX_ROUNDS):
            done = list(pool.map(lambda rows, now=matrix: _round(now, width, *rows), tasks))
            sizes, columns, values = map(
                np.concatenate, zip(*(rows for rows, _ in done), strict=True)
            )
            matrix = offsets_of(sizes), columns, values
            if max(unrest for _, unrest in done) < SETTLED:
                break
    return components(count, np.repeat(np.arange(count), sizes), columns)
