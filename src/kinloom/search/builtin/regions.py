"""The alignments of each chosen pair, as rows of a table.

The first is the best local alignment. Each further one is the best that lies wholly within
residues of both proteins that no earlier one spans. So rearranged domains each get a row, while
a pair of tandem arrays gets one for the stretch that they share, and not one for every offset.
"""

import numpy as np
from numpy.typing import NDArray

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import Pointer, address
from kinloom.search.builtin.alignment import (
    GAP,
    Rectangle,
    Workspace,
    align,
    score_bound,
    tile_width,
    workspace,
)
from kinloom.search.builtin.blosum import AMINO_ACIDS, GAP_OPEN, SCORES
from kinloom.search.builtin.proteins import MASKED, Protein, Proteins, protein_at, sorts_first
from kinloom.search.builtin.statistics import (
    CORRECTION_FLOATS,
    LOG_ODDS,
    ROW,
    correct_scores,
    evalue_per_residue,
    min_score,
)

MAX_REGIONS = 8
# The composition correction adds at most this to a score, so weaker ones need no traceback.
MAX_GAIN = 8
# As in BLAST, low complexity counts in full in an alignment this close and this long.
NEAR_IDENTITY, NEAR_IDENTITY_LENGTH = 0.95, 50

# Coordinates are 1-based and inclusive. E-values are per residue of database.
ALIGNMENT = np.dtype(
    [
        *((name, np.int32) for name in ("query", "target", "score", "length", "matches")),
        *((name, np.int32) for name in ("mismatches", "gap_opens", "identical")),
        *((name, np.int32) for name in ("query_start", "query_end", "target_start", "target_end")),
        ("evalue", np.float64),
        ("reverse_evalue", np.float64),
    ]
)

_PAIRS_PER_CALL = 2048
# A part of the matrix that is still free. No alignment in it scores more than `bound`, and those
# worth having end before `end_row` and `end_column`; these three only save time.
_PART_FIELDS = "top", "bottom", "left", "right", "bound", "end_row", "end_column"
_PART = np.dtype([(name, np.int64) for name in _PART_FIELDS])
_MAX_PARTS = (MAX_REGIONS + 1) ** 2
_UNBOUNDED = 1 << 40
# An alignment leaves four corners of a part free. These bits of a corner's number say which.
_BELOW, _RIGHT = 1, 2
_GAP_EXTEND_SCORE = _MASKED_SCORE = -1.0


def align_pairs(
    queries: Proteins, targets: Proteins, pairs: NDArray[np.int64], max_evalue: float
) -> np.ndarray:
    """ALIGNMENT rows, among them all whose E-value per residue is at most `max_evalue`."""
    lengths = np.stack([queries.lengths[pairs[:, 0]], targets.lengths[pairs[:, 1]]])
    space = workspace(int(lengths.max(initial=1)), int(lengths.min(axis=0).max(initial=1)))
    parts = np.empty(2 * _MAX_PARTS + 1, _PART)
    corrections = np.zeros(CORRECTION_FLOATS, np.float32)
    rows = np.empty(_PAIRS_PER_CALL * MAX_REGIONS, ALIGNMENT)
    found = [rows[:0]]
    for start in range(0, len(pairs), _PAIRS_PER_CALL):
        batch = pairs[start : start + _PAIRS_PER_CALL]
        count = _align_pairs(queries, targets, batch, max_evalue, space, parts, corrections, rows)
        found.append(rows[:count].copy())
    return np.concatenate(found)


@kernel
def _align_pairs(
    queries: Proteins,
    targets: Proteins,
    pairs: NDArray[np.int64],
    max_evalue: float,
    space: Workspace,
    parts: np.ndarray,
    corrections: NDArray[np.float32],
    found: np.ndarray,
) -> int:
    count, path = 0, address(space.path, 0)
    for pair in range(len(pairs)):
        query, target = protein_at(queries, pairs[pair, 0]), protein_at(targets, pairs[pair, 1])
        query_across = sorts_first(query, target)
        identical = query_across and sorts_first(target, query)
        down, across = (target, query) if query_across else (query, target)
        min_raw_score = max(min_score(max_evalue, across.length, down.length) - MAX_GAIN, 1)

        part, part_count, regions = parts[0], 1, 0
        part["top"], part["bottom"], part["end_row"] = 0, down.length, down.length
        part["left"], part["right"], part["end_column"] = 0, across.length, across.length
        part["bound"] = _UNBOUNDED
        while part_count and regions < MAX_REGIONS:
            best = _highest_bound(parts, part_count)
            part = parts[best]
            if part["bound"] < min_raw_score:
                break
            top, left = part["top"], part["left"]
            rows, columns = address(down.codes, top), address(across.codes, left)
            area = Rectangle(rows, part["end_row"] - top, columns, part["end_column"] - left)
            if identical:
                score, steps = _whole_diagonal(down, path), down.length
            else:
                width = tile_width(part["bottom"] - top, part["right"] - left)
                score, steps = align(area, width, min_raw_score, space)
            part["bound"] = score if steps else -_UNBOUNDED
            if not steps or _highest_bound(parts, part_count) != best:
                continue

            for step in range(steps):
                path[2 * step] += top if path[2 * step] != GAP else 0
                path[2 * step + 1] += left if path[2 * step + 1] != GAP else 0
            hit = found[count]
            hit["query"], hit["target"] = pairs[pair, 0], pairs[pair, 1]
            hit["score"], hit["identical"] = score, identical
            _fill_hit(down, across, query_across, path, steps, address(corrections, 0), hit)
            count, regions = count + 1, regions + 1
            if identical:
                break
            part_count = _remove_aligned(
                parts, part_count, best, path, steps, area, min_raw_score, space
            )
    return count


@inline
def _whole_diagonal(protein: Protein, path: Pointer) -> int:
    """Match a protein with itself from end to end; the score is that of the best stretch."""
    best = score = 0
    for at in range(protein.length):
        path[2 * at] = path[2 * at + 1] = protein.length - 1 - at
        score = max(score + SCORES[protein.codes[at], protein.codes[at]], 0)
        best = max(best, score)
    return best


@inline
def _highest_bound(parts: np.ndarray, count: int) -> int:
    """The part to align next. Ties go to the first.

    Bounds vary with the vector width, but the order of the parts does not.
    """
    best = 0
    for part in range(1, count):
        if parts[part]["bound"] > parts[best]["bound"]:
            best = part
    return best


@inline
def _remove_aligned(
    parts: np.ndarray,
    count: int,
    aligned: int,
    path: Pointer,
    steps: int,
    area: Rectangle,
    min_raw_score: int,
    space: Workspace,
) -> int:
    """Remove the rows and columns of a path, just found in part `aligned`, from every part."""
    first_row, first_column = path[2 * steps - 2], path[2 * steps - 1]
    top, left, end = parts[aligned]["top"], parts[aligned]["left"], _MAX_PARTS
    for number in range(count):
        for corner in range(4):
            parts[end] = parts[number]
            piece = parts[end]
            if corner & _BELOW:
                piece["top"] = max(piece["top"], path[0] + 1)
            else:
                piece["bottom"] = min(piece["bottom"], first_row)
            if corner & _RIGHT:
                piece["left"] = max(piece["left"], path[1] + 1)
            else:
                piece["right"] = min(piece["right"], first_column)
            end_row = min(piece["end_row"], piece["bottom"])
            end_column = min(piece["end_column"], piece["right"])
            if number == aligned and piece["top"] < end_row and piece["left"] < end_column:
                rows = piece["top"] - top, end_row - top
                columns = piece["left"] - left, end_column - left
                piece["bound"], row, column = score_bound(area, rows, columns, min_raw_score, space)
                end_row, end_column = min(end_row, top + row), min(end_column, left + column)
            piece["end_row"], piece["end_column"] = end_row, end_column
            end += piece["top"] < end_row and piece["left"] < end_column
    for number in range(_MAX_PARTS, end):
        parts[number - _MAX_PARTS] = parts[number]
    return end - _MAX_PARTS


@inline
def _fill_hit(
    down: Protein,
    across: Protein,
    query_across: bool,
    path: Pointer,
    steps: int,
    corrections: Pointer,
    hit: np.void,
) -> None:
    """Fill in an ALIGNMENT row's counts, coordinates and two E-values from its path."""
    matches = mismatches = gap_opens = 0
    for step in range(steps):
        row, column = path[2 * step], path[2 * step + 1]
        if row == GAP or column == GAP:
            gap_opens += _opens_gap(path, step)
        else:
            same = down.letters[row] == across.letters[column]
            matches, mismatches = matches + same, mismatches + 1 - same
    hit["length"], hit["gap_opens"] = steps, gap_opens
    hit["matches"], hit["mismatches"] = matches, mismatches
    side = int(query_across)
    hit["query_start"], hit["query_end"] = path[2 * steps - 2 + side] + 1, path[side] + 1
    hit["target_start"], hit["target_end"] = path[2 * steps - 1 - side] + 1, path[1 - side] + 1

    near = matches == steps or (steps >= NEAR_IDENTITY_LENGTH and matches >= NEAR_IDENTITY * steps)
    masks_down, masks_across = not near and _is_masked(down), not near and _is_masked(across)
    score = 0.0
    for target_down in (True, False):
        if target_down or masks_down or masks_across:
            masks = masks_down and target_down, masks_across and not target_down
            score = _corrected_score(down, across, masks, path, steps, corrections)
            score = min(score, hit["score"] + MAX_GAIN)
        query, target = (across, down) if target_down else (down, across)
        evalue = evalue_per_residue(score, query.length, target.length)
        if target_down == query_across:
            hit["evalue"] = evalue
        else:
            hit["reverse_evalue"] = evalue


@inline
def _opens_gap(path: Pointer, step: int) -> bool:
    """Whether this step, which is in a gap, is the gap's first. Step 0 is never in one."""
    side = int(path[2 * step] != GAP)
    return path[2 * step - 2 + side] != GAP


@inline
def _is_masked(protein: Protein) -> bool:
    masked = 0
    for letter in range(AMINO_ACIDS):
        masked += protein.counts[letter] - protein.counts[AMINO_ACIDS + letter]
    return masked > 0


@inline
def _corrected_score(
    down: Protein,
    across: Protein,
    masks: tuple[bool, bool],
    path: Pointer,
    steps: int,
    corrections: Pointer,
) -> float:
    """The best stretch of the path under corrected scores. Masked letters score as X does."""
    down_counts = address(down.counts, masks[0] * AMINO_ACIDS)
    scale = correct_scores(down_counts, address(across.counts, masks[1] * AMINO_ACIDS), corrections)
    best = score = 0.0
    for step in range(steps):
        row, column = path[2 * step], path[2 * step + 1]
        if row == GAP or column == GAP:
            gain = _GAP_EXTEND_SCORE - GAP_OPEN * _opens_gap(path, step)
        elif max(down.codes[row], across.codes[column]) >= AMINO_ACIDS:
            gain = SCORES[down.codes[row], across.codes[column]]
        elif (masks[0] and down.groups[row] == MASKED) or (
            masks[1] and across.groups[column] == MASKED
        ):
            gain = _MASKED_SCORE
        else:
            first, second = down.codes[row], across.codes[column]
            gain = scale * LOG_ODDS[first, second] + corrections[first] + corrections[ROW + second]
        score = max(score + gain, 0.0)
        best = max(best, score)
    return best
