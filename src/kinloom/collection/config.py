"""The config and sample sheet, checked and read into a collection."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kinloom.collection import schema
from kinloom.collection.genome import SEQUENCE_KEYS, Genome
from kinloom.collection.problems import KeyPath, Problems
from kinloom.collection.sheet import Columns, read_sheet
from kinloom.collection.subsets import Subset, read_subsets
from kinloom.collection.text import user_path
from kinloom.collection.yaml_file import read_yaml
from kinloom.errors import UsageError, suggest
from kinloom.search.settings import SearchSettings

MOST_GENOMES = 100_000
NAME = re.compile(r"[^\W_][\w.+-]{0,59}")
_SECOND_MATE = re.compile(r"(?<=[._])(R?)2(?=(_\d+)?\.f(ast)?q)")


@dataclass(frozen=True)
class Collection:
    genomes: dict[str, Genome]
    subsets: dict[str, Subset]
    search: SearchSettings
    balance: Literal["dynamic", "static"]
    block_residues: int | None
    files: list[Path] = field(compare=False)  # the config files and the sample sheet

    def subset(self, name: str) -> Subset:
        if name not in self.subsets:
            hint = suggest(name, self.subsets) or f" It has {', '.join(list(self.subsets)[:20])}."
            raise UsageError(f"the config has no subset `{name}`.{hint}")
        return self.subsets[name]


def _merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return {**base, **{key: _merged(base.get(key), value) for key, value in override.items()}}


def _check_names(section: str, names: Sequence[Any], problems: Problems) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not isinstance(name, str):
            problems.add((section, name), "this name was not read as text. Put it in quotes.")
        elif not NAME.fullmatch(name):
            problems.add(
                (section, name),
                "a name is a letter or digit, then at most 59 letters, digits or any of _.+-",
            )
        elif (twin := seen.setdefault(name.casefold(), name)) != name:
            # They would share a folder on macOS.
            problems.add((section, name), f"differs from `{twin}` only in case. Rename one.")


def _check_files(
    genome: Genome, folder: Path, was_seen: Callable[[Path], bool], problems: Problems
) -> None:
    path = "genomes", genome.name
    given = {*genome.files, *["reads"] * bool(genome.libraries)}
    if len(given) != 1 and given != {"annotation", "assembly"}:
        problems.add(
            path,
            f"give one of reads, {', '.join(SEQUENCE_KEYS)}; only annotation and assembly go "
            f"together. Found {' and '.join(sorted(given)) or 'none'}.",
        )
    for file in dict.fromkeys(genome.paths):
        if not os.path.isfile(folder / file):  # noqa: PTH113 (is_file raises on an overlong name)
            if not was_seen(file):
                problems.add(path, f"there is no file {file}. Paths start from the project folder.")
        elif not os.access(folder / file, os.R_OK):
            problems.add(path, f"{file} may not be read. Change its permissions.")
        elif genome.libraries and genome.paths.count(file) > 1:
            problems.add(path, f"{file} is listed twice. Give each file once.")
    singles = [library[0] for library in genome.libraries if len(library) == 1]
    for file in singles:
        mate = file.with_name(_SECOND_MATE.sub(r"\g<1>1", file.name))
        if mate != file and mate in singles:
            problems.add(path, f"{mate} and {file} look like mates. List them as a pair: [[a, b]].")


def load_collection(
    files: Sequence[Path],
    overrides: Mapping[str, Any],
    folder: Path = Path(),
    was_seen: Callable[[Path], bool] = lambda file: False,
) -> Collection:
    """Later files, and then `overrides`, win key by key. Every mistake is reported at once.

    An input file may be missing if it `was_seen` by an earlier run, as it may have been archived.
    """
    problems = Problems()
    config: dict[str, Any] = {}
    for layer in (*(read_yaml(file, problems) for file in files), overrides):
        config = _merged(config, layer)
    config["genomes"] = config.get("genomes") or {}
    columns: Columns = {}
    if isinstance(config.get("samples"), str) and isinstance(config["genomes"], dict):
        config["genomes"] = dict(config["genomes"])
        files = [*files, folder / user_path(config["samples"], folder)]
        columns = read_sheet(files[-1], config["genomes"], problems)
    if not config["genomes"]:
        problems.add(
            (),
            "there are no genomes. List them under `genomes` or in a `samples` sheet, or run "
            "`kinloom init . FILE...`.",
        )
    elif len(config["genomes"]) > MOST_GENOMES:
        raise UsageError(f"the config is over the limit of {MOST_GENOMES:,} genomes. Split it.")

    config = schema.typed(config, schema.config_schema())
    at_fault = schema.check(config, problems)
    broken: set[KeyPath] = {path[:depth] for path in at_fault for depth in (1, 2)}
    if at_fault & {("genomes",), ("subsets",)}:
        problems.raise_any()
    _check_names("genomes", list(config["genomes"]), problems)
    config.setdefault("subsets", {})

    genomes = {}
    defaults = {} if ("defaults",) in broken else config.get("defaults", {})
    for name, entry in config["genomes"].items():
        if ("genomes", name) not in broken:
            with problems.at("genomes", name):
                genomes[name] = Genome.from_entry(name, defaults | entry, folder)
                _check_files(genomes[name], folder, was_seen, problems)
    subsets = {} if ("subsets",) in broken else read_subsets(config, columns, problems)
    _check_names("subsets", list(subsets | config["subsets"]), problems)
    homology = {} if ("homology",) in broken else config.get("homology", {})
    balance, block_residues = (
        homology.pop("balance", "dynamic"),
        homology.pop("block_residues", None),
    )
    with problems.at("homology"):
        search = SearchSettings(**homology)
    problems.raise_any()
    return Collection(genomes, subsets, search, balance, block_residues, list(files))
