"""Choosing the pairs that are worth an exact alignment.

A pair is chosen if any seed that its proteins share passes two tests: an ungapped score in the
window round the seed, and a rough gapped score in the band round that. Each test sees the two
proteins alone and treats them alike, so the order in which seeds come up changes nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import (
    TABLE_BYTES,
    VECTOR_BYTES,
    Pointer,
    Vector,
    add_saturated,
    address,
    greater_lanes,
    greatest,
    load,
    load_lanes,
    lookup,
    lowest_bit,
    maximum,
    prefetch,
    splat,
    store,
    transpose,
)
from kinloom.search.builtin.proteins import GROUP_SCORES, PADDING, Proteins, comes_first
from kinloom.search.builtin.seeds import Seeds

WINDOW = 32
BAND = 64
BAND_STEP = 16  # bands start on multiples of this diagonal ...
REACH_STEP = 32  # ... and of this row, so that neighbouring seeds ask the same question
JUMP_ROWS = 8  # how often an alignment may change its diagonal

_ZERO = -128  # bytes hold scores of 0 to 255, and saturation is the local alignment's floor
_TOGETHER = 4  # query seeds scored against one vector of target seeds at a time
_QUEUE = 4096
_MEMORY = 1 << 16


class Thresholds(NamedTuple):
    window_score: int
    band_score: float  # for two proteins of 300 residues
    band_slope: float
    reach: int
    jump_cost: int
    decay: int


class Scratch(NamedTuple):
    query_windows: NDArray[np.uint8]
    target_windows: NDArray[np.int8]
    queue: NDArray[np.int32]  # query and target places of seeds that passed the window test
    failed_bands: NDArray[np.int64]  # a lossy memory, which only saves time


def choose_pairs(
    queries: Proteins,
    query_seeds: Seeds,
    targets: Proteins,
    target_seeds: Seeds,
    limits: NDArray[np.int64],
    thresholds: Thresholds,
    chosen: NDArray[np.uint8],
    failed_bands: NDArray[np.int64],
) -> None:
    """Set bit t of row q of `chosen`, for pairs with t < limits[q] that pass on these seeds."""
    largest = np.diff(query_seeds.bounds).max()
    scratch = Scratch(
        query_windows=np.zeros((largest + _TOGETHER) * WINDOW, np.uint8),
        target_windows=np.empty(WINDOW * VECTOR_BYTES, np.int8),
        queue=np.empty(2 * (_QUEUE + _TOGETHER * VECTOR_BYTES), np.int32),
        failed_bands=failed_bands,
    )
    _join(queries, query_seeds, targets, target_seeds, limits, thresholds, chosen, scratch)


@kernel
def _join(
    queries: Proteins,
    query_seeds: Seeds,
    targets: Proteins,
    target_seeds: Seeds,
    limits: NDArray[np.int64],
    thresholds: Thresholds,
    chosen: NDArray[np.uint8],
    scratch: Scratch,
) -> None:
    query_flanks = address(queries.groups, -WINDOW // 2)
    target_flanks = address(targets.groups, -WINDOW // 2)
    query_windows = address(scratch.query_windows, 0)
    target_windows = address(scratch.target_windows, 0)
    queue, queued = address(scratch.queue, 0), 0
    too_low = splat(load(target_windows, 0), _ZERO + thresholds.window_score - 1)

    for bucket in range(len(query_seeds.bounds) - 1):
        query_places = address(query_seeds.places, query_seeds.bounds[bucket])
        query_count = query_seeds.bounds[bucket + 1] - query_seeds.bounds[bucket]
        target_places = address(target_seeds.places, target_seeds.bounds[bucket])
        target_count = target_seeds.bounds[bucket + 1] - target_seeds.bounds[bucket]
        if target_count == 0:
            continue
        for seed in range(query_count):
            prefetch(query_flanks, query_places[seed + 16] + WINDOW // 2)
            store(
                query_windows, seed * WINDOW, load_lanes(query_flanks, query_places[seed], WINDOW)
            )
        for at in range(query_count * WINDOW):
            # In units of half a table, which an x86 address can scale for free.
            query_windows[at] = min(query_windows[at], np.uint8(TABLE_BYTES)) * np.uint8(2)

        first_seed = 0
        for first_target in range(0, target_count, VECTOR_BYTES):
            lane_places = address(target_places, first_target)
            lowest_target = targets.owners[lane_places[0] // PADDING]
            while (
                first_seed < query_count
                and limits[queries.owners[query_places[first_seed] // PADDING]] <= lowest_target
            ):
                first_seed += 1
            if first_seed == query_count:
                break
            for row in range(0, WINDOW, TABLE_BYTES):
                rows = address(target_windows, row * VECTOR_BYTES)
                transpose(address(target_flanks, row), lane_places, rows)
            for lane in range(VECTOR_BYTES, 2 * VECTOR_BYTES):
                prefetch(target_flanks, lane_places[lane])
                prefetch(target_flanks, lane_places[lane] + WINDOW - 1)
            unused_lanes = max(0, 64 - (target_count - first_target))
            used = np.int64(~np.uint64(0) >> np.uint64(unused_lanes))

            for seed in range(first_seed, query_count, _TOGETHER):
                bests = _window_scores(address(query_windows, seed * WINDOW), target_windows)
                best = maximum(maximum(bests[0], bests[1]), maximum(bests[2], bests[3]))
                if not greater_lanes(best, too_low) & used:
                    continue
                for member in range(min(_TOGETHER, query_count - seed)):
                    passed = greater_lanes(bests[member], too_low) & used
                    while passed:
                        queue[2 * queued] = query_places[seed + member]
                        queue[2 * queued + 1] = lane_places[lowest_bit(passed)]
                        queued += 1
                        passed &= passed - 1
                if queued >= _QUEUE:
                    _test_bands(queries, targets, limits, thresholds, chosen, scratch, queued)
                    queued = 0
    _test_bands(queries, targets, limits, thresholds, chosen, scratch, queued)


@inline
def _window_scores(
    query_windows: Pointer, target_windows: Pointer
) -> tuple[Vector, Vector, Vector, Vector]:
    """The best ungapped score of each of four query windows against each target window."""
    tables = address(GROUP_SCORES, 0)
    best0 = best1 = best2 = best3 = splat(load(target_windows, 0), _ZERO)
    sum0 = sum1 = sum2 = sum3 = best0
    for pair in range(0, WINDOW, 2):
        for row in range(pair, pair + 2):
            letters = load(target_windows, row * VECTOR_BYTES)
            sum0 = add_saturated(sum0, lookup(tables, 8 * query_windows[row], letters))
            sum1 = add_saturated(sum1, lookup(tables, 8 * query_windows[row + WINDOW], letters))
            sum2 = add_saturated(sum2, lookup(tables, 8 * query_windows[row + 2 * WINDOW], letters))
            sum3 = add_saturated(sum3, lookup(tables, 8 * query_windows[row + 3 * WINDOW], letters))
        best0, best1 = maximum(best0, sum0), maximum(best1, sum1)
        best2, best3 = maximum(best2, sum2), maximum(best3, sum3)
    return best0, best1, best2, best3


@kernel
def _test_bands(
    queries: Proteins,
    targets: Proteins,
    limits: NDArray[np.int64],
    thresholds: Thresholds,
    chosen: NDArray[np.uint8],
    scratch: Scratch,
    queued: int,
) -> None:
    queue = address(scratch.queue, 0)
    for entry in range(queued):
        query_place, target_place = queue[2 * entry], queue[2 * entry + 1]
        query = queries.owners[query_place // PADDING]
        target = targets.owners[target_place // PADDING]
        if target >= limits[query] or chosen[query, target >> 3] >> (target & 7) & 1:
            continue
        query_start, query_length = queries.starts[query], queries.lengths[query]
        target_start, target_length = targets.starts[target], targets.lengths[target]
        rows, row_count = address(queries.groups, query_start), query_length
        columns, column_count = address(targets.groups, target_start), target_length
        row, column = query_place - query_start, target_place - target_start
        if not comes_first(
            address(queries.letters, query_start),
            query_length,
            address(targets.letters, target_start),
            target_length,
        ):
            rows, row_count, columns, column_count = columns, column_count, rows, row_count
            row, column = column, row

        diagonal_step, row_step = (column - row) // BAND_STEP, row // REACH_STEP
        # The query's place in steps, which PADDING keeps distinct between proteins.
        band = ((query_start // REACH_STEP + row_step) << 24 | target) << 15
        band |= diagonal_step + (1 << 14)
        slot = (band * 0x2545F4914F6CDD1D >> 32) & (len(scratch.failed_bands) - 1)
        if scratch.failed_bands[slot] == band:
            continue
        diagonal = diagonal_step * BAND_STEP - (BAND - BAND_STEP) // 2
        middle = row_step * REACH_STEP + REACH_STEP // 2
        first = max(middle - thresholds.reach, 0, -diagonal - BAND // 2 - BAND_STEP // 2)
        last = min(middle + thresholds.reach, row_count, column_count - diagonal - BAND_STEP)
        score = _band_score(rows, address(columns, diagonal), first, last, thresholds)
        area = math.log(row_count * column_count / 300**2)
        if score >= thresholds.band_score + thresholds.band_slope * area:
            chosen[query, target >> 3] |= 1 << (target & 7)
        else:
            scratch.failed_bands[slot] = band


@inline
def _band_score(
    rows: Pointer, columns: Pointer, first: int, last: int, thresholds: Thresholds
) -> int:
    """The best chain of ungapped runs, where any change of diagonal has the same cost."""
    tables = address(GROUP_SCORES, 0)
    sums = zero = splat(load_lanes(columns, first, BAND), _ZERO)
    best = source = _ZERO
    for start in range(first, last, JUMP_ROWS):
        recent = zero
        for row in range(start, start + JUMP_ROWS):
            table = TABLE_BYTES * min(np.uint8(rows[row]), np.uint8(TABLE_BYTES))
            sums = add_saturated(sums, lookup(tables, table, load_lanes(columns, row, BAND)))
            recent = maximum(recent, sums)
        peak = greatest(recent)
        best = max(best, peak)
        source = max(source - thresholds.decay, peak)
        sums = maximum(sums, splat(sums, max(source - thresholds.jump_cost, _ZERO)))
    return best - _ZERO
