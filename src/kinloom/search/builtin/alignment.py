"""Exact Smith-Waterman with traceback.

The longer protein runs down the rows, striped over the lanes (Farrar, 2007): row r is in lane
r // depth of vector r % depth. A vertical gap that leaves its lane is not chased down the column.
One running maximum gives the gap score that enters each lane, the carry, which is stored after
the column and applied when the column is read. Scores are tried in 8, 16 and 32 bits, counted from
the lane's least value.

The traceback reads the scores themselves. A matrix too large to keep is cut into tiles of
columns, which are computed again from checkpoints. It starts at the first best cell by column
and then row, and prefers a match, then a vertical gap, then a horizontal one, each gap as short
as possible; so neither the vector width nor the tiles affect the path.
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
    add_saturated,
    address,
    bitwise_or,
    greater_lanes,
    lane_count,
    lane_floor,
    load,
    load_like,
    lookup,
    lowest_bit,
    maximum,
    reinterpret,
    running_maximum,
    shift_in,
    splat,
    store,
    subtract_saturated,
    widen,
)
from kinloom.search.builtin.blosum import GAP_OPEN, LETTERS, SCORES

GAP = -1  # in a path, in place of a row or column
SKIPPED = LETTERS  # the code of rows that no alignment may use
TILE_BYTES = 4 << 20

_OVERFLOW = -1
_PROFILE_SCORES = np.full((LETTERS, 2 * TABLE_BYTES), -64, np.int8)
_PROFILE_SCORES[:, :LETTERS] = SCORES
_HALVES = np.where(np.arange(2 * TABLE_BYTES) // TABLE_BYTES == [[0], [1]], 0, -128)
# A code as an index into the first half of a row of scores, and into the second.
_HALF_INDICES = (_HALVES + np.arange(2 * TABLE_BYTES) % TABLE_BYTES).astype(np.int8)


class Workspace(NamedTuple):
    """Memory for aligning. All but `path` is bytes, read as the scores' type of the moment."""

    profile: NDArray[np.int8]
    tile: NDArray[np.int8]
    checkpoints: NDArray[np.int8]
    gaps: NDArray[np.int8]  # for each row, the best score that ends in a horizontal gap
    peaks: NDArray[np.int8]  # for each column, the best score in each lane
    path: NDArray[np.int32]  # row and column of each step, from the alignment's end to its start


def _aligned_bytes(size: int) -> NDArray[np.int8]:
    memory = np.empty(size + 64, np.int8)
    return memory[-memory.ctypes.data % 64 :][:size]


def workspace(most_rows: int, most_columns: int) -> Workspace:
    """Pages that an alignment does not touch cost nothing."""
    column_bytes = 4 * most_rows + 2 * VECTOR_BYTES
    side = math.isqrt(2 * most_columns) + 3
    return Workspace(
        profile=_aligned_bytes((LETTERS + 2) * (most_rows + 2 * VECTOR_BYTES)),
        tile=_aligned_bytes(TILE_BYTES + side * column_bytes),
        checkpoints=_aligned_bytes(2 * side * column_bytes),
        gaps=_aligned_bytes(column_bytes),
        peaks=_aligned_bytes((most_columns + 1) * VECTOR_BYTES),
        path=np.empty((most_rows + most_columns, 2), np.int32),
    )


class Rectangle(NamedTuple):
    rows: Pointer  # codes
    row_count: int
    columns: Pointer
    column_count: int


@inline
def align(area: Rectangle, least_score: int, space: Workspace) -> tuple[int, int, int]:
    """The best local score, the steps in `space.path`, and the bytes that a score needed.

    A score under `least_score` has no steps.
    """
    tile = address(space.tile, 0)
    score, steps = _align_in(tile, area, least_score, space)
    if score != _OVERFLOW:
        return score, steps, 1
    score, steps = _align_in(reinterpret(tile, np.int16), area, least_score, space)
    if score != _OVERFLOW:
        return score, steps, 2
    score, steps = _align_in(reinterpret(tile, np.int32), area, least_score, space)
    return score, steps, 4


@inline
def score_bound(
    area: Rectangle,
    rows: tuple[int, int],
    columns: tuple[int, int],
    lane_bytes: int,
    space: Workspace,
) -> int:
    """No alignment within these ranges of the area that was last aligned scores more."""
    peaks = address(space.peaks, 0)
    if lane_bytes == 1:
        return _highest_peak(peaks, area.row_count, rows, columns)
    if lane_bytes == 2:
        return _highest_peak(reinterpret(peaks, np.int16), area.row_count, rows, columns)
    return _highest_peak(reinterpret(peaks, np.int32), area.row_count, rows, columns)


@inline
def _highest_peak(
    peaks: Pointer, row_count: int, rows: tuple[int, int], columns: tuple[int, int]
) -> int:
    """Leaves the lanes' peaks in the place before the first column's."""
    peak = load(peaks, 0)
    lanes, floor = lane_count(peak), lane_floor(peak)
    peak = splat(peak, floor)
    for column in range(columns[0], columns[1]):
        peak = maximum(peak, load(peaks, (column + 1) * lanes))
    store(peaks, 0, peak)
    depth, highest = (row_count + lanes - 1) // lanes, floor
    for lane in range(rows[0] // depth, (rows[1] - 1) // depth + 1):
        highest = max(highest, peaks[lane])
    return highest - floor


@kernel
def _build_profile(area: Rectangle, lanes: int, depth: int, profile: Pointer) -> int:
    """Each letter's scores against the striped rows. Returns the distance between letters."""
    size = (depth * lanes + VECTOR_BYTES - 1) // VECTOR_BYTES * VECTOR_BYTES
    low, high = address(profile, LETTERS * size), address(profile, (LETTERS + 1) * size)
    for lane in range(lanes):
        for level in range(depth):
            row = lane * depth + level
            code = area.rows[row] if row < area.row_count else np.uint8(SKIPPED)
            low[level * lanes + lane] = _HALF_INDICES[0, code]
            high[level * lanes + lane] = _HALF_INDICES[1, code]
    tables = address(_PROFILE_SCORES, 0)
    for letter in range(LETTERS):
        for at in range(0, size, VECTOR_BYTES):
            from_low = lookup(tables, 2 * letter * TABLE_BYTES, load(low, at))
            from_high = lookup(tables, (2 * letter + 1) * TABLE_BYTES, load(high, at))
            store(profile, letter * size + at, bitwise_or(from_low, from_high))
    return size


@inline
def _fill(
    tile: Pointer,
    gaps: Pointer,
    peaks: Pointer,
    profile: Pointer,
    letter_size: int,
    depth: int,
    columns: Pointer,
    count: int,
) -> bool:
    """Compute `count` columns after the tile's first. False if a score may have overflowed."""
    model = load(tile, 0)
    lanes, zero = lane_count(model), splat(model, lane_floor(model))
    one, opening = splat(model, 1), splat(model, GAP_OPEN + 1)
    nearly_full = splat(model, -lane_floor(model) - 2)
    size = depth * lanes
    # In two halves, because a lane's range is twice the greatest value that it holds.
    lane_loss = min(depth - 1, -2 * lane_floor(model) - 2)
    first_half, second_half = splat(model, lane_loss // 2), splat(model, (lane_loss + 1) // 2)
    carry, last = load(tile, size), load(tile, size - lanes)
    for column in range(count):
        before = address(tile, column * (size + lanes))
        after = address(before, size + lanes)
        scores = address(profile, columns[column] * letter_size)
        carried = subtract_saturated(subtract_saturated(carry, first_half), second_half)
        diagonal = shift_in(maximum(last, carried), zero)
        vertical = peak = zero
        for at in range(0, size, lanes):
            horizontal = load(gaps, at)
            match = add_saturated(diagonal, widen(load_like(scores, at, model), model))
            diagonal = maximum(load(before, at), carry)
            carry = subtract_saturated(carry, one)
            cell = maximum(match, horizontal)
            peak = maximum(peak, cell)
            last = maximum(cell, vertical)
            store(after, at, last)
            # A horizontal gap after a vertical one is left out: the other order scores the same.
            opened = subtract_saturated(cell, opening)
            store(gaps, at, maximum(subtract_saturated(horizontal, one), opened))
            vertical = maximum(subtract_saturated(vertical, one), opened)
        carry = running_maximum(shift_in(vertical, zero), depth)
        store(after, size, carry)
        store(peaks, column * lanes, peak)
        if greater_lanes(peak, nearly_full):
            return False
    return True


@inline
def _copy(source: Pointer, target: Pointer, count: int) -> None:
    for at in range(0, count, lane_count(load(source, 0))):
        store(target, at, load(source, at))


@inline
def _cell(column: Pointer, lanes: int, depth: int, lane: int, level: int) -> int:
    """A stored score, still counted from the lane's least value."""
    return max(column[level * lanes + lane], column[depth * lanes + lane] - level)


@kernel
def _align_in(
    tile: Pointer, area: Rectangle, least_score: int, space: Workspace
) -> tuple[int, int]:
    """`align`, with scores of the type that `tile` points to."""
    model = load(tile, 0)
    lanes, floor = lane_count(model), lane_floor(model)
    zero = splat(model, floor)
    gaps = reinterpret(address(space.gaps, 0), tile)
    peaks = reinterpret(address(space.peaks, VECTOR_BYTES), tile)
    checkpoints = reinterpret(address(space.checkpoints, 0), tile)
    profile, path = address(space.profile, 0), address(space.path, 0)
    depth = (area.row_count + lanes - 1) // lanes
    letter_size = _build_profile(area, lanes, depth, profile)
    stride = (depth + 1) * lanes
    width = max(TILE_BYTES // ((depth + 1) * VECTOR_BYTES), int(math.sqrt(2 * area.column_count)))

    for at in range(0, stride, lanes):
        store(tile, at, zero)
        store(gaps, at, zero)
    start = 0
    for start in range(0, area.column_count, width):
        if start:
            _copy(address(tile, width * stride), tile, stride)
        checkpoint = address(checkpoints, start // width * 2 * stride)
        _copy(tile, checkpoint, stride)
        _copy(gaps, address(checkpoint, stride), stride)
        columns, count = address(area.columns, start), min(width, area.column_count - start)
        tile_peaks = address(peaks, start * lanes)
        if not _fill(tile, gaps, tile_peaks, profile, letter_size, depth, columns, count):
            return _OVERFLOW, 0

    whole = (0, area.row_count), (0, area.column_count)
    best = floor + _highest_peak(address(peaks, -lanes), area.row_count, *whole)
    if best - floor < max(least_score, 1):
        return best - floor, 0
    column, below_best = 0, splat(model, best - 1)
    while not greater_lanes(load(peaks, column * lanes), below_best):
        column += 1
    lane, level = lowest_bit(greater_lanes(load(peaks, column * lanes), below_best)), -1

    steps, score, in_gap = 0, best, False
    while score > floor:
        if column < start:
            start = column // width * width
            checkpoint = address(checkpoints, start // width * 2 * stride)
            _copy(checkpoint, tile, stride)
            _copy(address(checkpoint, stride), gaps, stride)
            columns, count = address(area.columns, start), column - start + 1
            tile_peaks = address(peaks, start * lanes)
            _fill(tile, gaps, tile_peaks, profile, letter_size, depth, columns, count)
        before = address(tile, (column - start) * stride)
        here = address(before, stride)
        if level < 0:
            level = 0
            while here[level * lanes + lane] != best:
                level += 1
        row = lane * depth + level
        if in_gap:
            # `score` is what the cell to the left must hold if the gap opens there.
            path[2 * steps], path[2 * steps + 1] = GAP, column
            steps, column = steps + 1, column - 1
            in_gap = _cell(before, lanes, depth, lane, level) != score
            score += in_gap
            continue
        lane_above, level_above = (lane, level - 1) if level else (lane - 1, depth - 1)
        diagonal = _cell(before, lanes, depth, lane_above, level_above) if row else floor
        if diagonal + SCORES[area.rows[row], area.columns[column]] == score:
            path[2 * steps], path[2 * steps + 1] = row, column
            steps, column, score = steps + 1, column - 1, diagonal
            lane, level = lane_above, level_above
            continue
        length = _vertical_gap(here, lanes, depth, row, score)
        for skipped in range(row, row - length, -1):
            path[2 * steps], path[2 * steps + 1] = skipped, GAP
            steps += 1
        lane, level = divmod(row - length, depth)
        score += GAP_OPEN + max(length, 1)
        in_gap = length == 0
    return best - floor, steps


@inline
def _vertical_gap(column: Pointer, lanes: int, depth: int, row: int, score: int) -> int:
    """The length of the shortest vertical gap that gives a cell its score, or 0."""
    for length in range(1, row + 1):
        lane, level = divmod(row - length, depth)
        above = _cell(column, lanes, depth, lane, level)
        if above == score + GAP_OPEN + length:
            return length
        if above < score + length:
            break
    return 0
