"""YAML read with every scalar as text, so that names such as 001, no and 1e5 survive."""

import re
from pathlib import Path
from typing import Any

import yaml

from kinloom.errors import UsageError
from kinloom.project.problems import KeyPath, Problems, visible
from kinloom.project.schema import FILE_KEYS
from kinloom.project.text import read_text, tidy

# Also after aliases are expanded, which can make a small file grow without end.
MAX_VALUES = 2_000_000
DEEPEST = 20

# Indentation, and the space after a key. Text from a web page has no-break spaces there.
_LAYOUT = re.compile(r"^(?:-?[^\S\n])+|(?:(?<=[\s{,])|^)[\w.+-]+:[^\S\n]+(?=\S)", re.M)
_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")


def with_plain_layout(text: str) -> str:
    """Every character keeps its position."""
    if text.isascii():
        return text
    return _LAYOUT.sub(lambda found: _ODD_SPACE.sub(" ", found[0]), text)


def _is_verbatim(path: KeyPath) -> bool:
    """Paths and commands must stay as they are spelled on disk."""
    if path[:1] == ("genomes",):
        return any(key in FILE_KEYS for key in path[2:])
    return path in (("samples",), ("homology", "command"))


def _check_size(file: Path, values: int, depth: int) -> None:
    if values > MAX_VALUES or depth > DEEPEST:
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
    values = 0

    def convert(node: yaml.Node, path: KeyPath) -> Any:
        nonlocal values
        values += 1
        _check_size(file, values, len(path))
        if isinstance(node, yaml.ScalarNode):
            is_item = path and isinstance(path[-1], int)  # a genome may be called null
            if node.tag.endswith(":null") and not is_item:
                return None
            return node.value if _is_verbatim(path) else tidy(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*path, index)) for index, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, place = tidy(str(key_node.value)), f"{file}, line {key_node.start_mark.line + 1}"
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
