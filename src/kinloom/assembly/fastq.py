"""FASTQ files as batches of whole records."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from xopen import xopen

from kinloom.assembly.settings import LONGEST_READ
from kinloom.compressed import reading_compressed
from kinloom.errors import DataError

LINES_PER_RECORD = 4
PIECE_BYTES = 1 << 18
LONGEST_LINE_BYTES = 4 * LONGEST_READ  # on average; it bounds a batch before its reads are checked
BYTE_ORDER_MARK = b"\xef\xbb\xbf"

LONG_READS = (
    f"found a read of over {LONGEST_READ:,} bases. Kinloom assembles short reads only: "
    "assemble long reads with a long-read assembler, and give the result as an assembly."
)
NOT_FASTQ = (
    "expected a line that starts with '@'. Reads must be FASTQ with four lines a record, plain "
    "or compressed with gzip, bzip2, xz or zstd."
)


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


def _with_plain_ending(text: bytes) -> bytes:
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
    yield np.frombuffer(_with_plain_ending(piece + following), np.uint8)


def batches(path: Path, records: int) -> Iterator[Batch]:
    """Each has this many records, but for the last."""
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
            if size > LONGEST_LINE_BYTES * (len(ends) + LINES_PER_RECORD):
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
