"""Which input files the stored genomes came from, so that those files can be archived."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kinloom.files import atomic
from kinloom.homology.layout import Layout
from kinloom.homology.seals import sealed_json, unsealed


def _copies(layout: Layout) -> list[Path]:
    return [layout.root / "sources.json", layout.root / "sources.spare"]


@dataclass(frozen=True)
class Sources:
    digests: dict[str, str] = field(default_factory=dict)  # of each path's content
    # The gene table last made from some content and settings, by whichever version of Kinloom.
    tables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, layout: Layout) -> "Sources":
        for path in _copies(layout):
            with suppress(OSError, ValueError):
                return cls(**unsealed(json.loads(path.read_bytes())))
        return cls()

    def add_to(self, layout: Layout) -> None:
        known = Sources.load(layout)
        merged = Sources(known.digests | self.digests, known.tables | self.tables)
        for path in _copies(layout):
            with atomic(path) as draft:
                draft.write_text(sealed_json(asdict(merged)))
