"""YAML read with every scalar as text, so that names such as 001, no and 1e5 survive."""

from pathlib import Path
from typing import Any

import yaml

from kinloom.collection.problems import KeyPath, Problems
from kinloom.collection.text import read_text
from kinloom.errors import UsageError

# Aliases can make a small file expand without end.
MOST_VALUES = 1_000_000
DEEPEST = 20


def read_yaml(file: Path, problems: Problems) -> dict[str, Any]:
    values = 0

    def convert(node: yaml.Node, path: KeyPath) -> Any:
        nonlocal values
        values += 1
        if values > MOST_VALUES or len(path) > DEEPEST:
            raise UsageError(f"{file} is too large or too deeply nested to be a Kinloom config.")
        if isinstance(node, yaml.ScalarNode):
            is_item = path and isinstance(path[-1], int)  # a genome may be called null
            return None if node.tag.endswith(":null") and not is_item else node.value
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*path, index)) for index, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, place = str(key_node.value), f"{file}, line {key_node.start_mark.line + 1}"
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

    try:
        root = yaml.compose(read_text(file), yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{file}, line {line}: this is not valid YAML ({error.problem}). Indent with spaces, "
            "and quote text that holds any of {}[],:#."
        ) from error
    except yaml.YAMLError as error:
        raise UsageError(f"{file} is not YAML text: {error}") from error
    problems.places[()] = str(file)
    content = convert(root, ()) if root else {}
    if not isinstance(content, dict):
        raise UsageError(f"{file} should hold keys such as `genomes:`, each with its value.")
    return content
