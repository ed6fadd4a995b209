"""The manifest's files. Snakemake reads them while it plans, so this imports no heavy library.

Each change publishes a whole new generation by exclusive link(). Of two writers that start from
the same generation, only one can publish the next. Each generation has a spare copy, because no
segment can be used without it.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kinloom.errors import OvertakenError, StoreError
from kinloom.files import atomic
from kinloom.homology.layout import FORMAT, check_format
from kinloom.homology.seals import MISSING, sealed_json, unsealed


def _files(homology: Path) -> dict[Path, int]:
    copies = (path for path in homology.glob("manifests/*") if path.suffix in (".json", ".spare"))
    return {path: int(path.stem) for path in copies if path.stem.isdecimal()}


def newest(homology: Path) -> int:
    return max(_files(homology).values(), default=0)


def _copies(homology: Path, number: int) -> tuple[Path, Path]:
    main = homology / "manifests" / f"{number:012}.json"
    return main, main.with_suffix(".spare")


def _parse(path: Path) -> dict[str, Any]:
    stored = json.loads(path.read_bytes())
    if isinstance(stored, dict) and isinstance(found := stored.get("format"), int) and found > 0:
        check_format(found, path)
    return unsealed(stored)


def _unmendable(homology: Path, cause: str) -> StoreError:
    return StoreError(
        f"{homology / 'manifests'} is damaged: {cause}. Restore it from a backup, or delete "
        f"{homology} to search again."
    )


@dataclass(frozen=True)
class Generation:
    homology: Path
    number: int = 0
    stored: dict[str, Any] = field(default_factory=dict)
    faults: dict[Path, str] = field(default_factory=dict)  # of the copies that were looked at

    @classmethod
    def read(cls, homology: Path, *, both_copies: bool = False) -> "Generation":
        while number := newest(homology):
            main, spare = _copies(homology, number)
            stored: dict[str, Any] = {}
            faults: dict[Path, str] = {}
            for path in (main, spare):
                try:
                    stored = _parse(path) if both_copies or not stored else stored
                except FileNotFoundError:
                    faults |= {main: MISSING} if path == main else {}  # the spare comes later
                except ValueError as error:
                    faults[path] = str(error)
            if faults and newest(homology) != number:  # a writer has just replaced it
                continue
            if not stored:
                raise _unmendable(homology, "no copy of the manifest can be read")
            return cls(homology, number, stored, faults)
        # A first writer publishes before it writes anything else.
        if any(homology.glob("*/[!.]*")):
            if newest(homology):
                return cls.read(homology, both_copies=both_copies)
            raise _unmendable(homology, "it is empty")
        return cls(homology)

    @property
    def is_newest(self) -> bool:
        return newest(self.homology) == self.number

    @property
    def checksums(self) -> dict[Path, str]:
        """The SHA-256 of each segment."""
        proteins, hits = (self.stored.get(kind, []) for kind in ("proteins", "hits"))
        entries = (*proteins, *self.stored.get("genomes", {}).values(), *hits)
        return {self.homology / "segments" / entry["file"]: entry["sha256"] for entry in entries}

    def restore_copies(self) -> None:
        for path in self.faults:
            with atomic(path) as draft:
                draft.write_text(sealed_json(self.stored))


def publish(homology: Path, number: int, stored: dict[str, Any]) -> None:
    main, spare = _copies(homology, number)
    text = sealed_json({"format": FORMAT} | stored)
    overtaken = OvertakenError(
        f"another run is writing to {homology}, so this one stops. Nothing committed is lost. "
        "Let the other finish, then run again."
    )
    try:
        with atomic(main, exclusive=True) as draft:
            draft.write_text(text)
    except FileExistsError:
        raise overtaken from None
    # The name may have been free only because a writer far ahead had cleared it away.
    present = _files(homology)
    if max(present.values()) != number:
        raise overtaken
    with atomic(spare) as draft:
        draft.write_text(text)
    for path, other in present.items():
        if other < number:
            path.unlink(missing_ok=True)
