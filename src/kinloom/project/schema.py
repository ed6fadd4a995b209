"""Typing and checking a config against the workflow's schema."""

import functools
import re
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from kinloom.errors import suggest
from kinloom.project.problems import KeyPath, Problems
from kinloom.shipped import ROOT

FILE_KEYS = ("reads", "assembly", "annotation", "proteins")

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d{1,18}\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_GROUPED = re.compile(r"\d{1,3}([.,'\s]\d{3})+")
_SPOKEN = {
    "object": "keys with values, such as {assembly: genome.fna}",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


@functools.cache
def config_schema() -> dict[str, Any]:
    text = (ROOT / "workflow/schemas/config.schema.yaml").read_text()
    return yaml.load(text, yaml.CSafeLoader)


def genome_keys() -> list[str]:
    return list(config_schema()["properties"]["genomes"]["additionalProperties"]["properties"])


def typed(value: Any, schema: dict[str, Any]) -> Any:
    """Turn text into numbers and truth values where the schema wants them, and drop empty keys."""
    if isinstance(value, dict):
        other = schema.get("additionalProperties") or {}
        return {
            key: typed(item, schema.get("properties", {}).get(key, other))
            for key, item in value.items()
            if item is not None or other
        }
    kind = schema.get("type")
    if isinstance(value, str) and kind == "boolean":
        return _TRUTH.get(value.lower(), value)
    if isinstance(value, str) and value.lower() in schema.get("enum", ()):
        return value.lower()
    if isinstance(value, str) and kind == "integer" and _GROUPED.fullmatch(value):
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
        wanted = " or ".join(_SPOKEN[kind] for kind in ([rule] if isinstance(rule, str) else rule))
        found = repr(error.instance)[:80] if error.instance else "nothing"
        hint = " Write only its digits." if _GROUPED.fullmatch(str(error.instance)) else ""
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
