"""Finds tandem repeats, and tests whether the reads determine their copy number.

A walk can go round a tandem repeat any number of times and agree with every read that it meets.
So a candidate sequence is accepted only if single reads, or the likelihood of the fragments, rule
out each way to drop or add a copy.
"""

import math
from collections import defaultdict
from itertools import permutations
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import WORD_BASES, Edges, Unitigs, words_of
from kinloom.kernels.jit import inline, kernel

SEED_BASES = 7
SEED_STEP = 24
MAX_MISMATCHES = 5
MISMATCH_PROBABILITY = 0.003
MAX_LOG_ODDS = 7  # of one fragment, which may be a chimera or from elsewhere
START, MISMATCHES = range(2)  # the columns of a placement

MAX_SEARCHED_STRANDS = 128
FLANK_BASES = 4  # that a read must have beyond a repeat; one could be an error
MIN_SPANNING_READS = 2
# Reads across two copies of a repeat. With fewer, a third copy could have gone unread.
MIN_BRIDGING_READS = 8
MIN_CONFLICTS = 3
READS_PER_CONFLICT = 8
MIN_LOG_ODDS = 6
# Fragments that lie wholly in an array are evidence only by their number, which bias can change.
MIN_LOG_ODDS_BY_DEPTH = 9
MAX_ALTERNATIVES = 200
MAX_RECOUNTS = 6  # times that a likelier copy number may replace the candidate


class Fragments(NamedTuple):
    """One library's. Reads 2i and 2i + 1 are a fragment's two ends, both on the same strand."""

    reads: Edges
    length_probabilities: np.ndarray | None  # None if each is a single read, given twice

    def distinct_reads(self) -> Edges:
        if self.length_probabilities is None:
            return self.reads.take(2 * np.arange(0, len(self.reads), 2))
        return self.reads


class Candidate(NamedTuple):
    """A sequence from one anchor into the next. Its bases from `start` to `end` are uncertain."""

    bases: np.ndarray
    start: int
    end: int


class Fit(NamedTuple):
    """How well a library fits a candidate."""

    likelihoods: np.ndarray
    is_inner: np.ndarray  # whether a fragment's best placement is wholly in the uncertain part
    starts: float  # the number of places at which a fragment can start
    inner_starts: float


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
                found[count, START], found[count, MISMATCHES] = start, mismatches
                count += 1
    return count


@kernel
def _fit(
    candidate: Candidate,
    reads: np.ndarray,
    offsets: np.ndarray,
    probabilities: np.ndarray,
    tables: np.ndarray,
    found: np.ndarray,
    likelihoods: np.ndarray,
    is_inner: np.ndarray,
) -> None:
    """Without `probabilities`, the two reads of a fragment are one."""
    bases, lefts, rights = candidate.bases, found[0], found[1]
    latest, earlier = tables[0], tables[1]
    for end in range(SEED_BASES, len(bases) + 1):
        seed = seed_before(bases, end)
        earlier[end], latest[seed] = latest[seed], end
    for fragment in range(len(likelihoods)):
        left = reads[offsets[2 * fragment] : offsets[2 * fragment + 1]]
        right = reads[offsets[2 * fragment + 1] : offsets[2 * fragment + 2]]
        left_count = _place(left, 2 * fragment + 1, bases, tables, lefts)
        right_count = _place(right, 2 * fragment + 2, bases, tables, rights) if left_count else 0
        best = 0.0
        for one in range(left_count):
            for other in range(right_count):
                start, end = lefts[one, START], rights[other, START] + len(right)
                probability = MISMATCH_PROBABILITY ** lefts[one, MISMATCHES]
                if len(probabilities):
                    probability *= MISMATCH_PROBABILITY ** rights[other, MISMATCHES]
                    length = end - start
                    probability *= probabilities[length] if 0 < length < len(probabilities) else 0
                elif one != other:
                    continue
                likelihoods[fragment] += probability
                if probability > best:
                    best = probability
                    is_inner[fragment] = candidate.start <= start and end <= candidate.end


def fit(candidate: Candidate, fragments: Fragments) -> Fit:
    """Each fragment's likelihood: a sum over its placements, by their mismatches and length."""
    reads, probabilities = fragments
    size, count = len(candidate.bases) + 1, len(reads) // 2
    tables = np.zeros((3, max(size, 4**SEED_BASES)), np.int32)
    likelihoods, is_inner = np.zeros(count), np.zeros(count, bool)
    given = np.empty(0) if probabilities is None else probabilities
    found = np.empty((2, size, 2), np.int64)
    _fit(candidate, reads.bases, reads.offsets, given, tables, found, likelihoods, is_inner)
    if probabilities is None:
        probabilities = np.bincount(reads.lengths) / len(reads)
    starts, inner_starts = (
        math.fsum(probabilities * np.maximum(0, length + 1 - np.arange(len(probabilities))))
        for length in (len(candidate.bases), candidate.end - candidate.start)
    )
    return Fit(likelihoods, is_inner, starts, inner_starts)


def log_odds(own: Fit, other: Fit) -> np.ndarray:
    """The log odds for `own`: from the fragments that reach an anchor, and from all.

    Fragments start uniformly, so a longer sequence makes each of them less likely.
    """
    is_placed = (own.likelihoods > 0) | (other.likelihoods > 0)
    is_inner = np.where(own.likelihoods >= other.likelihoods, own.is_inner, other.is_inner)
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = np.log(own.likelihoods / other.likelihoods).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)

    def total(chosen: np.ndarray, starts: float, other_starts: float) -> float:
        # An exact sum, for the order of the fragments depends on the ranks.
        return math.fsum(odds[chosen]) - chosen.sum() * math.log((starts + 1) / (other_starts + 1))

    outer_starts = own.starts - own.inner_starts, other.starts - other.inner_starts
    return np.array(
        [total(is_placed & ~is_inner, *outer_starts), total(is_placed, own.starts, other.starts)]
    )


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
    """The maximal exact repeats of at least `min_length` and WORD_BASES, sorted by period."""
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


def reads_branch_off(candidate: Candidate, pool: np.ndarray) -> bool:
    """Whether several reads leave or enter the candidate by a word that it lacks."""
    own, seen = words_of(candidate.bases), np.sort(words_of(pool))

    def counts(words: np.ndarray) -> np.ndarray:
        return np.searchsorted(seen, words, "right") - np.searchsorted(seen, words)

    uncertain = own[max(0, candidate.start - WORD_BASES) : candidate.end + 1]
    changes = np.outer([1, 4 ** (WORD_BASES - 1)], [1, 2, 3]).ravel()  # of the last or first base
    alternatives = uncertain[:, None] ^ changes
    needed = np.maximum(MIN_CONFLICTS, counts(uncertain) / READS_PER_CONFLICT)
    return bool(((counts(alternatives) >= needed[:, None]) & ~np.isin(alternatives, own)).any())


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


def _alternatives(candidate: Candidate, repeats: list[Repeat]) -> list[Candidate]:
    """The candidate with a copy dropped, added, or moved from one of these repeats to another."""
    bases, start, end = candidate
    edits = [[(one, copies)] for one in repeats for copies in (0, 2)]
    edits += [
        sorted([(one, 0), (other, 2)], key=lambda edit: -edit[0].start)
        for one, other in permutations(repeats, 2)
        if one.period == other.period
    ]
    alternatives = {}
    for edit in edits:
        edited = bases
        for (period, at, _), copies in edit:
            unit = bases[at : at + period]
            edited = np.concatenate([edited[:at], *[unit] * copies, edited[at + period :]])
        alternatives[edited.tobytes()] = Candidate(edited, start, end + len(edited) - len(bases))
    alternatives.pop(bases.tobytes(), None)
    return list(alternatives.values())


def unproven_repeats(candidate: Candidate, reads: np.ndarray, min_length: int) -> list[Repeat]:
    """The repeats whose copy number single reads do not prove.

    `reads` run along the candidate's strand, with a separator after each.
    """
    text, read_text = candidate.bases.tobytes(), reads.tobytes()
    arrays: dict[tuple[int, int], Repeat] = {}
    for one in find_repeats(candidate.bases, min_length):
        if one.end >= candidate.start and one.start + one.period <= candidate.end:
            arrays.setdefault((one.start, one.array_end), one)  # by its shortest period
    return [one for one in arrays.values() if not _is_proven(one, text, read_text)]


def resolve_copy_number(
    candidate: Candidate,
    reads: np.ndarray,
    libraries: list[Fragments],
    min_length: int,
    has_inner_fragments: bool,
) -> Candidate | None:
    """The candidate if it beats all other copy numbers, or else a likelier one that does."""
    for recounts in range(MAX_RECOUNTS + 1):
        repeats = unproven_repeats(candidate, reads, min_length)
        if not repeats:
            return candidate
        if 2 * len(repeats) > MAX_ALTERNATIVES:
            return None
        alternatives = _alternatives(candidate, repeats)
        if len(alternatives) > MAX_ALTERNATIVES:
            return None
        fits = [(one, fit(candidate, one)) for one in libraries]
        anchored, overall = np.transpose(
            [
                sum((log_odds(own, fit(alternative, one)) for one, own in fits), np.zeros(2))
                for alternative in alternatives
            ]
        )
        is_beaten = anchored >= MIN_LOG_ODDS
        if has_inner_fragments and not recounts:
            is_beaten |= (overall >= MIN_LOG_ODDS_BY_DEPTH) & (anchored > -1)
        if is_beaten.all():
            return candidate
        if anchored.min() > -1:
            return None
        candidate = alternatives[anchored.argmin()]
    return None
