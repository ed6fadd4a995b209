"""The config, read from YAML and the sample sheet, checked, and turned into a Collection."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml

from kinloom.errors import UsageError, suggest
from kinloom.project import schema
from kinloom.project.genome import SEQUENCE_KEYS, Genome
from kinloom.project.schema import FILE_KEYS, KeyPath, Problems
from kinloom.project.sheet import Columns, read_sheet
from kinloom.project.subsets import Subset, read_subsets
from kinloom.project.text import normalised, read_text, user_path, visible
from kinloom.search.settings import SearchSettings

MAX_GENOMES = 100_000
NAME = re.compile(r"[^\W_][\w.+-]{0,59}")
_SECOND_MATE = re.compile(r"(?<=[._])(R?)2(?=(_\d+)?\.f(ast)?q)")

# Limits on the YAML. They also hold after aliases are expanded, which can make a small file huge.
MAX_VALUES = 2_000_000
MAX_DEPTH = 20

# Indentation, and the space after a key. Text from a web page has no-break spaces there.
_LAYOUT = re.compile(r"^(?:-?[^\S\n])+|(?:(?<=[\s{,])|^)[\w.+-]+:[^\S\n]+(?=\S)", re.M)
_UNICODE_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")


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
        elif (other := seen.setdefault(name.casefold(), name)) != name:
            # They would share a folder on macOS.
            problems.add((section, name), f"differs from `{other}` only in case. Rename one.")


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
    elif len(config["genomes"]) > MAX_GENOMES:
        raise UsageError(f"the config is over the limit of {MAX_GENOMES:,} genomes. Split it.")

    config = schema.typed(config, schema.config_schema())
    invalid_keys = schema.check(config, problems)
    broken: set[KeyPath] = {path[:depth] for path in invalid_keys for depth in (1, 2)}
    if invalid_keys & {("genomes",), ("subsets",)}:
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
    balance = homology.pop("balance", "dynamic")
    block_residues = homology.pop("block_residues", None)
    with problems.at("homology"):
        search = SearchSettings(**homology)
    problems.raise_any()
    return Collection(genomes, subsets, search, balance, block_residues, list(files))


def with_plain_layout(text: str) -> str:
    """Replace Unicode spaces where YAML needs plain ones. Every character keeps its position."""
    if text.isascii():
        return text
    return _LAYOUT.sub(lambda found: _UNICODE_SPACE.sub(" ", found[0]), text)


def _is_verbatim(path: KeyPath) -> bool:
    """Paths and commands must stay as they are spelled on disk."""
    if path[:1] == ("genomes",):
        return any(key in FILE_KEYS for key in path[2:])
    return path in (("samples",), ("homology", "command"))


def _check_size(file: Path, values: int, depth: int) -> None:
    if values > MAX_VALUES or depth > MAX_DEPTH:
        raise UsageError(f"{file} is too large or too deeply nested to be a Kinloom config.")


def _compose(file: Path) -> yaml.Node | None:
    text, depth = with_plain_layout(read_text(file)), 0
    try:
        # Composing takes memory for every value, and overflows the C stack on deep nesting.
        for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            _check_size(file, count, depth)
        return yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.line if error.problem_mark else 0
        # The cause is often on the line before the one that cannot be parsed.
        lines = text.split("\n", at + 1)[max(0, at - 1) : at + 1]
        raise UsageError(
            f"{file}, line {at + 1}: this is not valid YAML ({error.problem}). Indent with plain "
            "spaces, and quote text that holds any of {}[],:#."
            + "".join(f"\n  | {visible(line[:200])}" for line in lines)
        ) from error
    except yaml.YAMLError as error:
        raise UsageError(f"{file} is not YAML text: {error}") from error


def read_yaml(file: Path, problems: Problems) -> dict[str, Any]:
    """Every scalar stays text, so that names such as 001, no and 1e5 survive.

    Each key's line is recorded in `problems`.
    """
    values = 0

    def convert(node: yaml.Node, path: KeyPath) -> Any:
        nonlocal values
        values += 1
        _check_size(file, values, len(path))
        if isinstance(node, yaml.ScalarNode):
            is_item = path and isinstance(path[-1], int)  # a genome may be called null
            if node.tag.endswith(":null") and not is_item:
                return None
            return node.value if _is_verbatim(path) else normalised(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*path, index)) for index, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = normalised(str(key_node.value))
            place = f"{file}, line {key_node.start_mark.line + 1}"
            if key in own:
                problems.add((*path, key), f"given again at {place}. Remove or rename one.")
                continue
            problems.places[*path, key] = place
            value = convert(value_node, (*path, key))
            if key == "<<" and isinstance(value, dict):
                inherited |= value
            else:
                own[key] = value
        return inherited | own

    root = _compose(file)
    problems.places[()] = str(file)
    content = convert(root, ()) if root else {}
    if not isinstance(content, dict):
        raise UsageError(f"{file} should hold keys such as `genomes:`, each with its value.")
    return content
