"""Tab-separated tables for people, whose cells a spreadsheet leaves as text."""

import csv
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from typing import BinaryIO

FORMULA_STARTS = ("=", "+", "-", "@")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_table(file: BinaryIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    text = TextIOWrapper(file, "utf-8", newline="")
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    table.writerow(columns)
    table.writerows(map(_as_text, row) for row in rows)
    text.detach()
