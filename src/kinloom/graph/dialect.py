"""How a text edge list is laid out, judged from its first lines."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from kinloom.errors import DataError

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
    has_header: bool
    skipped_bytes: int  # comments and the header

    def cells(self, line: str) -> list[str]:
        return _cells(line, self.delimiter)


def no_edges(path: Path) -> DataError:
    return DataError(f"{path}: there are no edges in it. Check that it is complete.")


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]


def _looks_like_header(first: list[str], second: list[str]) -> bool:
    def numbers(cells: list[str]) -> list[bool]:
        return [bool(_NUMBER.fullmatch(cell)) for cell in cells]

    if any(numbers(first)):
        return False
    if numbers(second[:2]) == [True, True] or any(numbers(second[2:])):
        return True
    # gene1 and gene2 head a table unless the rows go on in the same way.
    return all(map(_HEADING.fullmatch, first[:2])) and not any(
        re.sub(r"\d+|.$", "", cell) == re.sub(r"\d+|.$", "", first[0]) for cell in second[:2]
    )


def judge_dialect(path: Path, head: bytes, header: bool | None) -> Dialect:
    """`head` is the file's start, in whole lines. `header` overrides the judgement."""
    found = _COMMENTS.match(head)
    start = found.end() if found else 0
    first, second, *_ = [*head[start:].split(b"\n", 2), b""]
    if b"\0" in first or b"\r" in first.rstrip() or head.startswith(b"%%MatrixMarket"):
        raise DataError(
            f"{path} is not a plain edge list. Save it as UTF-8 text with one edge on each line."
        )
    if not first.strip():
        raise no_edges(path)
    lines = [line.decode(errors="replace").strip("\r")[:100_000] for line in (first, second)]
    unquoted = _QUOTED.sub("", lines[0])
    delimiter = next((mark for mark in "\t,;" if mark in unquoted), None)
    rows = [_cells(line, delimiter) for line in lines]
    if len(rows[0]) < 2:
        line = head.count(b"\n", 0, start) + 1
        raise DataError(
            f"{path}, line {line}: expected an edge, but found {lines[0][:60]!r}. Give two vertex "
            "names on each line, parted by a tab, comma, semicolon or spaces."
        )
    if header is None:
        header = _looks_like_header(*rows)
    return Dialect(delimiter, len(rows[0]), header, start + (len(first) + 1 if header else 0))
