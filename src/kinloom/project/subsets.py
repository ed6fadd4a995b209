"""The config's subsets: lists of genomes, or the rows of the sample sheet that share a value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from kinloom.errors import UsageError, suggest
from kinloom.orthology.settings import OrthologySettings
from kinloom.project.schema import Problems
from kinloom.project.sheet import Columns, column_key, is_empty
from kinloom.project.text import normalised

# What a word processor or a spreadsheet makes of a typed hyphen or apostrophe.
_ASCII_PUNCTUATION = str.maketrans("\u2010\u2013\u2014\u2212\u2018\u2019", "----''")


@dataclass(frozen=True)
class Subset:
    genomes: list[str]
    settings: OrthologySettings


def _value_key(value: str) -> str:
    """The form in which cells are compared: one sheet may have both `Cat` and `cat`."""
    folded = unicodedata.normalize("NFKC", normalised(value)).casefold()
    plain = " ".join(normalised(folded).translate(_ASCII_PUNCTUATION).split())
    # pandas writes 2020.0 once a column of whole numbers has an empty cell.
    return re.sub(r"^(\d+)\.0$", r"\1", plain)


def _by_column(name: str, entry: Mapping[str, Any], columns: Columns) -> dict[str, list[str]]:
    column = column_key(entry["column"])
    if column not in columns:
        hint = suggest(column, columns) if columns else " Name a sheet under `samples`."
        raise UsageError(f"the sample sheet has no column `{entry['column']}`.{hint}")
    rows = defaultdict(list)
    for genome, cell in columns[column].items():
        rows[_value_key(cell)].append(genome)
    if "value" in entry:
        values = entry["value"] if isinstance(entry["value"], list) else [entry["value"]]
        wanted = dict.fromkeys(map(_value_key, values))
        if missing := [value for value in wanted if value not in rows]:
            raise UsageError(
                f"no genome has `{missing[0]}` in `{column}`.{suggest(missing[0], rows)}"
            )
        return {name: [genome for value in wanted for genome in rows[value]]}
    # A dash usually means no value, but in a column that also has + it is a test's result.
    filled = [value for value in rows if not is_empty(value) or (value == "-" and "+" in rows)]
    if not filled:
        raise UsageError(f"the sample sheet's column `{column}` is empty. Fill it in.")
    named: dict[str, str] = {}
    for value in filled:
        spelled = min(normalised(columns[column][genome].casefold()) for genome in rows[value])
        subset_name = "_".join([name, *re.findall(r"[\w.+-]+", spelled)])
        if named.setdefault(subset_name, value) != value:
            raise UsageError(
                f"`{named[subset_name]}` and `{value}` in `{column}` would both be the subset "
                f"`{subset_name}`. Spell them alike, or less alike."
            )
    return {subset_name: rows[value] for subset_name, value in named.items()}


def _members(
    name: str, entry: Mapping[str, Any], genomes: Mapping[str, Any], columns: Columns
) -> dict[str, list[str]]:
    given = sorted(entry.keys() & {"genomes", "column", "value"})
    if name == "all":
        if given:
            raise UsageError("`all` is always every genome. Choose another name.")
        return {name: list(genomes)}
    if given not in (["genomes"], ["column"], ["column", "value"]):
        raise UsageError(
            "give either `genomes`, or a `column` of the sample sheet with or without a `value`."
        )
    return {name: entry["genomes"]} if "genomes" in entry else _by_column(name, entry, columns)


def read_subsets(
    config: Mapping[str, Any], columns: Columns, problems: Problems
) -> dict[str, Subset]:
    genomes, subsets = config["genomes"], {}
    for name, entry in ({"all": {}} | config["subsets"]).items():
        chosen = {
            each.name: entry[each.name] for each in fields(OrthologySettings) if each.name in entry
        }
        for member in entry.get("genomes", ()):
            if member not in genomes:
                hint = suggest(member, map(str, genomes))
                problems.add(("subsets", name, "genomes"), f"there is no genome `{member}`.{hint}")
        with problems.at("subsets", name):
            for subset_name, members in _members(name, entry, genomes, columns).items():
                if subset_name in subsets:
                    raise UsageError(f"there are two subsets `{subset_name}`. Rename one.")
                subsets[subset_name] = Subset(members, OrthologySettings(**chosen))
                place = problems.place(("subsets", name))
                problems.places.setdefault(("subsets", subset_name), place)
    return subsets
