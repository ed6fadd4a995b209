"""Which of two sequences better explains the fragments that were read from one place.

A fragment's likelihood sums over all its placements, by their mismatches and by the length that
they give it. Fragments start evenly, so a longer sequence makes each of them less likely.
"""

import math
from typing import NamedTuple

import numpy as np

from kinloom.assembly.edges import Edges
from kinloom.kernels.jit import inline, kernel

SEED_BASES = 7
SEED_STEP = 24
MAX_MISMATCHES = 5
MISMATCH_CHANCE = 0.003
MAX_LOG_ODDS = 7  # of one fragment, which may be a chimera or from elsewhere


class Fragments(NamedTuple):
    """Of one library. Reads 2i and 2i + 1 are a fragment's two ends, both on the same strand."""

    reads: Edges
    length_chances: np.ndarray | None  # None if each is a single read, given twice


class Crossing(NamedTuple):
    """A way from one anchor to the next, with some of each. `start` to `end` is in doubt."""

    bases: np.ndarray
    start: int
    end: int


class Fit(NamedTuple):
    """How a library fits a crossing."""

    likelihoods: np.ndarray
    is_inner: np.ndarray  # whether a fragment's best placement is all in the doubtful part
    room: float  # the places at which a fragment can start
    inner_room: float


@inline
def seed_before(bases: np.ndarray, end: int) -> int:
    seed = 0
    for place in range(end - SEED_BASES, end):
        seed = seed << 2 | bases[place] & 3
    return seed


@inline
def _place(
    read: np.ndarray, stamp: int, bases: np.ndarray, tables: np.ndarray, found: np.ndarray
) -> int:
    """Fill `found` with the starts and mismatches of a read's placements. Returns how many."""
    latest, earlier, tried = tables[0], tables[1], tables[2]
    count = 0
    for seed_end in range(SEED_BASES, len(read) + 1, SEED_STEP):
        place = latest[seed_before(read, seed_end)]
        while place:
            start, place = place - seed_end, earlier[place]
            if start < 0 or start + len(read) > len(bases) or tried[start] == stamp:
                continue
            tried[start], mismatches = stamp, 0
            for at in range(len(read)):
                mismatches += read[at] != bases[start + at]
                if mismatches > MAX_MISMATCHES:
                    break
            if mismatches <= MAX_MISMATCHES:
                found[count, 0], found[count, 1] = start, mismatches
                count += 1
    return count


@kernel
def _fit(
    crossing: Crossing,
    reads: np.ndarray,
    offsets: np.ndarray,
    chances: np.ndarray,
    tables: np.ndarray,
    found: np.ndarray,
    likelihoods: np.ndarray,
    is_inner: np.ndarray,
) -> None:
    """Without `chances`, the two reads of a fragment are one."""
    bases, lefts, rights = crossing.bases, found[0], found[1]
    for end in range(SEED_BASES, len(bases) + 1):
        tables[1, end], tables[0, seed_before(bases, end)] = tables[0, seed_before(bases, end)], end
    for fragment in range(len(likelihoods)):
        left = reads[offsets[2 * fragment] : offsets[2 * fragment + 1]]
        right = reads[offsets[2 * fragment + 1] : offsets[2 * fragment + 2]]
        left_count = _place(left, 2 * fragment + 1, bases, tables, lefts)
        right_count = _place(right, 2 * fragment + 2, bases, tables, rights) if left_count else 0
        best = 0.0
        for one in range(left_count):
            for other in range(right_count):
                start, end = lefts[one, 0], rights[other, 0] + len(right)
                chance = MISMATCH_CHANCE ** lefts[one, 1]
                if len(chances):
                    chance *= MISMATCH_CHANCE ** rights[other, 1]
                    chance *= chances[end - start] if 0 < end - start < len(chances) else 0
                elif one != other:
                    continue
                likelihoods[fragment] += chance
                if chance > best:
                    best = chance
                    is_inner[fragment] = crossing.start <= start and end <= crossing.end


def fit(crossing: Crossing, fragments: Fragments) -> Fit:
    reads, chances = fragments
    size, count = len(crossing.bases) + 1, len(reads) // 2
    tables = np.zeros((3, max(size, 4**SEED_BASES)), np.int32)
    likelihoods, is_inner = np.zeros(count), np.zeros(count, bool)
    given = np.empty(0) if chances is None else chances
    found = np.empty((2, size, 2), np.int64)
    _fit(crossing, reads.bases, reads.offsets, given, tables, found, likelihoods, is_inner)
    if chances is None:
        chances = np.bincount(reads.lengths) / len(reads)
    room, inner_room = (
        math.fsum(chances * np.maximum(0, length + 1 - np.arange(len(chances))))
        for length in (len(crossing.bases), crossing.end - crossing.start)
    )
    return Fit(likelihoods, is_inner, room, inner_room)


def log_odds(own: Fit, rival: Fit) -> np.ndarray:
    """For `own`: from the fragments that reach an anchor, and from all."""
    is_placed = (own.likelihoods > 0) | (rival.likelihoods > 0)
    is_inner = np.where(own.likelihoods >= rival.likelihoods, own.is_inner, rival.is_inner)
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = np.log(own.likelihoods / rival.likelihoods).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)

    def total(chosen: np.ndarray, room: float, rival_room: float) -> float:
        # An exact sum, for the order of the fragments depends on the ranks.
        return math.fsum(odds[chosen]) - chosen.sum() * math.log((room + 1) / (rival_room + 1))

    outer_rooms = own.room - own.inner_room, rival.room - rival.inner_room
    return np.array(
        [total(is_placed & ~is_inner, *outer_rooms), total(is_placed, own.room, rival.room)]
    )
