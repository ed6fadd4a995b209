"""Reads FASTQ in batches, checks its records, and trims adapters, poor tails and poly-G."""

# In kernels, Numba unifies the integer types that mypy keeps apart.
# mypy: disable-error-code="assignment"

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from xopen import xopen

from kinloom.assembly.settings import MAX_READ_LENGTH
from kinloom.compressed import reading_compressed
from kinloom.errors import DataError
from kinloom.kernels.hashing import mix
from kinloom.kernels.jit import inline, kernel

LINES_PER_RECORD = 4
PIECE_BYTES = 1 << 18
MAX_LINE_BYTES = 4 * MAX_READ_LENGTH  # a mean; it bounds a batch's memory
BYTE_ORDER_MARK = b"\xef\xbb\xbf"

LONG_READS = (
    f"found a read of over {MAX_READ_LENGTH:,} bases. Kinloom assembles short reads only: "
    "assemble long reads with a long-read assembler, and give the result as an assembly."
)
NOT_FASTQ = (
    "expected a line that starts with '@'. Reads must be FASTQ with four lines a record, plain "
    "or compressed with gzip, bzip2, xz or zstd."
)

# The first bases of Illumina's TruSeq, Nextera and small-RNA adapters.
ADAPTERS = ("AGATCGGAAGAGC", "CTGTCTCTTATAC", "TGGAATTCTCGGG")
ADAPTER_BASES = len(ADAPTERS[0])
MIN_ADAPTER_AT_END = 6
TAIL_QUALITY = 12
ENCODING_SAMPLE = 200  # records whose qualities tell Phred+64 from Phred+33
MIN_POLY_G = 10
POLY_G_MISMATCH_PENALTY = 5

G, UNKNOWN, NOT_A_BASE = 2, 4, 5
CODES = np.full(256, NOT_A_BASE, np.uint8)
CODES[list(b"NRYSWKMBDHVnryswkmbdhv.")] = UNKNOWN
CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
IS_SEPARATOR = np.isin(np.arange(256), list(b"/._-:"))
# Words that tell mates apart at the end of a name, each as the number that its letters spell.
DIRECTIONS = np.array(
    [int.from_bytes(word, "big") for word in b"f r for fwd rev forward reverse left right".split()]
)
MAX_DIRECTION_LETTERS = 7
LOWER_CASE_BIT = 32
FNV_PRIME = np.uint64(0x100000001B3)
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
START, LENGTH, FULL_LENGTH, NAME_HASH = range(4)  # the columns of a span


@dataclass(frozen=True)
class Batch:
    path: Path
    first_record: int
    text: np.ndarray
    line_ends: np.ndarray  # the place of each newline in `text`
    file_bytes: int  # how much of the file, as stored, was read to make it

    def __len__(self) -> int:
        return len(self.line_ends) // LINES_PER_RECORD


def place_of(path: Path, record: int, line: int = 0) -> str:
    return f"{path}, line {LINES_PER_RECORD * record + line + 1}"


def _read(path: Path, stream: BinaryIO) -> bytes:
    with reading_compressed(path):
        return stream.read(PIECE_BYTES)


def _normalise_ending(text: bytes) -> bytes:
    """Editors add blank lines at the end, or leave out the last newline."""
    text = text.rstrip()
    if text.endswith((b"\n\n+", b"\n\r\n+")):
        return text + b"\n\n"  # a read trimmed to nothing has an empty line of qualities
    return text and text + b"\n"


def _pieces(path: Path, stream: BinaryIO) -> Iterator[np.ndarray]:
    piece = _read(path, stream).removeprefix(BYTE_ORDER_MARK)
    if not piece.strip():
        raise DataError(f"{path}: the file has no reads. Check that it is the right one.")
    if not piece.startswith(b"@"):
        raise DataError(f"{place_of(path, 0)}: {NOT_FASTQ}")
    while len(following := _read(path, stream)) == PIECE_BYTES:
        yield np.frombuffer(piece, np.uint8)
        piece = following
    yield np.frombuffer(_normalise_ending(piece + following), np.uint8)


def batches(path: Path, records: int) -> Iterator[Batch]:
    """Batches of `records` whole records; the last may have fewer."""
    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: there is no such file. Check the path.")
    # Given no name, xopen goes by content, so that a wrong suffix does no harm.
    raw = os.fdopen(os.open(path, os.O_RDONLY), "rb")
    with raw, xopen(raw, "rb", threads=0) as stream:
        wanted = LINES_PER_RECORD * records
        texts, ends = [], np.empty(0, np.int64)
        size = done = reported = 0
        for piece in _pieces(path, stream):
            texts.append(piece)
            ends = np.concatenate([ends, size + np.flatnonzero(piece == ord("\n"))])
            size += len(piece)
            if size > MAX_LINE_BYTES * (len(ends) + LINES_PER_RECORD):
                raise DataError(f"{path}: {LONG_READS}")
            while len(ends) >= wanted:
                text, cut = np.concatenate(texts), ends[wanted - 1] + 1
                position = raw.tell() if raw.seekable() else 0
                yield Batch(path, done, text[:cut], ends[:wanted], position - reported)
                texts, ends, size = [text[cut:]], ends[wanted:] - cut, size - cut
                done, reported = done + records, position
        last = Batch(path, done, np.concatenate(texts), ends, 0)
        if len(last):
            yield last
        if len(ends) % LINES_PER_RECORD:
            raise DataError(
                f"{place_of(path, done + len(last))}: the last record is incomplete, so the file "
                "was cut short. Copy or download it again."
            )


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
        word |= np.int64(text[end - 1 - letters] | LOWER_CASE_BIT) << 8 * letters
        letters += 1
    if letters and IS_SEPARATOR[text[end - 1 - letters]]:
        for direction in DIRECTIONS:
            if word == direction:
                return end - letters
    return end


@inline
def _name_hash(text: np.ndarray, start: int) -> np.uint64:
    """A hash that mates share: it omits the comment and a suffix such as /1 or _forward."""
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
        value = value * FNV_PRIME + np.uint64(text[place])
    return mix(value)


@inline
def _before_poor_tail(text: np.ndarray, qualities: int, length: int, min_quality: int) -> int:
    """Cut where the summed shortfall in quality, from the end, is greatest."""
    shortfall = greatest = 0
    for place in range(length - 1, -1, -1):
        shortfall += min_quality - text[qualities + place]
        if shortfall < 0:
            break
        if shortfall > greatest:
            greatest, length = shortfall, place
    return length


@inline
def _before_poly_g(text: np.ndarray, start: int, length: int) -> int:
    """Two-colour instruments read G once the signal has gone."""
    score, best = 0, MIN_POLY_G - 1
    for place in range(length - 1, -1, -1):
        score += 1 if CODES[text[start + place]] == G else -POLY_G_MISMATCH_PENALTY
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
    text: np.ndarray, line_ends: np.ndarray, trim: bool, min_quality: int, spans: np.ndarray
) -> tuple[int, int]:
    """Fill a row of `spans` for each record. Returns the first fault and its record."""
    for record in range(len(spans)):
        line = LINES_PER_RECORD * record
        name = line_ends[line - 1] + 1 if record else 0
        start, qualities = line_ends[line] + 1, line_ends[line + 2] + 1
        length = _without_return(text, line_ends[line + 1]) - start
        if text[name] != ord("@"):
            return NO_AT_SIGN, record
        if length > MAX_READ_LENGTH:
            return TOO_LONG, record
        if text[line_ends[line + 1] + 1] != ord("+"):
            return NO_PLUS_SIGN, record
        if _without_return(text, line_ends[line + 3]) - qualities != length:
            return UNEQUAL_LINES, record
        spans[record, FULL_LENGTH] = length
        spans[record, NAME_HASH] = _name_hash(text, name)
        if trim:
            length = _before_poor_tail(text, qualities, length, min_quality)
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
            for bases in range(min(ADAPTER_BASES, length), MIN_ADAPTER_AT_END - 1, -1):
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
    ends = batch.line_ends[: 4 * min(len(batch), ENCODING_SAMPLE)].reshape(-1, 4)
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
