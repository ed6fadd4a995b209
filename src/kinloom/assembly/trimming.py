"""Checks FASTQ records and finds the part of each read that is worth keeping."""

# In kernels, Numba unifies the integer types that mypy keeps apart.
# mypy: disable-error-code="assignment"

from dataclasses import dataclass

import numpy as np

from kinloom.assembly.fastq import LONG_READS, NOT_FASTQ, Batch, place_of
from kinloom.assembly.settings import LONGEST_READ
from kinloom.errors import DataError
from kinloom.kernels.hashing import mix
from kinloom.kernels.jit import inline, kernel

# The first bases of Illumina's TruSeq, Nextera and small-RNA adapters.
ADAPTERS = ("AGATCGGAAGAGC", "CTGTCTCTTATAC", "TGGAATTCTCGGG")
ADAPTER_BASES = len(ADAPTERS[0])
SHORTEST_ADAPTER_AT_END = 6
TAIL_QUALITY = 12
RECORDS_TO_TELL_ENCODING = 200
SHORTEST_POLY_G = 10
POLY_G_MISMATCH_PENALTY = 5

UNKNOWN, NOT_A_BASE = 4, 5
CODES = np.full(256, NOT_A_BASE, np.uint8)
CODES[list(b"NRYSWKMBDHVnryswkmbdhv.")] = UNKNOWN
CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
IS_SEPARATOR = np.isin(np.arange(256), list(b"/._-:"))
# Words that tell mates apart at the end of a name, each as the number that its letters spell.
DIRECTIONS = np.array(
    [int.from_bytes(word, "big") for word in b"f r for fwd rev forward reverse left right".split()]
)
MAX_DIRECTION_LETTERS = 7
TRUSEQ, NEXTERA, SMALL_RNA = (
    int(adapter.translate(str.maketrans("ACGT", "0123")), 4) for adapter in ADAPTERS
)
ALL_G = int("2" * ADAPTER_BASES, 4)

NO_FAULT, NO_AT_SIGN, NO_PLUS_SIGN, TOO_LONG, UNEQUAL_LINES, BAD_LETTER = range(6)
FAULTS = {  # the line of the record, and what is wrong with it
    NO_AT_SIGN: (0, NOT_FASTQ),
    NO_PLUS_SIGN: (2, NOT_FASTQ.replace("@", "+")),
    TOO_LONG: (1, LONG_READS),
    UNEQUAL_LINES: (
        3,
        "the qualities and the sequence differ in length, so the file is damaged or cut short. "
        "Copy or download it again.",
    ),
    BAD_LETTER: (1, "the sequence has a character that is no DNA base. Check the file."),
}
START, LENGTH, FULL_LENGTH, NAME_HASH = range(4)


@inline
def _without_return(text: np.ndarray, end: int) -> int:
    return end - 1 if text[end - 1] == ord("\r") else end


@inline
def _before_direction(text: np.ndarray, end: int) -> int:
    """Where a last word such as the one of `_forward` starts, or `end` if there is none."""
    word = letters = 0
    while letters < MAX_DIRECTION_LETTERS and text[end - 1 - letters] >= ord("A"):
        if IS_SEPARATOR[text[end - 1 - letters]]:
            break
        word |= np.int64(text[end - 1 - letters] | 32) << 8 * letters
        letters += 1
    if letters and IS_SEPARATOR[text[end - 1 - letters]]:
        for direction in DIRECTIONS:
            if word == direction:
                return end - letters
    return end


@inline
def _name_hash(text: np.ndarray, start: int) -> np.uint64:
    """Equal for mates: it leaves out the comment, and a last 1, 2 or 3, direction, or both."""
    end = start
    while text[end] > ord(" "):
        end += 1
    if ord("1") <= text[end - 1] <= ord("3"):
        end -= 1
    word_end = end - 1 if IS_SEPARATOR[text[end - 1]] else end
    word_start = _before_direction(text, word_end)
    if word_start < word_end:
        end = word_start
    value = np.uint64(0)
    for place in range(start, end):
        value = value * np.uint64(0x100000001B3) + np.uint64(text[place])
    return mix(value)


@inline
def _before_poor_tail(text: np.ndarray, qualities: int, length: int, least: int) -> int:
    """Cut where the summed shortfall in quality, from the end, is greatest."""
    shortfall = greatest = 0
    for place in range(length - 1, -1, -1):
        shortfall += least - text[qualities + place]
        if shortfall < 0:
            break
        if shortfall > greatest:
            greatest, length = shortfall, place
    return length


@inline
def _before_poly_g(text: np.ndarray, start: int, length: int) -> int:
    """Two-colour instruments read G once the signal has gone."""
    score, best = 0, SHORTEST_POLY_G - 1
    for place in range(length - 1, -1, -1):
        score += 1 if CODES[text[start + place]] == 2 else -POLY_G_MISMATCH_PENALTY
        if score < -POLY_G_MISMATCH_PENALTY:
            break
        if score > best:
            best, length = score, place
    return length


@inline
def _ends_as_adapter(recent: int, bases: int) -> bool:
    tail = recent & ((1 << 2 * bases) - 1)
    unseen = 2 * (ADAPTER_BASES - bases)
    return (tail == TRUSEQ >> unseen) | (tail == NEXTERA >> unseen) | (tail == SMALL_RNA >> unseen)


@kernel
def _find_spans(
    text: np.ndarray, line_ends: np.ndarray, trim: bool, least: int, spans: np.ndarray
) -> tuple[int, int]:
    """Fill a row of `spans` for each record. Returns the first fault and its record."""
    for record in range(len(spans)):
        line = 4 * record
        name = line_ends[line - 1] + 1 if record else 0
        start, qualities = line_ends[line] + 1, line_ends[line + 2] + 1
        length = _without_return(text, line_ends[line + 1]) - start
        if text[name] != ord("@"):
            return NO_AT_SIGN, record
        if length > LONGEST_READ:
            return TOO_LONG, record
        if text[line_ends[line + 1] + 1] != ord("+"):
            return NO_PLUS_SIGN, record
        if _without_return(text, line_ends[line + 3]) - qualities != length:
            return UNEQUAL_LINES, record
        spans[record, FULL_LENGTH] = length
        spans[record, NAME_HASH] = _name_hash(text, name)
        if trim:
            length = _before_poor_tail(text, qualities, length, least)
            length = _before_poly_g(text, start, length)

        # Keep the longest stretch of known bases that lies before any adapter.
        # `recent` starts as a run of G, which no adapter begins with.
        recent, stretch, best_start, best_length = ALL_G, 0, 0, 0
        for place in range(length):
            code = np.int64(CODES[text[np.uint64(start + place)]])
            recent = recent << 2 | code
            if code >= UNKNOWN:
                if code == NOT_A_BASE:
                    return BAD_LETTER, record
                if place - stretch > best_length:
                    best_start, best_length = stretch, place - stretch
                stretch, recent = place + 1, ALL_G
            elif _ends_as_adapter(recent, ADAPTER_BASES) and trim:
                length, recent = place + 1 - ADAPTER_BASES, 0
                break
        if trim:
            for bases in range(min(ADAPTER_BASES, length), SHORTEST_ADAPTER_AT_END - 1, -1):
                if _ends_as_adapter(recent, bases):
                    length -= bases
                    break
        if length - stretch > best_length:
            best_start, best_length = stretch, length - stretch
        spans[record, START] = start + best_start
        spans[record, LENGTH] = best_length
    return NO_FAULT, 0


@dataclass(frozen=True)
class Spans:
    """For each record: where its kept bases start in the text, how many, and of how many."""

    starts: np.ndarray
    lengths: np.ndarray
    full_lengths: np.ndarray
    name_hashes: np.ndarray


def quality_offset(batch: Batch) -> int:
    """64 for Illumina's encoding before 2011, and otherwise 33."""
    ends = batch.line_ends[: 4 * min(len(batch), RECORDS_TO_TELL_ENCODING)].reshape(-1, 4)
    letters = np.concatenate([batch.text[start + 1 : end] for start, end in ends[:, 2:]])
    letters = letters[letters != ord("\r")]
    # In Phred+33 these would be Q26 at worst and Q62 at best, which no short reads have.
    is_old = len(letters) and letters.min() >= ord(";") and ord("_") <= letters.max() <= ord("j")
    return 64 if is_old else 33


def find_spans(batch: Batch, trim: bool, offset: int = 33) -> Spans:
    spans = np.empty((len(batch), 4), np.int64)
    fault, record = _find_spans(batch.text, batch.line_ends, trim, offset + TAIL_QUALITY, spans)
    if fault:
        line, message = FAULTS[fault]
        raise DataError(f"{place_of(batch.path, batch.first_record + record, line)}: {message}")
    return Spans(*spans.T.copy())
