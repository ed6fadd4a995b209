"""Tab-separated tables for people, whose cells a spreadsheet leaves as text."""

import csv
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO

from kinloom.files import atomic

FORMULA_STARTS = ("=", "+", "-", "@")


def _as_text(cell: object) -> object:
    """A sign alone, such as a strand, is no formula."""
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and len(cell) > 1
    return f"'{cell}" if is_formula else cell


def write_table(
    file: BinaryIO, columns: Sequence[object], rows: Iterable[Iterable[object]], **dialect: Any
) -> None:
    """`dialect` is the csv module's, for another program's layout."""
    text = TextIOWrapper(file, "utf-8", newline="")
    table = csv.writer(text, **{"delimiter": "\t", "lineterminator": "\n", **dialect})
    table.writerow(columns)
    table.writerows(map(_as_text, row) for row in rows)
    text.detach()


def save_table(
    path: Path, columns: Sequence[object], rows: Iterable[Iterable[object]], **dialect: Any
) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        write_table(file, columns, rows, **dialect)
