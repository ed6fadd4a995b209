"""The sample sheet: the config's genomes as a table."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kinloom.errors import UsageError, suggest
from kinloom.project.schema import FILE_KEYS, Problems, genome_keys
from kinloom.project.text import normalised, read_text

MATE_COLUMNS = ("reads_1", "reads_2")
# Other columns are the user's own notes, unless they come this close to one of ours.
TYPO_SIMILARITY = 0.85
# How R, pandas, Excel, databases, INSDC and people write an empty cell. This does not apply to the
# name column. `none` is left out, because it can be a real value.
_NO_VALUE = re.compile(
    r"|[<#]?n[/.]?a[.>]?|nan|null|\\n|[-\u2010-\u2015.?]+|unknown|missing(:.*)?"
    r"|not[ _](applicable|available|collected|provided)|restricted access",
    re.I,
)
_NAME_HEADING = re.compile(r'^(?!#)(?:.*([\t,;]))?[ "]*name[ "]*(?:([\t,;])|$)', re.I | re.M)
MAX_LINES = 200_000
MAX_LINE_CHARACTERS = 100_000


Columns = dict[str, dict[str, str]]  # each column's filled cells, by genome


def column_key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", normalised(heading).lower())


def is_empty(cell: str) -> bool:
    return bool(_NO_VALUE.fullmatch(normalised(cell)))


def _rows(file: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() if normalised(cell) else "" for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise UsageError(f"{file}, line {reader.line_num}: {error}. Check its quotes.") from error


def _header_and_rows(file: Path) -> tuple[int, list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row with a `name` cell. The delimiter is the one beside that cell."""
    text = read_text(file)
    if text.count("\n") > MAX_LINES or max(map(len, text.split("\n"))) > MAX_LINE_CHARACTERS:
        raise UsageError(
            f"{file} is over the limit of {MAX_LINES:,} lines or {MAX_LINE_CHARACTERS:,} "
            "characters a line; is it the right file?"
        )
    if found := _NAME_HEADING.search(normalised(text)):
        rows = _rows(file, text, found[2] or found[1] or "\t")
        for line, cells in rows:
            header = list(map(column_key, cells))
            if "name" in header and not normalised(cells[0]).startswith("#"):
                return line, header, rows
    raise UsageError(
        f"{file} has no header with a `name` column. Add one, and part the columns with tabs, "
        "commas or semicolons."
    )


def _split(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in cell.split(separator) if part.strip()]


def read_sheet(file: Path, genomes: dict[str, Any], problems: Problems) -> Columns:
    """Add the sheet's rows to `genomes`, and return its columns for subsets to choose by."""
    header_line, header, rows = _header_and_rows(file)
    known = ["name", *genome_keys(), *MATE_COLUMNS]
    # Many sheets have accessions as notes. Only a row with a zip takes its own as a setting.
    distinctive = [key for key in known if key != "accession"]
    for number, column in enumerate(header):
        prefix = f"{file}, line {header_line}: the column `{column}`"
        if column in known and column in header[:number]:
            problems.found.append(f"{prefix} is there twice. Remove one.")
        elif column not in known and (hint := suggest(column, distinctive, TYPO_SIMILARITY)):
            problems.found.append(f"{prefix} is unknown.{hint} If not, name it less alike.")

    columns: Columns = {column: {} for column in header if header.count(column) == 1}
    for line, cells in rows:
        place = f"{file}, line {line}"
        given = [
            (key, cell if key in (*FILE_KEYS, *MATE_COLUMNS) else normalised(cell))
            for key, cell in zip(header, cells, strict=False)
        ]
        entry: dict[str, Any] = {key: cell for key, cell in given if cell and key in known}
        name = entry.pop("name", "")
        entry = {key: cell for key, cell in entry.items() if not is_empty(cell)}
        if not any(entry.get(key, "").lower().endswith(".zip") for key in FILE_KEYS):
            entry.pop("accession", None)
        first, second = (_split(entry.pop(column, ""), ";") for column in MATE_COLUMNS)
        if normalised(cells[0]).startswith("#"):
            if name and header[0] not in known:
                problems.found.append(
                    f"{place}: it is unclear whether `{cells[0]}` starts a comment. Put the name "
                    "column first, or remove the # or the row."
                )
        elif any(cells[len(header) :]):
            problems.found.append(
                f"{place}: there are more cells than columns. Quote or remove some."
            )
        elif not name:
            problems.found.append(f"{place}: the row has no name. Name it or remove it.")
        elif name in genomes:
            problems.add(("genomes", name), f"given again at {place}. Remove or rename one.")
        elif second and len(first) != len(second):
            problems.found.append(f"{place}: reads_1 and reads_2 need as many files each.")
        else:
            lanes = [_split(lane, ",") for lane in _split(entry.pop("reads", ""), ";")]
            lanes += [[path, *second[lane : lane + 1]] for lane, path in enumerate(first)]
            genomes[name] = entry | ({"reads": lanes} if lanes else {})
            problems.places["genomes", name] = place
            for column, cell in given:
                if cell and column in columns:
                    columns[column][name] = cell
    return columns
