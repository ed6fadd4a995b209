"""How a text edge list is laid out, judged from its first lines."""

import csv
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from kinloom.errors import DataError

log = logging.getLogger(__name__)

JUDGED_LINES = 2000

_MISSING = {"", ".", "-", "na", "n/a", "nan", "inf", "-inf", "none", "null"}
_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:[#%].*)?\r?\n)*")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"]*"')
_END = r"(source|target|src|dst|from|to|start|end|head|tail|query|subject|[qs]seqid)"
_THING = r"(node|vertex|gene|protein|id|name)"
_HEADING = re.compile(rf"{_END}([ _.]?{_THING})*|{_THING}[ _.]?({_END}|[12ab])", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None: runs of white space
    columns: int
    skipped_bytes: int  # comments and the header

    def cells(self, line: str) -> list[str]:
        return _cells(line, self.delimiter)


def no_edges(path: Path) -> DataError:
    return DataError(f"{path}: there are no edges in it. Check that it is complete.")


def _cells(line: str, delimiter: str | None) -> list[str]:
    """A line with an open quote or a stray carriage return counts as one cell."""
    if delimiter is None or not line.strip():
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _delimiter(line: str) -> str | None:
    # A comma may lie in a weight, or in the attributes that NetworkX writes after two words.
    words = line.split(" ")
    if len(words) > 2 and (all(map(_NUMBER.fullmatch, words[:2])) or words[2].startswith("{")):
        return "\t" if "\t" in line else None
    return next((mark for mark in "\t,;" if mark in _QUOTED.sub("", line)), None)


def _looks_like_header(first: list[str], others: list[list[str]]) -> bool:
    def numbers(cells: list[str]) -> list[bool]:
        return [bool(_NUMBER.fullmatch(cell)) for cell in cells]

    if any(numbers(first)) or any(name in row[:2] for row in others for name in first[:2]):
        return False
    second = others[0] if others else []
    extra = zip(first[2:], numbers(second[2:]), strict=False)
    if numbers(second[:2]) == [True, True] or any(
        is_number and cell.lower() not in _MISSING for cell, is_number in extra
    ):
        return True
    # gene1 and gene2 head a table unless the rows go on in the same way.
    stem = first[0].rstrip("0123456789")
    goes_on = stem != first[0] and any(cell.rstrip("0123456789") == stem for cell in second[:2])
    return all(map(_HEADING.fullmatch, first[:2])) and not goes_on


def judge_dialect(path: Path, head: bytes, header: bool | None) -> Dialect:
    """`head` is the file's start, in whole lines. `header` overrides the judgement."""
    found = _COMMENTS.match(head)
    start = found.end() if found else 0
    first, *others = head[start:].split(b"\n")[:JUDGED_LINES]
    if b"\0" in first or b"\r" in first.rstrip() or head.startswith(b"%%MatrixMarket"):
        raise DataError(
            f"{path} is not a plain edge list. Save it as UTF-8 text with one edge on each line."
        )
    if not first.strip():
        raise no_edges(path)
    lines = [line.decode(errors="replace").strip("\r") for line in (first, *others) if line.strip()]
    delimiter = _delimiter(lines[0])
    cells, *rows = (_cells(line, delimiter) for line in lines)
    if len(cells) < 2 or not all(cells[:2]):
        line = head.count(b"\n", 0, start) + 1
        raise DataError(
            f"{path}, line {line}: expected an edge, but found {lines[0][:60]!r}. Start each line "
            "with two vertex names, parted by a tab, comma, semicolon or spaces, and no row number."
        )
    if header is None:
        header = _looks_like_header(cells, rows)
    kind = "a header" if header else "an edge"
    log.info("%s starts with %s: %.60r and %.60r", path, kind, *cells[:2])
    return Dialect(delimiter, len(cells), start + (len(first) + 1 if header else 0))
