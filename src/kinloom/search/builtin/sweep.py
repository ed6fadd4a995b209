"""The inner loop of Smith-Waterman: scores for a run of columns.

Rows are striped over the lanes (Farrar, 2007): row r is in lane r // depth of vector r % depth.
A vertical gap that leaves its lane is not chased down the column. One running maximum gives the
carry, the best gap score at the row above each lane, which is stored after the column and applied
when the column is read.

A sweep goes from one edge to the next. An edge holds a column's scores and then, for each row,
the best score that enters the next column in a horizontal gap, all in 32 bits. In between, scores
take 8, 16 or 32 bits, whichever suffice, and count from the least value of their type, so that
saturation is the local alignment's floor.
"""

from typing import NamedTuple

import numpy as np

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import (
    TABLE_BYTES,
    VECTOR_BYTES,
    Pointer,
    Vector,
    add_saturated,
    add_wrapping,
    address,
    bitwise_or,
    convert,
    greater_lanes,
    load_lanes,
    lookup,
    lowest_bit,
    max_lane,
    maximum,
    maximum_before,
    min_value,
    reinterpret,
    shift_in,
    splat,
    store,
    subtract_saturated,
    transpose,
)
from kinloom.search.builtin.blosum import GAP_OPEN, LETTERS, SCORES

LANES = VECTOR_BYTES  # for every type of score, so that all share one striping
GROUP = 16  # columns that share a peak: the best score among them in each lane
# Masks for a column's place in the tile: keep them all, or only the last two groups.
KEEP_ALL, KEEP_RECENT = np.int64(-1), np.int64(2 * GROUP - 1)
PROFILE_ROWS = LETTERS + 1

_PADDING_CODE = LETTERS  # the code of the rows that fill the last lanes
_PADDING_SCORE = -64
_MAX_SCORE = 1 << 30
_PROFILE_SCORES = np.full((LETTERS, 2 * TABLE_BYTES), _PADDING_SCORE, np.int8)
_PROFILE_SCORES[:, :LETTERS] = SCORES
_ALL_BITS = np.full(TABLE_BYTES, -1, np.int8)


class Sweep(NamedTuple):
    profile: Pointer
    depth: int  # vectors in a column; each is called a level
    columns: Pointer  # codes
    width: int
    left_edge: Pointer
    right_edge: Pointer
    peaks: Pointer  # receives, for each group of columns, the best score in each lane
    tile: Pointer  # receives the left edge's column and then the others, each with its carry
    keep: np.int64
    gaps: Pointer  # scratch


class Cell(NamedTuple):
    score: int
    row: int
    column: int


class _Column(NamedTuple):
    letter_scores: Pointer
    before: Pointer
    after: Pointer
    gaps: Pointer


class _State(NamedTuple):
    """What one level of a column hands to the next."""

    diagonal: Vector
    carry: Vector  # of the column before
    vertical: Vector
    last: Vector  # the level's scores, without this column's carry
    peak: Vector


@kernel
def build_profile(rows: Pointer, count: int, profile: Pointer) -> int:
    """Each letter's scores against the striped rows. Returns the depth.

    Reads, and ignores, up to LANES + TABLE_BYTES places past the rows. Past its PROFILE_ROWS,
    `profile` needs room for TABLE_BYTES vectors.
    """
    depth = (count + LANES - 1) // LANES
    size = depth * LANES
    starts, codes = reinterpret(profile, np.int32), address(profile, LETTERS * size)
    for lane in range(LANES):
        starts[lane] = lane * depth
    for level in range(0, depth, TABLE_BYTES):
        transpose(address(rows, level), starts, address(codes, level * LANES))
    lane, level = LANES - 1, depth - 1
    for _ in range(count, size):
        codes[level * LANES + lane] = _PADDING_CODE
        lane, level = row_above((lane, level), depth)

    tables = address(_PROFILE_SCORES, 0)
    for at in range(0, size, LANES):
        # Each code indexes one half of a letter's scores, and is negative for the other.
        high = _minus(_lanes(codes, at), TABLE_BYTES)
        low = bitwise_or(_lanes(codes, at), lookup(address(_ALL_BITS, 0), 0, high))
        for letter in range(LETTERS):
            from_low = lookup(tables, 2 * letter * TABLE_BYTES, low)
            from_high = lookup(tables, (2 * letter + 1) * TABLE_BYTES, high)
            store(profile, letter * size + at, bitwise_or(from_low, from_high))
    return depth


@kernel
def sweep(job: Sweep, best: Cell) -> tuple[int, Cell]:
    """Returns the bytes that a score took, and the best cell if that scores more than `best`.

    Of equal cells it is the first by column, then by row. Its column counts from the left edge.
    """
    fits, found = _sweep_in(job.tile, job, best)
    if fits:
        return 1, found
    fits, found = _sweep_in(reinterpret(job.tile, np.int16), job, best)
    if fits:
        return 2, found
    return 4, _sweep_in(reinterpret(job.tile, np.int32), job, best)[1]


@inline
def score_at(
    tile: Pointer, score_bytes: int, depth: int, column: int, lane: int, level: int
) -> int:
    """A cell's score, after a sweep with KEEP_ALL. Column -1 is the left edge."""
    start = (column + 1) * (depth + 1) * LANES + lane
    cell, carry = start + level * LANES, start + depth * LANES
    if score_bytes == 1:
        return max(tile[cell], tile[carry] - level - 1) + (1 << 7)
    if score_bytes == 2:
        shorts = reinterpret(tile, np.int16)
        return max(shorts[cell], shorts[carry] - level - 1) + (1 << 15)
    longs = reinterpret(tile, np.int32)
    return max(longs[cell], longs[carry] - level - 1) + (1 << 31)


@inline
def row_above(row: tuple[int, int], depth: int) -> tuple[int, int]:
    """The row above this one, both as lane and level."""
    lane, level = row
    return (lane, level - 1) if level else (lane - 1, depth - 1)


@inline
def _lanes(pointer: Pointer, at: int) -> Vector:
    return load_lanes(pointer, at, LANES)


@inline
def _store_edge(edge: Pointer, at: int, scores: Vector) -> None:
    wide = convert(scores, _lanes(edge, 0))
    store(edge, at, add_wrapping(wide, splat(wide, -min_value(scores))))


@inline
def _sweep_in(tile: Pointer, job: Sweep, best: Cell) -> tuple[bool, Cell]:
    """`sweep` in the type that `tile` points to; False if that is too narrow."""
    gaps, size = reinterpret(job.gaps, tile), job.depth * LANES
    floor = min_value(_lanes(tile, 0))
    zero = splat(_lanes(tile, 0), floor)
    ceiling = min(-2 * floor - 2, _MAX_SCORE)

    for at in range(0, size, LANES):
        scores, gap_scores = _lanes(job.left_edge, at), _lanes(job.left_edge, size + at)
        if greater_lanes(scores, splat(scores, ceiling)):
            return False, best
        store(tile, at, add_wrapping(convert(scores, zero), zero))
        store(gaps, at, add_wrapping(convert(gap_scores, zero), zero))
    store(tile, size, zero)

    after, carry, last = tile, zero, _lanes(tile, size - LANES)
    best_score, best_group = best.score, -1
    for group in range(0, job.width, GROUP):
        peak = zero
        for column in range(group, min(group + GROUP, job.width)):
            before, after = after, address(tile, ((column + 1) & job.keep) * (size + LANES))
            memory = _Column(address(job.profile, job.columns[column] * size), before, after, gaps)
            state = _State(maximum(shift_in(last, zero), carry), carry, zero, last, peak)
            if job.depth & 1:
                state = _level(memory, 0, state, False)
            for at in range((job.depth & 1) * LANES, size, 2 * LANES):
                state = _level(memory, at, state, True)
                state = _level(memory, at + LANES, state, False)
            last, peak = state.last, state.peak
            carry = maximum_before(state.vertical, job.depth)
            store(after, size, carry)
        _store_edge(job.peaks, group // GROUP * LANES, peak)
        score = max_lane(peak) - floor
        if score > ceiling:
            return False, best
        if score > best_score:
            best_score, best_group = score, group
        elif best_group >= 0:
            best, best_group = _first_cell(tile, job, best_group, best_score), -1
    if best_group >= 0:
        best = _first_cell(tile, job, best_group, best_score)

    for at in range(0, size, LANES):
        carry = _minus(carry, 1)
        _store_edge(job.right_edge, at, maximum(_lanes(after, at), carry))
        _store_edge(job.right_edge, size + at, _lanes(gaps, at))
    return True, best


@inline
def _minus(scores: Vector, cost: int) -> Vector:
    return subtract_saturated(scores, splat(scores, cost))


@inline
def _level(column: _Column, at: int, state: _State, first_of_two: bool) -> _State:
    """One vector of cells.

    Each level waits for the vertical gap of the one above, so two levels share one subtraction in
    that chain: `vertical` is a gap's score at the row above on entering the first, and at its own
    row on entering the second.
    """
    diagonal, carry, vertical, _, peak = state
    horizontal = _lanes(column.gaps, at)
    match = add_saturated(diagonal, convert(_lanes(column.letter_scores, at), diagonal))
    cell = maximum(match, horizontal)
    carry = _minus(carry, 1)
    diagonal = maximum(_lanes(column.before, at), carry)
    # No horizontal gap follows a vertical one: the other order scores the same.
    if first_of_two:
        last, opened = maximum(cell, _minus(vertical, 1)), _minus(cell, GAP_OPEN + 1)
        horizontal, vertical = maximum(_minus(horizontal, 1), opened), _minus(vertical, 2)
    else:
        last, opened = maximum(cell, vertical), _minus(cell, GAP_OPEN)
        horizontal = _minus(maximum(horizontal, opened), 1)
    store(column.after, at, last)
    store(column.gaps, at, horizontal)
    return _State(diagonal, carry, maximum(vertical, opened), last, maximum(peak, cell))


@inline
def _first_cell(tile: Pointer, job: Sweep, column: int, score: int) -> Cell:
    """The first cell with a group's peak score. It ends in a match, so the carry is ignored."""
    just_below = splat(_lanes(tile, 0), score - 1 + min_value(_lanes(tile, 0)))
    row = rows = job.depth * LANES
    while row == rows:
        scores = address(tile, ((column + 1) & job.keep) * (rows + LANES))
        for level in range(job.depth):
            lanes = greater_lanes(_lanes(scores, level * LANES), just_below)
            if lanes:
                row = min(row, lowest_bit(lanes) * job.depth + level)
        column += 1
    return Cell(score, row, column - 1)
