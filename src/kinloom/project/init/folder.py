"""A project folder, new or not, that genomes are added to."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kinloom.errors import UsageError
from kinloom.files import atomic
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.config import MAX_GENOMES
from kinloom.project.genome import SEQUENCE_KEYS
from kinloom.project.init.config_text import TEMPLATE, entry_line, with_genomes
from kinloom.project.init.finding import Identity, absolute, identity_of
from kinloom.project.init.forms import Form
from kinloom.project.init.names import split_accession
from kinloom.project.problems import Problems
from kinloom.project.schema import FILE_KEYS
from kinloom.project.sheet import read_sheet
from kinloom.project.text import user_path
from kinloom.project.yaml_file import read_yaml
from kinloom.shipped import ROOT

SLURM_PROFILE = Path("slurm/config.yaml")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _accession(entry: Mapping[str, Any]) -> str:
    return str(entry.get("accession") or "")


class ProjectFolder:
    """Its config need not be complete: it may have no genomes yet, or name files to come."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(
                f"{path} is a file. The project's folder comes first: kinloom init DIR FILE..."
            )
        self.path, self.config = absolute(path), path / DEFAULT_CONFIG
        self.is_new = not self.config.exists()
        self._text = TEMPLATE
        self._content: dict[str, Any] = {}
        self.genomes: dict[str, Any] = {}
        if not self.is_new:
            self._read()

    def _read(self) -> None:
        problems = Problems()
        self._content = read_yaml(self.config, problems)
        self._text = self.config.read_bytes().decode()
        listed = self._content.get("genomes") or {}
        if isinstance(listed, dict):
            self.genomes = dict(listed)
        else:
            problems.add(("genomes",), "expected names, each with its files.")
        if isinstance(sheet := self._content.get("samples"), str):
            read_sheet(self._located(sheet), self.genomes, problems)
        problems.raise_any()

    def _located(self, text: str) -> Path:
        return self.path / user_path(text, self.path)

    @cached_property
    def _entries(self) -> dict[str, dict[str, Any]]:
        return {name: entry for name, entry in self.genomes.items() if isinstance(entry, dict)}

    @cached_property
    def _owners(self) -> dict[tuple[Identity | None, str], str]:
        return {
            (identity, split_accession(_accession(entry))[1]): name
            for name, entry in self._entries.items()
            for text in _texts([entry.get(key) for key in FILE_KEYS])
            if (identity := identity_of(self._located(text)))
        }

    def owner_of(self, path: Path, accession: str = "") -> str | None:
        """The genome that has this file, or this genome of a zip."""
        identity, number = identity_of(path), split_accession(accession)[1]
        return self._owners.get((identity, number)) or self._owners.get((identity, ""))

    def forms(self) -> dict[str, Form]:
        """Its genomes that are not reads, with the files that are there."""
        forms = {}
        for name, entry in self._entries.items():
            texts = {key: entry[key] for key in SEQUENCE_KEYS if isinstance(entry.get(key), str)}
            paths = {key: self._located(text) for key, text in texts.items()}
            # Path.is_file raises on an overlong name.
            if files := {key: path for key, path in paths.items() if os.path.isfile(path)}:  # noqa: PTH113
                forms[name] = Form(name, self.path, files, accession=_accession(entry))
        return forms

    def spell(self, file: Path) -> str:
        """Relative within the project, so that the folder can be moved."""
        inside = file.is_relative_to(self.path) and str(file.relative_to(self.path))
        return inside if inside and not inside.startswith("~") else str(file)

    def _entry(self, form: Form) -> dict[str, Any]:
        if form.files:
            files = {key: self.spell(path) for key, path in form.files.items()}
            return files | ({"accession": form.accession} if form.accession else {})
        libraries = [list(map(self.spell, library)) for library in form.libraries]
        return {"reads": libraries[0] if len(libraries) == 1 else libraries}

    def add(self, new: Mapping[str, Form]) -> None:
        if len(self.genomes) + len(new) > MAX_GENOMES:
            raise UsageError(f"that is over the limit of {MAX_GENOMES:,} genomes. Give fewer.")
        if not (new or self.is_new):
            return
        entries = {name: self._entry(form) for name, form in new.items()}
        lines = [entry_line(name, entry) for name, entry in entries.items()]
        genomes = (self._content.get("genomes") or {}) | entries
        target = self.config.resolve()  # a link stays a link
        with atomic(target, exclusive=self.is_new) as draft:
            draft.write_bytes(with_genomes(self._text, lines).encode())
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
