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
    aligned_empty,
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
    subtract_saturated,
    transpose,
)
from kinloom.search.builtin.proteins import (
    GROUP_SCORES,
    PADDING,
    Protein,
    Proteins,
    comes_first,
    protein_at,
)
from kinloom.search.builtin.seeds import Seeds

WINDOW = 64  # residues of the ungapped test

BAND = 64  # diagonals of the gapped test
REACH = 160  # its rows on either side of the seed
JUMP_ROWS = 8  # how often a chain may change its diagonal ...
JUMP_COST = 16  # ... at what cost ...
JUMP_DECAY = 4  # ... and how much more for each JUMP_ROWS that it skips
# Longer proteins need higher scores to be significant, and cost more to align in vain.
USUAL_AREA, MAX_AREA, SCORE_PER_LOG_AREA = 300**2, 3000**2, 5

_ZERO = -128  # bytes hold scores of 0 to 255, and saturation is the local alignment's floor
_TOGETHER = 4  # query seeds scored against one vector of target seeds at a time
_QUEUE = 4096
# A query seed, and the lanes that pass the window test in a vector of target seeds.
_PASS = np.dtype([("query_place", np.int32), ("first_target", np.int32), ("lanes", np.int64)])


class Thresholds(NamedTuple):
    window_score: int
    band_score: int  # for a pair of USUAL_AREA


class _Scratch(NamedTuple):
    query_windows: NDArray[np.uint8]
    target_windows: NDArray[np.int8]
    queue: np.ndarray


class _Band(NamedTuple):
    """A gapped test under way: the best chain of ungapped runs near a seed."""

    rows: Pointer  # groups, from the next row on
    columns: Pointer
    rows_left: int
    sums: Vector
    source: Vector  # the best score that a chain may jump from
    best: Vector


class _Verdict(NamedTuple):
    """A band that scores `needed` sets this bit of the chosen pairs."""

    needed: float
    octet: int
    bit: int


def choose_pairs(
    queries: Proteins,
    query_seeds: Seeds,
    targets: Proteins,
    target_seeds: Seeds,
    limits: NDArray[np.int64],
    thresholds: Thresholds,
    chosen: NDArray[np.uint8],
) -> None:
    """Set bit t of row q of `chosen`, for pairs with t < limits[q] that pass on these seeds."""
    largest = np.diff(query_seeds.bounds).max()
    scratch = _Scratch(
        query_windows=np.zeros((largest + _TOGETHER) * WINDOW, np.uint8),
        target_windows=aligned_empty(WINDOW * VECTOR_BYTES, np.int8),
        queue=np.empty(_QUEUE + _TOGETHER, _PASS),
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
    scratch: _Scratch,
) -> None:
    query_flanks = address(queries.groups, -WINDOW // 2)
    target_flanks = address(targets.groups, -WINDOW // 2)
    query_windows = address(scratch.query_windows, 0)
    target_windows = address(scratch.target_windows, 0)
    queue, queued, places = scratch.queue, np.int64(0), address(target_seeds.places, 0)
    too_low = splat(load(target_windows, 0), _ZERO + thresholds.window_score - 1)

    for bucket in range(len(query_seeds.bounds) - 1):
        query_places = address(query_seeds.places, query_seeds.bounds[bucket])
        query_count = query_seeds.bounds[bucket + 1] - query_seeds.bounds[bucket]
        start, end = target_seeds.bounds[bucket], target_seeds.bounds[bucket + 1]
        if start == end:
            continue
        for seed in range(query_count):
            _prefetch_window(query_flanks, query_places[seed + 16])
            store(
                query_windows, seed * WINDOW, load_lanes(query_flanks, query_places[seed], WINDOW)
            )
        for at in range(query_count * WINDOW):
            # In units of half a table, which an x86 address can scale for free.
            query_windows[at] = min(query_windows[at], np.uint8(TABLE_BYTES)) * np.uint8(2)

        first_seed = 0
        for first_target in range(start, end, VECTOR_BYTES):
            lane_places = address(places, first_target)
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
                _prefetch_window(target_flanks, lane_places[lane])
            unused_lanes = max(0, 64 - (end - first_target))
            used = np.int64(~np.uint64(0) >> np.uint64(unused_lanes))

            for seed in range(first_seed, query_count, _TOGETHER):
                bests = _window_scores(address(query_windows, seed * WINDOW), target_windows)
                # Without a branch, because no predictor can tell which will pass.
                for member, best in enumerate(bests):
                    entry, lanes = queue[queued], greater_lanes(best, too_low) & used
                    entry["query_place"] = query_places[seed + member]
                    entry["first_target"], entry["lanes"] = first_target, lanes
                    queued += (lanes != 0) & (seed + member < query_count)
                if queued >= _QUEUE:
                    _test_bands(
                        queries, targets, places, queue[:queued], limits, thresholds, chosen
                    )
                    queued = np.int64(0)
    _test_bands(queries, targets, places, queue[:queued], limits, thresholds, chosen)


@inline
def _prefetch_window(flanks: Pointer, place: int) -> None:
    prefetch(flanks, place)
    prefetch(flanks, place + WINDOW - 1)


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
    target_places: Pointer,
    queue: np.ndarray,
    limits: NDArray[np.int64],
    thresholds: Thresholds,
    chosen: NDArray[np.uint8],
) -> None:
    query_owners, target_owners = address(queries.owners, 0), address(targets.owners, 0)
    limit_of, chosen_bits = address(limits, 0), address(chosen, 0)
    # A band waits on its own last result at every step, so two run at once in the time of one.
    nothing = address(queries.groups, 0)
    waiting, its_verdict = _band(nothing, nothing, 0), _Verdict(math.inf, 0, 0)
    done = 0
    while done < len(queue):
        entry = queue[done]
        query_place = np.uint32(entry["query_place"])
        target_place = np.uint32(target_places[entry["first_target"] + lowest_bit(entry["lanes"])])
        entry["lanes"] &= entry["lanes"] - 1
        done += entry["lanes"] == 0
        query, target = query_owners[query_place // PADDING], target_owners[target_place // PADDING]
        octet, bit = query * chosen.shape[1] + (target >> 3), 1 << (target & 7)
        if target >= limit_of[query] or chosen_bits[octet] & bit:
            continue
        down, row = protein_at(queries, query), query_place - queries.starts[query]
        across, column = protein_at(targets, target), target_place - targets.starts[target]
        if not comes_first(down, across):
            down, across, row, column = across, down, column, row
        area = min(down.length * across.length, MAX_AREA)
        needed = thresholds.band_score + SCORE_PER_LOG_AREA * math.log(area / USUAL_AREA)
        band, verdict = _band_round(down, across, row, column), _Verdict(needed, octet, bit)
        while band.rows_left > 0 and waiting.rows_left > 0:
            band, waiting = _advance(band), _advance(waiting)
        if band.rows_left > 0:
            band, verdict, waiting, its_verdict = waiting, its_verdict, band, verdict
        _settle(band, verdict, chosen_bits)
    while waiting.rows_left > 0:
        waiting = _advance(waiting)
    _settle(waiting, its_verdict, chosen_bits)


@inline
def _settle(band: _Band, verdict: _Verdict, chosen_bits: Pointer) -> None:
    if greatest(band.best) - _ZERO >= verdict.needed:
        chosen_bits[verdict.octet] |= verdict.bit


@inline
def _band(rows: Pointer, columns: Pointer, row_count: int) -> _Band:
    zero = splat(load_lanes(columns, 0, BAND), _ZERO)
    return _Band(rows, columns, row_count, zero, zero, zero)


@inline
def _band_round(down: Protein, across: Protein, seed_row: int, seed_column: int) -> _Band:
    diagonal = seed_column - seed_row
    # Rows are left out where the band is mostly off the other protein, well within its padding.
    first = max(seed_row - REACH, 0, -diagonal - BAND // 4)
    last = min(seed_row + REACH, down.length, across.length - diagonal + BAND // 4)
    columns = address(across.groups, first + diagonal - BAND // 2)
    return _band(address(down.groups, first), columns, last - first)


@inline
def _advance(band: _Band) -> _Band:
    """JUMP_ROWS rows, and then a change of diagonal, which costs alike however far it goes."""
    rows, columns, rows_left, sums, source, best = band
    tables, recent = address(GROUP_SCORES, 0), splat(sums, _ZERO)
    for pair in range(0, JUMP_ROWS, 2):
        for row in range(pair, pair + 2):
            table = TABLE_BYTES * np.int64(np.uint8(rows[row]))
            sums = add_saturated(sums, lookup(tables, table, load_lanes(columns, row, BAND)))
        recent = maximum(recent, sums)
    source = subtract_saturated(source, splat(sums, JUMP_DECAY))
    source = maximum(source, splat(sums, greatest(recent)))
    sums = maximum(sums, subtract_saturated(source, splat(sums, JUMP_COST)))
    rows, columns = address(rows, JUMP_ROWS), address(columns, JUMP_ROWS)
    return _Band(rows, columns, rows_left - JUMP_ROWS, sums, source, maximum(best, recent))
