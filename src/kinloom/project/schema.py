"""Checking a config against the workflow's schema, and collecting its mistakes for one message."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from kinloom.errors import UsageError, suggest
from kinloom.project.text import visible
from kinloom.shipped import ROOT

KeyPath = tuple[str | int, ...]

MAX_SHOWN = 30

FILE_KEYS = ("reads", "assembly", "annotation", "proteins")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_WITH_THOUSANDS = re.compile(r"\d{1,3}([.,'\s]\d{3})+")
_TYPE_NAMES = {
    "object": "keys with values, such as {assembly: genome.fna}",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


@dataclass
class Problems:
    """Mistakes in the config, each with its file and line, to be reported all at once."""

    places: dict[KeyPath, str] = field(default_factory=dict)  # the file and line of each key
    found: list[str] = field(default_factory=list)

    def place(self, path: KeyPath) -> str:
        """Where the key is written, or else the nearest key above it."""
        known = (path[:end] for end in range(len(path), -1, -1) if path[:end] in self.places)
        return self.places.get(next(known, ()), "the config")

    def add(self, path: KeyPath, message: str) -> None:
        key = f"{'.'.join(map(str, path))}: " if path else ""
        self.found.append(f"{self.place(path)}: {key}{message}")

    @contextmanager
    def at(self, *path: str) -> Iterator[None]:
        """Record a UsageError that the block raises as a mistake at this key."""
        try:
            yield
        except UsageError as error:
            self.add(path, str(error))

    def raise_any(self) -> None:
        if not self.found:
            return
        lines = ["correct the config:", *map(visible, self.found[:MAX_SHOWN])]
        if len(self.found) > MAX_SHOWN:
            lines.append(f"and {len(self.found) - MAX_SHOWN} more")
        raise UsageError("\n  ".join(lines))


@functools.cache
def config_schema() -> dict[str, Any]:
    text = (ROOT / "workflow/schemas/config.schema.yaml").read_text()
    return yaml.load(text, yaml.CSafeLoader)


def genome_keys() -> list[str]:
    return list(config_schema()["properties"]["genomes"]["additionalProperties"]["properties"])


def typed(value: Any, schema: dict[str, Any]) -> Any:
    """Turn text into numbers and booleans where the schema wants them, and drop empty keys."""
    if isinstance(value, dict):
        other = schema.get("additionalProperties") or {}
        return {
            key: typed(item, schema.get("properties", {}).get(key, other))
            for key, item in value.items()
            if item is not None or other
        }
    kind = schema.get("type")
    if isinstance(value, str) and kind == "boolean":
        return _BOOLEANS.get(value.lower(), value)
    if isinstance(value, str) and value.lower() in schema.get("enum", ()):
        return value.lower()
    if isinstance(value, str) and kind == "integer" and _WITH_THOUSANDS.fullmatch(value):
        return value  # 2.000 is two in some countries and two thousand in others
    if isinstance(value, str) and kind in ("integer", "number") and _NUMBER.fullmatch(value):
        number = float(value)
        return int(number) if kind == "integer" and number.is_integer() else number
    return value


def _explain(error: ValidationError) -> list[tuple[KeyPath, str]]:
    path = tuple(error.absolute_path)
    rule: Any = error.validator_value
    if error.validator == "additionalProperties":
        known: Any = error.schema["properties"]
        given: Any = error.instance
        listing = f" The keys here are {', '.join(known)}."
        return [
            ((*path, key), f"unknown key.{suggest(str(key), known) or listing}")
            for key in given
            if key not in known
        ]
    if error.validator == "type":
        wanted = " or ".join(
            _TYPE_NAMES[kind] for kind in ([rule] if isinstance(rule, str) else rule)
        )
        found = repr(error.instance)[:80] if error.instance else "nothing"
        hint = " Write only its digits." if _WITH_THOUSANDS.fullmatch(str(error.instance)) else ""
        return [(path, f"expected {wanted}, but found {found}.{hint}")]
    if error.validator == "enum":
        return [(path, f"`{error.instance}` is not one of {', '.join(rule)}.")]
    if error.validator == "maxItems":
        return [(path, "a library is one file or a pair. Give each lane its own list.")]
    return [(path, f"{error.message}.")]


def check(config: dict[str, Any], problems: Problems) -> set[KeyPath]:
    """Report what breaks the schema, and return the keys at fault."""
    errors = Draft202012Validator(config_schema()).iter_errors(config)
    explained = [problem for error in errors for problem in _explain(error)]
    for path, message in explained:
        problems.add(path, message)
    return {path for path, _ in explained}
