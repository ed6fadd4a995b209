"""Choosing the pairs that are worth an exact alignment.

A pair is chosen if any seed that its proteins share passes two tests: an ungapped score in the
window around the seed, and a rough gapped score in a band around that. Each test depends only on
the two proteins and is symmetric in them, so the order of the seeds changes nothing.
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
    load_lanes,
    lookup,
    lowest_bit,
    max_lane,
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
    protein_at,
    sorts_first,
)
from kinloom.search.builtin.seeds import Seeds

WINDOW = 64  # residues of the ungapped test

BAND = 64  # diagonals of the gapped test
REACH = 160  # its rows on either side of the seed
# The gapped test chains ungapped runs. Every JUMP_ROWS rows a chain may jump to any diagonal, for
# JUMP_COST plus JUMP_DECAY for each JUMP_ROWS rows that it skips.
JUMP_ROWS, JUMP_COST, JUMP_DECAY = 8, 16, 4
# Longer proteins need higher scores to be significant, and cost more to align in vain.
USUAL_AREA, MAX_AREA, SCORE_PER_LOG_AREA = 300**2, 3000**2, 5

_ZERO = -128  # bytes hold scores of 0 to 255, and saturation is the local alignment's floor
_SEEDS_AT_ONCE = 4  # query seeds scored against one vector of target seeds at a time
_QUEUE_SIZE = 4096  # window hits that wait for the gapped test
_PREFETCH_SEEDS = 16
_MASK_BITS = 64  # in a mask of lanes
# Query windows hold offsets into GROUP_SCORES in this unit, the largest that x86 addresses scale.
_UNIT = TABLE_BYTES // 2
# A query seed, and the lanes that pass the window test in a vector of target seeds.
_WINDOW_HIT = np.dtype([("query_place", np.int32), ("first_target", np.int32), ("lanes", np.int64)])


class Thresholds(NamedTuple):
    window_score: int
    band_score: int  # for a pair of USUAL_AREA


class Pairs(NamedTuple):
    """Each query q with the targets t < limits[q]. Bit t of row q of `chosen` marks a pair."""

    queries: Proteins
    targets: Proteins
    limits: NDArray[np.int64]
    thresholds: Thresholds
    chosen: NDArray[np.uint8]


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


class _Candidate(NamedTuple):
    """A pair under test: the score that its band needs, and its byte and bit in `chosen`."""

    min_score: float
    byte: int
    bit: int


def choose_pairs(pairs: Pairs, query_seeds: Seeds, target_seeds: Seeds) -> None:
    """Mark as chosen the pairs that pass on these seeds."""
    largest = np.diff(query_seeds.bounds).max()
    scratch = _Scratch(
        query_windows=np.zeros((largest + _SEEDS_AT_ONCE) * WINDOW, np.uint8),
        target_windows=aligned_empty(WINDOW * VECTOR_BYTES, np.int8),
        queue=np.empty(_QUEUE_SIZE + _SEEDS_AT_ONCE, _WINDOW_HIT),
    )
    _match_seeds(pairs, query_seeds, target_seeds, scratch)


@kernel
def _match_seeds(pairs: Pairs, query_seeds: Seeds, target_seeds: Seeds, scratch: _Scratch) -> None:
    """Run the ungapped test on each query seed and target seed that share a bucket."""
    queries, targets, limits, thresholds, _ = pairs
    query_flanks = address(queries.groups, -WINDOW // 2)
    target_flanks = address(targets.groups, -WINDOW // 2)
    query_windows = address(scratch.query_windows, 0)
    target_windows = address(scratch.target_windows, 0)
    queue, queued, places = scratch.queue, np.int64(0), address(target_seeds.places, 0)
    too_low = splat(
        load_lanes(target_windows, 0, VECTOR_BYTES), _ZERO + thresholds.window_score - 1
    )

    for bucket in range(len(query_seeds.bounds) - 1):
        query_places = address(query_seeds.places, query_seeds.bounds[bucket])
        query_count = query_seeds.bounds[bucket + 1] - query_seeds.bounds[bucket]
        start, end = target_seeds.bounds[bucket], target_seeds.bounds[bucket + 1]
        if start == end:
            continue
        for seed in range(query_count):
            _prefetch_window(query_flanks, query_places[seed + _PREFETCH_SEEDS])
            store(
                query_windows, seed * WINDOW, load_lanes(query_flanks, query_places[seed], WINDOW)
            )
        for at in range(query_count * WINDOW):
            # Two units to a table. MASKED gets the table after the last group's, which is zeros.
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
            unused_lanes = max(0, _MASK_BITS - (end - first_target))
            used = np.int64(~np.uint64(0) >> np.uint64(unused_lanes))

            for seed in range(first_seed, query_count, _SEEDS_AT_ONCE):
                bests = _window_scores(address(query_windows, seed * WINDOW), target_windows)
                # Queue without branching, as which windows pass is unpredictable.
                for member, best in enumerate(bests):
                    entry, lanes = queue[queued], greater_lanes(best, too_low) & used
                    entry["query_place"] = query_places[seed + member]
                    entry["first_target"], entry["lanes"] = first_target, lanes
                    queued += (lanes != 0) & (seed + member < query_count)
                if queued >= _QUEUE_SIZE:
                    _test_bands(pairs, places, queue[:queued])
                    queued = np.int64(0)
    _test_bands(pairs, places, queue[:queued])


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
    best0 = best1 = best2 = best3 = splat(load_lanes(target_windows, 0, VECTOR_BYTES), _ZERO)
    sum0 = sum1 = sum2 = sum3 = best0
    for pair in range(0, WINDOW, 2):
        for row in range(pair, pair + 2):
            letters = load_lanes(target_windows, row * VECTOR_BYTES, VECTOR_BYTES)
            sum0 = add_saturated(sum0, lookup(tables, _UNIT * query_windows[row], letters))
            sum1 = add_saturated(sum1, lookup(tables, _UNIT * query_windows[row + WINDOW], letters))
            sum2 = add_saturated(
                sum2, lookup(tables, _UNIT * query_windows[row + 2 * WINDOW], letters)
            )
            sum3 = add_saturated(
                sum3, lookup(tables, _UNIT * query_windows[row + 3 * WINDOW], letters)
            )
        best0, best1 = maximum(best0, sum0), maximum(best1, sum1)
        best2, best3 = maximum(best2, sum2), maximum(best3, sum3)
    return best0, best1, best2, best3


@kernel
def _test_bands(pairs: Pairs, target_places: Pointer, queue: np.ndarray) -> None:
    """Run the gapped test on the queued window hits, skipping pairs that are already chosen."""
    queries, targets, limits, thresholds, chosen = pairs
    query_owners, target_owners = address(queries.owners, 0), address(targets.owners, 0)
    limit_of, chosen_bits = address(limits, 0), address(chosen, 0)
    # Each step of a band depends on the last, so two interleaved bands take the time of one.
    placeholder = address(queries.groups, 0)
    waiting, waiting_pair = _band(placeholder, placeholder, 0), _Candidate(math.inf, 0, 0)
    done = 0
    while done < len(queue):
        entry = queue[done]
        query_place = np.uint32(entry["query_place"])
        target_place = np.uint32(target_places[entry["first_target"] + lowest_bit(entry["lanes"])])
        entry["lanes"] &= entry["lanes"] - 1
        done += entry["lanes"] == 0
        query, target = query_owners[query_place // PADDING], target_owners[target_place // PADDING]
        byte, bit = query * chosen.shape[1] + (target >> 3), 1 << (target & 7)
        if target >= limit_of[query] or chosen_bits[byte] & bit:
            continue
        down, row = protein_at(queries, query), query_place - queries.starts[query]
        across, column = protein_at(targets, target), target_place - targets.starts[target]
        if not sorts_first(down, across):
            down, across, row, column = across, down, column, row
        area = min(down.length * across.length, MAX_AREA)
        min_score = thresholds.band_score + SCORE_PER_LOG_AREA * math.log(area / USUAL_AREA)
        band, pair = _band_around(down, across, row, column), _Candidate(min_score, byte, bit)
        while band.rows_left > 0 and waiting.rows_left > 0:
            band, waiting = _advance(band), _advance(waiting)
        if band.rows_left > 0:
            band, pair, waiting, waiting_pair = waiting, waiting_pair, band, pair
        _choose_if_passed(band, pair, chosen_bits)
    while waiting.rows_left > 0:
        waiting = _advance(waiting)
    _choose_if_passed(waiting, waiting_pair, chosen_bits)


@inline
def _choose_if_passed(band: _Band, pair: _Candidate, chosen_bits: Pointer) -> None:
    if max_lane(band.best) - _ZERO >= pair.min_score:
        chosen_bits[pair.byte] |= pair.bit


@inline
def _band(rows: Pointer, columns: Pointer, row_count: int) -> _Band:
    zero = splat(load_lanes(columns, 0, BAND), _ZERO)
    return _Band(rows, columns, row_count, zero, zero, zero)


@inline
def _band_around(down: Protein, across: Protein, seed_row: int, seed_column: int) -> _Band:
    diagonal = seed_column - seed_row
    # Skip rows where the band is mostly outside the other protein, so it stays within PADDING.
    first = max(seed_row - REACH, 0, -diagonal - BAND // 4)
    last = min(seed_row + REACH, down.length, across.length - diagonal + BAND // 4)
    columns = address(across.groups, first + diagonal - BAND // 2)
    return _band(address(down.groups, first), columns, last - first)


@inline
def _advance(band: _Band) -> _Band:
    """Extend a band by JUMP_ROWS rows, and then allow a jump to any diagonal at one cost."""
    rows, columns, rows_left, sums, source, best = band
    tables, recent = address(GROUP_SCORES, 0), splat(sums, _ZERO)
    for pair in range(0, JUMP_ROWS, 2):
        for row in range(pair, pair + 2):
            table = TABLE_BYTES * np.int64(np.uint8(rows[row]))
            sums = add_saturated(sums, lookup(tables, table, load_lanes(columns, row, BAND)))
        recent = maximum(recent, sums)
    source = subtract_saturated(source, splat(sums, JUMP_DECAY))
    source = maximum(source, splat(sums, max_lane(recent)))
    sums = maximum(sums, subtract_saturated(source, splat(sums, JUMP_COST)))
    rows, columns = address(rows, JUMP_ROWS), address(columns, JUMP_ROWS)
    return _Band(rows, columns, rows_left - JUMP_ROWS, sums, source, maximum(best, recent))
