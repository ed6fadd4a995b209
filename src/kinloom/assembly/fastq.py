"""FASTQ files as batches of whole records, with mates kept in step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

import numpy as np
from xopen import xopen

from kinloom.assembly.settings import LONGEST_READ
from kinloom.errors import DataError

LINES_PER_RECORD = 4
LONGEST_RECORD_BYTES = 1 << 16
BYTE_ORDER_MARK = b"\xef\xbb\xbf"

LONG_READS = (
    f"the read is longer than {LONGEST_READ:,} bases. Kinloom assembles short reads only: "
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

    def __len__(self) -> int:
        return len(self.line_ends) // LINES_PER_RECORD

    def name(self, record: int) -> str:
        line = LINES_PER_RECORD * record
        start = self.line_ends[line - 1] + 1 if line else 0
        return self.text[start : self.line_ends[line]].tobytes().decode(errors="replace").strip()

    def place(self, record: int, line: int = 0) -> str:
        number = LINES_PER_RECORD * (self.first_record + record) + line + 1
        return f"{self.path}, line {number}"


class Fastq:
    """Call `fill`, then `take` some of the `records` that it made ready."""

    def __init__(self, path: Path, raw: BufferedReader, stream: BinaryIO) -> None:
        self.path = path
        self.ended = False
        self.taken = 0
        self._raw = raw
        self._stream = stream
        self._text = np.empty(0, np.uint8)
        self._line_ends = np.empty(0, np.int64)

    @property
    def records(self) -> int:
        return len(self._line_ends) // LINES_PER_RECORD

    @property
    def bytes_read(self) -> int:
        return self._raw.tell() if self._raw.seekable() else 0

    def _read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except Exception as error:  # each decompressor has exception classes of its own
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise  # the machine's fault, so no reason to reject the genome
            raise DataError(
                f"{self.path}: the compressed data is damaged or cut short ({error}). "
                "Copy or download the file again."
            ) from error

    def _fault(self, message: str) -> DataError:
        return DataError(f"{self.path}, line {LINES_PER_RECORD * self.taken + 1}: {message}")

    def fill(self, size: int) -> None:
        """Read on until about `size` bytes are ready; `size` must hold two of any record."""
        wanted = size - len(self._text)
        if self.ended or wanted <= 0:
            return
        piece = self._read(wanted)
        self.ended = len(piece) < wanted
        if not self.taken and not len(self._text):
            piece = piece.removeprefix(BYTE_ORDER_MARK)
        text = np.concatenate([self._text, np.frombuffer(piece, np.uint8)])
        if self.ended:
            text = np.frombuffer(_with_plain_ending(text.tobytes()), np.uint8).copy()
        self._text = text
        self._line_ends = np.flatnonzero(text == ord("\n"))
        if len(text) and text[0] != ord("@"):
            raise self._fault(NOT_FASTQ)
        if self.records < 2 and not self.ended:
            raise self._fault(LONG_READS if len(self._line_ends) else NOT_FASTQ)

    def peek(self) -> Batch:
        return Batch(self.path, self.taken, self._text, self._line_ends)

    def take(self, records: int) -> Batch:
        line_ends, later_ends = np.split(self._line_ends, [LINES_PER_RECORD * records])
        end = line_ends[-1] + 1 if records else 0
        batch = Batch(self.path, self.taken, self._text[:end], line_ends)
        self._text, self._line_ends = self._text[end:], later_ends - end
        self.taken += records
        return batch

    def check_ending(self) -> None:
        if not self.records and len(self._text):
            raise self._fault(
                "the last record is incomplete, so the file was cut short. "
                "Copy or download it again."
            )


def _with_plain_ending(text: bytes) -> bytes:
    """Editors add blank lines at the end, or leave out the last newline."""
    text = text.rstrip()
    if text.endswith(b"\n\n+") or text.endswith(b"\n\r\n+"):
        return text + b"\n\n"  # a read trimmed to nothing has an empty line of qualities
    return text and text + b"\n"


@contextmanager
def open_fastq(path: Path) -> Iterator[Fastq]:
    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: there is no such file. Check the path.")
    # Given no name, xopen goes by content, so that a wrong suffix does no harm.
    raw = os.fdopen(os.open(path, os.O_RDONLY), "rb")
    with raw, xopen(raw, "rb", threads=0) as stream:
        yield Fastq(path, raw, stream)
