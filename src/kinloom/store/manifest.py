"""The manifest: the one record of which segments and searches a folder of hits holds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kinloom.store.backups import manifest_versions
from kinloom.store.checksums import checked_json, read_checked_json
from kinloom.store.layout import FORMAT, segments_folder
from kinloom.store.ledger import Ledger, Rectangles


@dataclass(frozen=True)
class Segment:
    file: str
    rows: int
    sha256: str
    # Of hits only: the checksum of the Parquet footer, and the searches that the rows come from.
    footer: str = ""
    covers: Rectangles = field(default_factory=list, compare=False)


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

    @property
    def is_newest(self) -> bool:
        return manifest_versions(self.homology).newest() == self.generation

    def path_of(self, segment: Segment) -> Path:
        return segments_folder(self.homology) / segment.file

    def missing_files(self) -> set[str]:
        return self.files - {path.name for path in segments_folder(self.homology).glob("*")}

    @classmethod
    def load(cls, homology: Path) -> "Manifest":
        versions = manifest_versions(homology)
        # A first writer publishes a manifest before it writes anything else.
        is_in_use = any(homology.glob("*/[!.]*"))
        generation, stored = versions.read(read_checked_json)
        if not stored:
            if is_in_use:
                raise versions.lost(f"{homology / 'manifests'} is damaged: it is empty")
            return cls(homology)
        return cls(
            homology,
            generation,
            stored["tool_version"],
            stored["settings"],
            [Segment(**entry) for entry in stored["proteins"]],
            {key: Segment(**entry) for key, entry in stored["genomes"].items()},
            stored["contents"],
            [Segment(**entry, **stored["details"][entry["file"]]) for entry in stored["hits"]],
            Ledger.from_json(stored["ledger"]),
        )

    def publish(self) -> None:
        details = {each.file: {"footer": each.footer, "covers": each.covers} for each in self.hits}
        stored = {
            "format": FORMAT,
            "tool_version": self.tool_version,
            "settings": self.settings,
            "proteins": list(map(_entry, self.proteins)),
            "genomes": {key: _entry(segment) for key, segment in self.genomes.items()},
            "contents": self.contents,
            "hits": list(map(_entry, self.hits)),
            "details": details,
            "ledger": self.ledger.as_json(),
        }
        versions = manifest_versions(self.homology)
        versions.publish(self.generation + 1, lambda path: path.write_bytes(checked_json(stored)))
        self.generation += 1
