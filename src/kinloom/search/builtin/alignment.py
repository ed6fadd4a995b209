"""Exact Smith-Waterman with traceback, in memory far smaller than the matrix.

A small matrix is kept whole. A large one is swept in tiles of columns, keeping only the edges
between them. The traceback then computes again, from a tile's left edge, a window of the rows
above the path's cell. Scores in a window may be too low, but once the path's own cell has the
score that it had before, the window holds a best path to it; until then the window is doubled.

The traceback prefers a match, then a vertical gap, then a horizontal one, each gap as short as
possible. Tiles and windows follow from the lengths, so the vector width never affects the path.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinloom.kernels.jit import inline
from kinloom.kernels.vectors import (
    TABLE_BYTES,
    Pointer,
    address,
    aligned_empty,
    greater_lanes,
    load_lanes,
    maximum,
    splat,
    store,
)
from kinloom.search.builtin.blosum import GAP_OPEN, SCORES
from kinloom.search.builtin.sweep import (
    GROUP,
    KEEP_ALL,
    KEEP_RECENT,
    LANES,
    PROFILE_ROWS,
    Cell,
    Sweep,
    build_profile,
    row_above,
    score_at,
    sweep,
)

GAP = -1  # in a path, in place of a row or column
MAX_CELLS_KEPT = 400_000
MIN_TILE_COLUMNS = 128
EXTRA_WINDOW_ROWS = 32
_MAX_SCORE_BYTES = 4
_UNBEATABLE_SCORE = 1 << 31  # so that a sweep does not look for its best cell


class Workspace(NamedTuple):
    """Scratch memory for `align`. `sweep.Sweep` describes most of it."""

    profile: NDArray[np.int8]
    tile: NDArray[np.int8]
    gaps: NDArray[np.int8]
    edges: NDArray[np.int32]
    peaks: NDArray[np.int32]
    window_edges: NDArray[np.int32]
    window_peaks: NDArray[np.int32]
    path: NDArray[np.int32]  # row and column of each step, from the alignment's end to its start


class Rectangle(NamedTuple):
    """A part of the alignment matrix: a stretch of one protein against one of the other."""

    rows: Pointer  # codes
    row_count: int
    columns: Pointer
    column_count: int


def workspace(max_rows: int, max_columns: int) -> Workspace:
    """Sized for the worst case. Pages that no alignment touches cost nothing."""
    column = max_rows + 2 * LANES
    width = max(MIN_TILE_COLUMNS, math.isqrt(2 * max_columns)) + 1
    whole = MAX_CELLS_KEPT + 2 * LANES * max_columns + column
    peaks = (max_columns // GROUP + 1) * LANES
    return Workspace(
        profile=aligned_empty(PROFILE_ROWS * column + TABLE_BYTES * LANES, np.int8),
        tile=aligned_empty(_MAX_SCORE_BYTES * max(whole, width * column), np.int8),
        gaps=aligned_empty(_MAX_SCORE_BYTES * column, np.int8),
        edges=aligned_empty((math.isqrt(max_columns) + 3) * 2 * column, np.int32),
        peaks=aligned_empty(peaks, np.int32),
        window_edges=aligned_empty(4 * column, np.int32),
        window_peaks=aligned_empty(peaks, np.int32),
        path=np.empty((max_rows + max_columns, 2), np.int32),
    )


@inline
def tile_width(row_count: int, column_count: int) -> int:
    """The columns in a tile, or 0 for a matrix that is kept whole."""
    if row_count * column_count <= MAX_CELLS_KEPT:
        return 0
    return max(MIN_TILE_COLUMNS, int(math.sqrt(2 * column_count)) // GROUP * GROUP)


@inline
def align(area: Rectangle, width: int, min_score: int, space: Workspace) -> tuple[int, int]:
    """The best local score and the steps in `space.path`; no steps if it is under `min_score`.

    `width` is the `tile_width` of the area, or of a larger one with the same first cell.
    """
    whole, width = width == 0, width or area.column_count
    depth = build_profile(area.rows, area.row_count, address(space.profile, 0))
    edge = address(space.edges, 0)
    for at in range(2 * depth * LANES):
        edge[at] = 0

    best, score_bytes = Cell(max(min_score, 1) - 1, -1, -1), 1
    for start in range(0, area.column_count, width):
        job = Sweep(
            profile=address(space.profile, 0),
            depth=depth,
            columns=address(area.columns, start),
            width=min(width, area.column_count - start),
            left_edge=edge,
            right_edge=address(edge, 2 * depth * LANES),
            peaks=address(space.peaks, start // GROUP * LANES),
            tile=address(space.tile, 0),
            keep=KEEP_ALL if whole else KEEP_RECENT,
            gaps=address(space.gaps, 0),
        )
        score_bytes, found = sweep(job, best)
        if found.score > best.score:
            best = Cell(found.score, found.row, start + found.column)
        edge = job.right_edge
    if best.row < 0:
        return 0, 0

    cell, in_gap, steps = best, False, 0
    top = left = 0
    while cell.score:
        if not whole:
            left = cell.column // width * width
            top, depth, score_bytes = _sweep_window(area, width, cell, in_gap, space)
        cell, in_gap, steps = _trace(
            area, (top, left), depth, score_bytes, cell, in_gap, steps, space
        )
    return best.score, steps


@inline
def score_bound(
    area: Rectangle,
    rows: tuple[int, int],
    columns: tuple[int, int],
    min_score: int,
    space: Workspace,
) -> tuple[int, int, int]:
    """Bound the score of any alignment within these rows and columns of the area last aligned.

    Returns the bound, which comes from the sweep's peaks, and a row and a column before which
    every alignment of at least `min_score` ends.
    """
    peaks, lanes = address(space.peaks, 0), address(space.window_peaks, 0)
    depth = (area.row_count + LANES - 1) // LANES
    first_lane, last_lane = rows[0] // depth, (rows[1] - 1) // depth
    wanted_lanes = (2 << last_lane) - (1 << first_lane)
    peak = splat(load_lanes(peaks, 0, LANES), 0)
    too_low, end_column = splat(peak, min_score - 1), 0
    for group in range(columns[0] // GROUP, (columns[1] - 1) // GROUP + 1):
        scores = load_lanes(peaks, group * LANES, LANES)
        peak = maximum(peak, scores)
        if greater_lanes(scores, too_low) & wanted_lanes:
            end_column = (group + 1) * GROUP
    store(lanes, 0, peak)
    bound = end_row = 0
    for lane in range(first_lane, last_lane + 1):
        bound = max(bound, lanes[lane])
        if lanes[lane] >= min_score:
            end_row = (lane + 1) * depth
    return bound, end_row, end_column


@inline
def _sweep_window(
    area: Rectangle, width: int, cell: Cell, in_gap: bool, space: Workspace
) -> tuple[int, int, int]:
    """Recompute enough rows above `cell` to give it its score again, into the tile.

    Returns the window's top row, its depth and the bytes that a score took.
    """
    full_depth = (area.row_count + LANES - 1) // LANES
    edge = address(space.edges, cell.column // width * 2 * full_depth * LANES)
    count = cell.column % width + 1
    height = count + EXTRA_WINDOW_ROWS
    while True:
        top = max(cell.row + 1 - height, 0)
        rows = cell.row + 1 - top
        depth = build_profile(address(area.rows, top), rows, address(space.profile, 0))
        size = depth * LANES
        job = Sweep(
            profile=address(space.profile, 0),
            depth=depth,
            columns=address(area.columns, cell.column + 1 - count),
            width=count,
            left_edge=address(space.window_edges, 0),
            right_edge=address(space.window_edges, 2 * size),
            peaks=address(space.window_peaks, 0),
            tile=address(space.tile, 0),
            keep=KEEP_ALL,
            gaps=address(space.gaps, 0),
        )
        for at in range(2 * size):
            job.left_edge[at] = 0
        source, target = divmod(cell.row, full_depth), divmod(rows - 1, depth)
        bottom = target[1] * LANES + target[0]
        for _ in range(rows):
            there, here = source[1] * LANES + source[0], target[1] * LANES + target[0]
            job.left_edge[here] = edge[there]
            job.left_edge[size + here] = edge[full_depth * LANES + there]
            source, target = row_above(source, full_depth), row_above(target, depth)
        score_bytes, _ = sweep(job, Cell(_UNBEATABLE_SCORE, -1, -1))
        reached = job.right_edge[in_gap * size + bottom]
        if reached + in_gap * (GAP_OPEN + 1) == cell.score or top == 0:
            return top, depth, score_bytes
        height *= 2


@inline
def _trace(
    area: Rectangle,
    corner: tuple[int, int],
    depth: int,
    score_bytes: int,
    cell: Cell,
    in_gap: bool,
    steps: int,
    space: Workspace,
) -> tuple[Cell, bool, int]:
    """Follow the path to its start, or out of the tile, whose first row and column are `corner`.

    Within a horizontal gap, `cell.score` is what the cell must hold if the gap opens from it.
    """
    tile, path = address(space.tile, 0), address(space.path, 0)
    (top, left), (score, row, column) = corner, cell
    lane, level = divmod(row - top, depth)
    while score and column >= left:
        if in_gap:
            in_gap = score_at(tile, score_bytes, depth, column - left, lane, level) != score
        if in_gap:
            path[2 * steps], path[2 * steps + 1] = GAP, column
            steps, column, score = steps + 1, column - 1, score + 1
            continue
        above = row_above((lane, level), depth)
        diagonal = 0
        if row > top:
            diagonal = score_at(tile, score_bytes, depth, column - left - 1, above[0], above[1])
        if diagonal + SCORES[area.rows[row], area.columns[column]] == score:
            path[2 * steps], path[2 * steps + 1] = row, column
            steps, row, column, score = steps + 1, row - 1, column - 1, diagonal
            lane, level = above
            continue
        length = _vertical_gap(tile, score_bytes, depth, Cell(score, row - top, column - left))
        for _ in range(length):
            path[2 * steps], path[2 * steps + 1] = row, GAP
            steps, row = steps + 1, row - 1
        lane, level = divmod(row - top, depth)
        score += GAP_OPEN + max(length, 1)
        if length == 0:
            path[2 * steps], path[2 * steps + 1] = GAP, column
            steps, column, in_gap = steps + 1, column - 1, True
    return Cell(score, row, column), in_gap, steps


@inline
def _vertical_gap(tile: Pointer, score_bytes: int, depth: int, end: Cell) -> int:
    """The length of the shortest vertical gap that gives a cell of the tile its score, or 0."""
    lane, level = divmod(end.row, depth)
    for length in range(1, end.row + 1):
        lane, level = row_above((lane, level), depth)
        above = score_at(tile, score_bytes, depth, end.column, lane, level)
        if above == end.score + GAP_OPEN + length:
            return length
        if above < end.score + length:
            break
    return 0
