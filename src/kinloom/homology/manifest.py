"""The manifest: the one record of what a homology store holds.

Each change publishes a whole new generation by exclusive link(). Of two writers that start from
the same generation, only one can publish the next.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.errors import StoreError
from kinloom.files import atomic
from kinloom.homology.layout import FORMAT, check_format, content_key
from kinloom.homology.ledger import Ledger
from kinloom.homology.segments import Segment, damaged


def _generations(homology: Path) -> list[Path]:
    return sorted(homology.glob("manifests/[0-9]*.json"))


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
    def files(self) -> set[str]:
        return {segment.file for segment in (*self.proteins, *self.genomes.values(), *self.hits)}

    def confirm_present(self) -> None:
        segments = self.homology / "segments"
        missing = self.files - {path.name for path in segments.glob("*")}
        # A running search may have merged a segment away since this manifest was read.
        if missing and Manifest.load(self.homology).generation == self.generation:
            raise damaged(segments / min(missing), self.homology, "it is missing")

    @classmethod
    def load(cls, homology: Path) -> "Manifest":
        while generations := _generations(homology):
            try:
                return cls._parse(homology, generations[-1])
            except FileNotFoundError:  # a writer has just replaced it
                continue
        # A first writer publishes before it writes anything else.
        if any(homology.glob("*/[!.]*")) and not _generations(homology):
            raise damaged(homology / "manifests", homology, "it is empty")
        return cls(homology)

    @classmethod
    def _parse(cls, homology: Path, path: Path) -> "Manifest":
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored["format"], path)
            if stored.pop("checksum") != content_key(stored):
                raise ValueError("its checksum does not match")
        except (ValueError, KeyError) as error:
            raise damaged(path, homology, error) from error
        return cls(
            homology,
            int(path.stem),
            stored["tool_version"],
            stored["settings"],
            [Segment(**entry) for entry in stored["proteins"]],
            {key: Segment(**entry) for key, entry in stored["genomes"].items()},
            stored["contents"],
            [Segment(**entry) for entry in stored["hits"]],
            Ledger.from_json(stored["ledger"]),
        )

    def publish(self) -> None:
        stored = {
            "format": FORMAT,
            "tool_version": self.tool_version,
            "settings": self.settings,
            "proteins": list(map(vars, self.proteins)),
            "genomes": {key: vars(segment) for key, segment in self.genomes.items()},
            "contents": self.contents,
            "hits": list(map(vars, self.hits)),
            "ledger": self.ledger.as_json(),
        }
        path = self.homology / "manifests" / f"{self.generation + 1:012}.json"
        overtaken = StoreError(
            f"another run is writing to {self.homology}, so this one stops. Nothing committed "
            "is lost. Let the other finish, then run again."
        )
        try:
            with atomic(path, exclusive=True) as draft:
                draft.write_text(json.dumps(stored | {"checksum": content_key(stored)}))
        except FileExistsError:
            raise overtaken from None
        # The name may have been free only because a writer far ahead had cleared it away.
        *older, newest = _generations(self.homology)
        if newest != path:
            raise overtaken
        self.generation += 1
        for outdated in older:
            outdated.unlink(missing_ok=True)
