"""Plain or compressed text, read in pieces of bounded size, with errors that name the place."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import TextIO

from kinloom.compressed import Source, open_compressed, reading_compressed
from kinloom.errors import DataError
from kinloom.genes import limits

BLOCK_CHARACTERS = 1 << 20

_GTF_START = re.compile(r'#gtf-version|(?:[^\t]*\t){8}(?:[^=]*; *)?"?(?:gene|transcript)_id +[^=]')


class Text:
    def __init__(self, path: Source, stream: TextIO) -> None:
        self.path = path
        self.line_number = 0  # of the last line that `lines` gave
        self._stream = stream
        self._put_back = ""

    def fault(self, message: str, line_number: int | None = None) -> DataError:
        return DataError(f"{self.path}, line {line_number or self.line_number}: {message}")

    def too_large(self) -> DataError:
        return DataError(
            f"{self.path}: the file is over the limit of {limits.RECORDS:,} records or "
            f"{limits.FILE_LETTERS:,} letters. Split it."
        )

    def lines(self) -> Iterator[str]:
        """Each line that is not blank, without white space at its end."""
        while line := self._take(self._stream.readline, limits.LINE_CHARACTERS + 2):
            self.line_number += 1
            if len(line) > limits.LINE_CHARACTERS + 1:
                raise self.fault(
                    f"the line is over the limit of {limits.LINE_CHARACTERS:,} characters. "
                    "Check that this is the right file."
                )
            if line := line.rstrip():
                yield line

    def put_back(self, line: str) -> None:
        """Undo the reading of the line that `lines` has just given."""
        self._put_back = line + "\n"
        self.line_number -= 1

    def blocks(self) -> Iterator[str]:
        """The rest of the text. Only a line that is over the limit is ever cut."""
        while block := self._take(self._stream.read, BLOCK_CHARACTERS):
            if not block.endswith("\n"):
                block += self._take(self._stream.readline, limits.LINE_CHARACTERS + 2)
            yield block

    def _take(self, read: Callable[[int], str], size: int) -> str:
        if self._put_back:
            piece, self._put_back = self._put_back, ""
            return piece
        with reading_compressed(self.path):
            piece = read(size)
        if "\0" in piece:
            raise DataError(
                f"{self.path}: this is not plain text; it may be UTF-16, an archive, a document "
                "or damaged. Save it as UTF-8 text, plain or with gzip, bzip2, xz or zstd."
            )
        # Byte-order marks and DOS's end-of-file mark, which `cat` leaves in the middle as well.
        return piece.replace("\ufeff", "").replace("\x1a", "") or (piece and "\n")


@contextmanager
def open_text(path: Source) -> Iterator[Text]:
    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: there is no such file. Check the path.")
    with open_compressed(path) as raw, TextIOWrapper(raw, "utf-8", errors="replace") as stream:
        yield Text(path, stream)


def format_of(first_line: str) -> str | None:
    """The name of the format that starts with this line."""
    if first_line.startswith("LOCUS"):
        return "GenBank"
    if _GTF_START.match(first_line):
        return "GTF"
    if first_line.startswith("##gff") or first_line.count("\t") >= 8:
        return "GFF3"
    if first_line.startswith("ID   "):
        return "EMBL"
    if first_line.startswith("version https://git-lfs"):
        return "a Git LFS pointer"
    return {">": "FASTA", "@": "FASTQ", "<": "a web page"}.get(first_line[:1])


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
