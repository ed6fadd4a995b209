"""Plain or compressed text, read in pieces of bounded size, with errors that name the place."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import TextIO

from kinloom.compressed import Source, open_compressed, reading_compressed
from kinloom.errors import DataError
from kinloom.genes import limits

BLOCK_CHARACTERS = 1 << 20

# The first line that is neither blank nor a comment. `##gff` is no comment, as it names a format.
FIRST_CONTENT_LINE = re.compile(r"^[ \t]*(##gff.*|[^\s;#].*)", re.M)
_GTF_START = re.compile(r'#gtf-version|(?:[^\t]*\t){8}(?:[^=]*; *)?"?(?:gene|transcript)_id +[^=]')


class TextFile:
    """An open file that is read by lines or by blocks, and knows its line number."""

    def __init__(self, path: Path, stream: TextIO) -> None:
        self.path = path  # for messages; a member of a zip file is named as if in a folder
        self.line_number = 0  # of the last line that `lines` gave
        self._stream = stream
        self.line_is_ended = True  # false for the last line of a file that was cut
        self._put_back: list[str] = []  # lines, the next one last

    def error(self, message: str, line_number: int | None = None) -> DataError:
        return DataError(f"{self.path}, line {line_number or self.line_number}: {message}")

    def check_size(self, records: int, letters: int = 0) -> None:
        if records > limits.MAX_RECORDS or letters > limits.MAX_FILE_LETTERS:
            raise DataError(
                f"{self.path}: the file is over the limit of {limits.MAX_RECORDS:,} records or "
                f"{limits.MAX_FILE_LETTERS:,} letters. Split it."
            )

    def not_an_annotation(self, found: str, line_number: int) -> DataError:
        return self.error(
            f"an annotation must be GenBank, EMBL, GFF3 or GTF, but this is {found}. "
            "Convert it; FASTA goes under `assembly` or `proteins`.",
            line_number,
        )

    def lines(self) -> Iterator[str]:
        """Each line that is not blank, without white space at its end."""
        while line := self._read(self._stream.readline, limits.MAX_LINE_CHARACTERS + 2):
            self.line_number += 1
            self.line_is_ended = line[-1] == "\n"
            if len(line) > limits.MAX_LINE_CHARACTERS + 1:
                raise self.error(
                    f"the line is over the limit of {limits.MAX_LINE_CHARACTERS:,} characters. "
                    "Check that this is the right file."
                )
            if line := line.rstrip():
                yield line

    def put_back(self, line: str) -> None:
        """Undo the reading of the line that `lines` has just given."""
        self._unread(line + "\n" * self.line_is_ended)
        self.line_number -= 1

    def blocks(self) -> Iterator[str]:
        """The rest of the text. Only a line that is over the limit is ever cut."""
        while block := self._read(self._stream.read, BLOCK_CHARACTERS):
            if not block.endswith("\n"):
                block += self._read(self._stream.readline, limits.MAX_LINE_CHARACTERS + 2)
            yield block

    def blocks_before(self, end: re.Pattern[str], markers: tuple[str, ...]) -> Iterator[str]:
        """The text up to `end`, which for speed is sought only in blocks with one of `markers`."""
        for block in self.blocks():
            found = end.search(block) if any(sign in block for sign in markers) else None
            if found:
                self._unread(block[found.start() :])
                block = block[: found.start()]
            yield block
            self.line_number += block.count("\n")
            if found:
                return

    def _unread(self, piece: str) -> None:
        self._put_back += reversed(StringIO(piece).readlines())

    def _read(self, read: Callable[[int], str], size: int) -> str:
        if self._put_back:
            return self._put_back.pop()
        try:
            piece = read(size)
        except Exception:
            with reading_compressed(self.path):  # too slow to enter for every line
                raise
        if "\0" in piece:
            raise DataError(
                f"{self.path}: this is not plain text; it may be UTF-16, an archive, a document "
                "or damaged. Save it as UTF-8 text, plain or with gzip, bzip2, xz or zstd."
            )
        # Byte-order marks and DOS's end-of-file mark, which `cat` leaves in the middle as well.
        return piece.replace("\ufeff", "").replace("\x1a", "") or (piece and "\n")


@contextmanager
def open_text(path: Source) -> Iterator[TextFile]:
    if not path.exists() or path.is_dir():
        raise DataError(f"{path}: there is no such file. Check the path.")
    with open_compressed(path) as raw, TextIOWrapper(raw, "utf-8", errors="replace") as stream:
        yield TextFile(Path(str(path)), stream)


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
