"""The manifest: the one record of what a homology store holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from kinloom.errors import StoreError
from kinloom.homology import generations
from kinloom.homology.ledger import Ledger
from kinloom.homology.segments import Segment

Result = TypeVar("Result")


def _entry(segment: Segment) -> dict[str, Any]:
    return {"file": segment.file, "rows": segment.rows, "sha256": segment.sha256}


@dataclass
class Manifest:
    homology: Path
    generation: int = 0
    tool_version: str = ""
    settings: dict[str, object] = field(default_factory=dict)
    proteins: list[Segment] = field(default_factory=list)  # numbered by position, throughout
    genomes: dict[str, Segment] = field(default_factory=dict)
    contents: dict[str, str] = field(default_factory=dict)  # a digest of each genome's genes
    hits: list[Segment] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)

    @property
    def protein_count(self) -> int:
        return sum(segment.rows for segment in self.proteins)

    @property
    def segments(self) -> list[Segment]:
        return [*self.proteins, *self.genomes.values(), *self.hits]

    @property
    def files(self) -> set[str]:
        return {segment.file for segment in self.segments}

    @classmethod
    def load(cls, homology: Path) -> "Manifest":
        generation = generations.Generation.read(homology)
        if not (stored := generation.stored):
            return cls(homology)
        # A segment of which nothing more is recorded may hold any pair that has been searched.
        details, unknown = stored.get("details", {}), {"covers": stored["ledger"]}
        return cls(
            homology,
            generation.number,
            stored["tool_version"],
            stored["settings"],
            [Segment(**entry) for entry in stored["proteins"]],
            {key: Segment(**entry) for key, entry in stored["genomes"].items()},
            stored["contents"],
            [Segment(**entry, **details.get(entry["file"], unknown)) for entry in stored["hits"]],
            Ledger.from_json(stored["ledger"]),
        )

    def publish(self) -> None:
        details = {each.file: {"footer": each.footer, "covers": each.covers} for each in self.hits}
        stored = {
            "tool_version": self.tool_version,
            "settings": self.settings,
            "proteins": list(map(_entry, self.proteins)),
            "genomes": {key: _entry(segment) for key, segment in self.genomes.items()},
            "contents": self.contents,
            "hits": list(map(_entry, self.hits)),
            "details": details,
            "ledger": self.ledger.as_json(),
        }
        generations.publish(self.homology, self.generation + 1, stored)
        self.generation += 1


def read_steadily(homology: Path, read: Callable[[Manifest], Result]) -> Result:
    """Starts over if a running search has merged a segment away since the manifest was read."""
    while True:
        manifest = Manifest.load(homology)
        try:
            return read(manifest)
        except StoreError:
            if Manifest.load(homology).generation == manifest.generation:
                raise
