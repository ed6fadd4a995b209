"""A project folder, new or not, and adding genomes to its config.

The config is edited as text, so that its comments and layout stay.
"""

import math
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from kinloom.errors import UsageError
from kinloom.files import atomic
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.config import MAX_GENOMES, read_yaml, with_plain_layout
from kinloom.project.genome import SEQUENCE_KEYS
from kinloom.project.init.candidates import Candidate, split_accession
from kinloom.project.init.files import FileId, absolute, file_id
from kinloom.project.schema import FILE_KEYS, Problems
from kinloom.project.sheet import read_sheet
from kinloom.project.text import user_path
from kinloom.shipped import ROOT

SLURM_PROFILE = Path("slurm/config.yaml")

TEMPLATE = """\
# A Kinloom project. Relative paths start from the project folder. A genome is one of:
#   iso1:  {reads: [data/iso1_R1.fq.gz, data/iso1_R2.fq.gz]}
#   g27:   {assembly: data/G27.fna.gz}
#   k12:   {annotation: data/k12.gbff.gz}
#   yeast: {proteins: data/yeast.faa}
genomes:

# homology:
#   engine: builtin # or blast, diamond, command
#   evalue: 1.0e-5

# subsets:
#   all: {method: species} # `strains` suits many genomes of one species
#   pylori: {genomes: [iso1, g27], method: strains}
"""


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value


def _accession(entry: Mapping[str, Any]) -> str:
    return str(entry.get("accession") or "")


class ProjectFolder:
    """Unlike a Project's, its config may have no genomes yet, or name files that are missing."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(
                f"{path} is a file. The project's folder comes first: kinloom init DIR FILE..."
            )
        self.path, self.config = absolute(path), path / DEFAULT_CONFIG
        self.is_new = not self.config.exists()
        problems = Problems()
        self._content = {} if self.is_new else read_yaml(self.config, problems)
        self._text = TEMPLATE if self.is_new else self.config.read_bytes().decode()
        listed = self._content.get("genomes") or {}
        if not isinstance(listed, dict):
            problems.add(("genomes",), "expected names, each with its files.")
            listed = {}
        self.genomes: dict[str, Any] = dict(listed)
        if isinstance(sheet := self._content.get("samples"), str):
            read_sheet(self._resolve(sheet), self.genomes, problems)
        problems.raise_any()
        self._entries = {key: each for key, each in self.genomes.items() if isinstance(each, dict)}

    def _resolve(self, text: str) -> Path:
        return self.path / user_path(text, self.path)

    @cached_property
    def _owners(self) -> dict[tuple[FileId | None, str], str]:
        return {
            (own_id, split_accession(_accession(entry))[1]): name
            for name, entry in self._entries.items()
            for text in _strings([entry.get(key) for key in FILE_KEYS])
            if (own_id := file_id(self._resolve(text)))
        }

    def owner_of(self, path: Path, accession: str = "") -> str | None:
        """The name of the genome that already uses this file, or this accession of a zip."""
        own_id, number = file_id(path), split_accession(accession)[1]
        return self._owners.get((own_id, number)) or self._owners.get((own_id, ""))

    def candidates(self) -> dict[str, Candidate]:
        """The project's genomes that are not given as reads, with those files that exist."""
        candidates = {}
        for name, entry in self._entries.items():
            texts = {key: entry[key] for key in SEQUENCE_KEYS if isinstance(entry.get(key), str)}
            paths = {key: self._resolve(text) for key, text in texts.items()}
            # Path.is_file raises on an overlong name.
            if files := {key: path for key, path in paths.items() if os.path.isfile(path)}:  # noqa: PTH113
                candidates[name] = Candidate(name, self.path, files, accession=_accession(entry))
        return candidates

    def _config_path(self, file: Path) -> str:
        """Relative within the project, so that the folder can be moved."""
        inside = file.is_relative_to(self.path) and str(file.relative_to(self.path))
        return inside if inside and not inside.startswith("~") else str(file)

    def _entry(self, candidate: Candidate) -> dict[str, Any]:
        if candidate.files:
            files = {key: self._config_path(path) for key, path in candidate.files.items()}
            return files | ({"accession": candidate.accession} if candidate.accession else {})
        libraries = [list(map(self._config_path, library)) for library in candidate.libraries]
        return {"reads": libraries[0] if len(libraries) == 1 else libraries}

    def add(self, new: Mapping[str, Candidate]) -> None:
        if len(self.genomes) + len(new) > MAX_GENOMES:
            raise UsageError(f"that is over the limit of {MAX_GENOMES:,} genomes. Give fewer.")
        if not (new or self.is_new):
            return
        entries = {name: self._entry(candidate) for name, candidate in new.items()}
        lines = [_entry_line(name, entry) for name, entry in entries.items()]
        genomes = (self._content.get("genomes") or {}) | entries
        target = self.config.resolve()  # a link stays a link
        with atomic(target, exclusive=self.is_new) as draft:
            draft.write_bytes(_with_genomes(self._text, lines).encode())
            written = None
            with suppress(UsageError):
                written = read_yaml(draft, Problems())
            if written != self._content | {"genomes": genomes or None}:
                raise UsageError(
                    f"{self.config} is laid out in a way that cannot be extended safely, so it is "
                    "unchanged. Add these under `genomes` yourself:\n  " + "\n  ".join(lines)
                )
            if not self.is_new:
                shutil.copymode(target, draft)
                if target.read_bytes().decode() != self._text:
                    raise UsageError(f"{self.config} was changed meanwhile. Run this again.")

    def copy_slurm_profile(self) -> bool:
        target = self.path / SLURM_PROFILE
        if target.exists():
            return False
        with atomic(target, exclusive=True) as draft:
            shutil.copyfile(ROOT / "profiles" / SLURM_PROFILE, draft)
        return True


def _entry_line(name: str, entry: Mapping[str, Any]) -> str:
    text = yaml.safe_dump(
        {name: entry}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return text.strip()[1:-1]


def _genome_events(text: str) -> tuple[yaml.Event | None, list[Any]]:
    """The key `genomes`, and the parser's events for its value."""
    key, value, depth, position = None, [], 0, 0
    for event in yaml.parse(with_plain_layout(text), yaml.SafeLoader):
        is_top = depth == 1 and isinstance(event, yaml.NodeEvent)
        position += is_top
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if key:
            value.append(event)
            if depth == 1:
                break
        elif is_top and position % 2 and getattr(event, "value", None) == "genomes":
            key = event
    return key, value


def _with_genomes(text: str, lines: list[str]) -> str:
    """The caller checks the result, as YAML can be written in ways that this does not foresee."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text += "" if text.endswith("\n") or not text else newline
    key, value = _genome_events(text)
    if not (key and key.start_mark):
        return text + "".join(
            f"{line}{newline}" for line in ["genomes:", *(f"  {x}" for x in lines)]
        )

    first, last = value[0], value[-1]
    indent = key.start_mark.column + 2
    if len(value) <= 2:  # nothing, `null` or `{}`
        start, end = first.start_mark.index, last.end_mark.index
        text, after = text[:start].rstrip(" ") + text[end:], key.start_mark.index
    elif first.flow_style:
        at = value[-2].end_mark.index
        return text[:at] + "".join(f",{newline}{' ' * indent}{line}" for line in lines) + text[at:]
    else:
        # The end of a block has no extent, and lies after any comments that follow the block.
        written = [each for each in value if each.end_mark.index > each.start_mark.index]
        indent, after = value[1].start_mark.column, written[-1].end_mark.index - 1
    at = text.index("\n", after) + 1
    return text[:at] + "".join(f"{' ' * indent}{line}{newline}" for line in lines) + text[at:]
