"""Tandem repeats: where the graph has them, and whether the reads fix a way across one.

A walk can go round a tandem repeat any number of times and agree with every read that it meets.
So a crossing is spelt out, and stands only if the reads rule out each way to drop or add a copy.
"""

from collections import defaultdict
from itertools import permutations
from typing import NamedTuple

import numpy as np

from kinloom.assembly.edges import WORD_BASES, words_of
from kinloom.assembly.likelihood import Crossing, Fragments, fit, log_odds
from kinloom.assembly.unitigs import Unitigs
from kinloom.kernels.jit import kernel

MAX_SEARCHED_STRANDS = 128
FLANK_BASES = 4  # that a read must have beyond a repeat; one could be an error
MIN_SPANNING_READS = 2
# Reads across two copies of a repeat. With fewer, a third copy could have gone unread.
MIN_BRIDGING_READS = 8
MIN_DISSENT = 3
READS_PER_DISSENT = 8
MIN_LOG_ODDS = 6
# Fragments that lie wholly in an array speak through their number, which bias can change.
MIN_LOG_ODDS_BY_DEPTH = 9
MAX_RIVALS = 200
MAX_RECOUNTS = 6


@kernel
def _find_loops(
    successors: np.ndarray,
    kmers: np.ndarray,
    max_kmers: int,
    queue: np.ndarray,
    reached_from: np.ndarray,
    in_loop: np.ndarray,
) -> None:
    for origin in range(len(kmers)):
        queue[0, 0], queue[0, 1] = origin, kmers[origin]
        done, size = 0, int(kmers[origin] <= max_kmers)
        while done < size and not in_loop[origin]:
            for base in range(4):
                strand = successors[queue[done, 0], base]
                if strand == origin:
                    in_loop[origin] = True
                elif strand >= 0 and reached_from[strand] != origin and size < len(queue):
                    queue[size, 0], queue[size, 1] = strand, queue[done, 1] + kmers[strand]
                    if queue[size, 1] <= max_kmers:
                        reached_from[strand] = origin
                        size += 1
            done += 1


def find_loops(graph: Unitigs, max_kmers: int) -> np.ndarray:
    """For each strand, whether a breadth-first search finds it on a cycle as short as this."""
    queue = np.empty((MAX_SEARCHED_STRANDS, 2), np.int64)
    reached_from, in_loop = np.full(len(graph.kmers), -1), np.zeros(len(graph.kmers), bool)
    _find_loops(graph.successors, graph.kmers, max_kmers, queue, reached_from, in_loop)
    return np.repeat(in_loop[0::2] | in_loop[1::2], 2)


class Repeat(NamedTuple):
    """The bases from `start` to `end` come again `period` later, and those beside them do not."""

    period: int
    start: int
    end: int

    @property
    def array_end(self) -> int:
        return self.end + self.period


def find_repeats(bases: np.ndarray, min_length: int) -> list[Repeat]:
    """By period. None is shorter than a word."""
    words = words_of(bases)
    places = np.argsort(words, kind="stable")
    matches = np.zeros(len(bases), np.int64)  # pairs of equal words, by their distance
    for step in range(1, len(words)):
        is_equal = words[places[step:]] == words[places[:-step]]
        if not is_equal.any():
            break
        np.add.at(matches, (places[step:] - places[:-step])[is_equal], 1)
    repeats = []
    for period in np.flatnonzero(matches > max(0, min_length - WORD_BASES)).tolist():
        is_equal = bases[period:] == bases[:-period]
        runs = np.flatnonzero(np.diff(is_equal, prepend=False, append=False)).reshape(-1, 2)
        runs = runs[runs[:, 1] - runs[:, 0] >= max(min_length, WORD_BASES)]
        repeats += [Repeat(period, *run) for run in runs.tolist()]
    return repeats


def reads_branch_off(crossing: Crossing, pool: np.ndarray) -> bool:
    """Whether several reads leave or enter the crossing by a word that it lacks."""
    own, seen = words_of(crossing.bases), np.sort(words_of(pool))

    def counts(words: np.ndarray) -> np.ndarray:
        return np.searchsorted(seen, words, "right") - np.searchsorted(seen, words)

    doubtful = own[max(0, crossing.start - WORD_BASES) : crossing.end + 1]
    changes = np.outer([1, 4 ** (WORD_BASES - 1)], [1, 2, 3]).ravel()  # of the last or first base
    rivals = doubtful[:, None] ^ changes
    needed = np.maximum(MIN_DISSENT, counts(doubtful) / READS_PER_DISSENT)
    return bool(((counts(rivals) >= needed[:, None]) & ~np.isin(rivals, own)).any())


def _is_proven(repeat: Repeat, text: bytes, reads: bytes) -> bool:
    """Whether single reads show the copies of a repeat as they are, and none show others."""
    period, start, end = repeat
    before, between = (text[max(0, at - FLANK_BASES) : at] for at in (start, start + period))
    onward, after = (text[at : at + FLANK_BASES] for at in (end, end + period))
    copy, array = text[start:end], text[start : end + period]
    places, at = defaultdict(list), FLANK_BASES - 1  # of the copy in the reads, by what leads to it
    while (at := reads.find(copy, at + 1)) >= 0:
        places[reads[at - FLANK_BASES : at]].append(at)

    def count(lead: bytes, rest: bytes) -> int:
        return sum(reads.startswith(rest, at) for at in places[lead])

    is_shown = count(before, array + after) >= MIN_SPANNING_READS
    if len(copy) < period and not is_shown:
        bridging = count(before, copy + onward), count(between, copy + after)
        is_shown = min(bridging) >= MIN_SPANNING_READS and sum(bridging) >= MIN_BRIDGING_READS
    one_fewer = [(before, copy + after)]
    one_more = [(between, copy + onward), (before, array + onward), (between, array + after)]
    return is_shown and not any(
        count(lead, rest) and lead + rest not in text for lead, rest in one_fewer + one_more
    )


def _rivals(crossing: Crossing, repeats: list[Repeat]) -> list[Crossing]:
    """The crossing with a copy dropped, added, or moved from one of these repeats to another."""
    bases, start, end = crossing
    edits = [[(one, copies)] for one in repeats for copies in (0, 2)]
    edits += [
        sorted([(one, 0), (other, 2)], key=lambda edit: -edit[0].start)
        for one, other in permutations(repeats, 2)
        if one.period == other.period
    ]
    rivals = {}
    for edit in edits:
        edited = bases
        for (period, at, _), copies in edit:
            unit = bases[at : at + period]
            edited = np.concatenate([edited[:at], *[unit] * copies, edited[at + period :]])
        rivals[edited.tobytes()] = Crossing(edited, start, end + len(edited) - len(bases))
    rivals.pop(bases.tobytes(), None)
    return list(rivals.values())


def repeats_in_doubt(crossing: Crossing, reads: np.ndarray, min_length: int) -> list[Repeat]:
    """`reads` run along the crossing's strand, with a separator after each."""
    text, read_text = crossing.bases.tobytes(), reads.tobytes()
    arrays: dict[tuple[int, int], Repeat] = {}
    for one in find_repeats(crossing.bases, min_length):
        if one.end >= crossing.start and one.start + one.period <= crossing.end:
            arrays.setdefault((one.start, one.array_end), one)  # by its shortest period
    return [one for one in arrays.values() if not _is_proven(one, text, read_text)]


def settle_copies(
    crossing: Crossing,
    reads: np.ndarray,
    libraries: list[Fragments],
    min_length: int,
    has_inner_fragments: bool,
) -> Crossing | None:
    """The crossing if it beats all its rivals, or else one that they lead to which does."""
    for recounts in range(MAX_RECOUNTS + 1):
        repeats = repeats_in_doubt(crossing, reads, min_length)
        if not repeats:
            return crossing
        if 2 * len(repeats) > MAX_RIVALS or len(rivals := _rivals(crossing, repeats)) > MAX_RIVALS:
            return None
        fits = [(one, fit(crossing, one)) for one in libraries]
        anchored, overall = np.transpose(
            [
                sum((log_odds(own, fit(rival, one)) for one, own in fits), np.zeros(2))
                for rival in rivals
            ]
        )
        is_beaten = anchored >= MIN_LOG_ODDS
        if has_inner_fragments and not recounts:
            is_beaten |= (overall >= MIN_LOG_ODDS_BY_DEPTH) & (anchored > -1)
        if is_beaten.all():
            return crossing
        if anchored.min() > -1:
            return None
        crossing = rivals[anchored.argmin()]
    return None
