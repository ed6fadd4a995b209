"""Where things lie in `store/`, and the number of its format."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from kinloom.errors import StoreError
from kinloom.files import atomic
from kinloom.search.settings import SearchSettings

# Files of format 1 are read as they are, so upgrading a store only raises this number in it.
FORMAT = 2


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{path} says store format {found}, but this Kinloom reads formats up to {FORMAT}. "
            "Nothing was changed. Upgrade Kinloom."
        )


@dataclass(frozen=True)
class Store:
    root: Path = Path("store")

    def __post_init__(self) -> None:
        check_format(self._format(), self.root / "format")

    def _format(self) -> int:
        """Zero for a store that has not been created."""
        marker = self.root / "format"
        text = marker.read_text(errors="replace").strip() if marker.exists() else "0"
        if not re.fullmatch("[0-9]{1,8}", text):
            raise StoreError(
                f"{marker} is damaged: it holds no format number. If no newer Kinloom has used "
                "this store, delete that file."
            )
        return int(text)

    def open_for_writing(self) -> None:
        if self._format() < FORMAT:
            with atomic(self.root / "format") as draft:
                draft.write_text(f"{FORMAT}\n")

    def assembly(self, key: str) -> Path:
        return self.root / "assemblies" / key

    def genes(self, key: str) -> Path:
        return self.root / "genomes" / f"{key}.parquet"

    def homology(self, settings: SearchSettings) -> Path:
        # The settings are listed one by one, so that a new one does not orphan stored hits.
        key = content_key(settings.evalue, settings.sensitivity, settings.command)
        return self.root / "homology" / f"{settings.engine}-{key[:12]}"

    def labels(self, subset: str) -> Path:
        return self.root / "orthology" / subset

    @property
    def sources(self) -> Path:
        return self.root / "sources"

    def _named(self, folder: str, pattern: str) -> list[Path]:
        """Leaves out drafts, quarantined files and anything that a user has put there."""
        return sorted(p for p in self.root.glob(f"{folder}/*") if re.fullmatch(pattern, p.name))

    def assemblies(self) -> list[Path]:
        return self._named("assemblies", "[0-9a-f]{24}")

    def gene_tables(self) -> list[Path]:
        return self._named("genomes", r"[0-9a-f]{24}\.parquet")

    def homologies(self) -> list[Path]:
        return self._named("homology", "[a-z]+-[0-9a-f]{12}")

    def label_histories(self) -> list[Path]:
        return [path for path in self._named("orthology", "[^.].*") if path.is_dir()]


def segments_folder(homology: Path) -> Path:
    return homology / "segments"
