"""Where things lie in `store/`, and the receipts of finished searches.

Snakemake reads this while it plans, so it imports no heavy library.
"""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kinloom.errors import StoreError
from kinloom.files import atomic
from kinloom.search.settings import SearchSettings

FORMAT = 1


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def check_format(found: object, path: Path) -> None:
    if found != FORMAT:
        raise StoreError(
            f"{path} says store format {found!r}, but this Kinloom reads format {FORMAT}. "
            "Nothing was changed. Upgrade Kinloom."
        )


@dataclass(frozen=True)
class Layout:
    root: Path = Path("store")

    def __post_init__(self) -> None:
        if self._marker.exists():
            text = self._marker.read_text(errors="replace").strip()
            check_format(int(text) if text.isdecimal() else text, self._marker)

    @property
    def _marker(self) -> Path:
        return self.root / "format"

    def create(self) -> None:
        if not self._marker.exists():
            with atomic(self._marker) as draft:
                draft.write_text(f"{FORMAT}\n")

    def assembly(self, key: str) -> Path:
        return self.root / "assemblies" / key

    def genes(self, key: str) -> Path:
        return self.root / "genomes" / f"{key}.parquet"

    def void_receipts(self, key: str) -> None:
        """Before a gene table is made again: it may differ from the one that was searched."""
        for homology in self.root.glob("homology/*"):
            for path, genomes in Receipts(homology).read().items():
                if key in genomes:
                    path.unlink(missing_ok=True)

    def homology(self, settings: SearchSettings) -> Path:
        # Spelled out, so that a setting added later does not orphan the stores that exist.
        key = content_key(settings.evalue, settings.sensitivity, settings.command)
        return self.root / "homology" / f"{settings.engine}-{key[:12]}"


@dataclass(frozen=True)
class Receipts:
    """Each receipt lists genomes, by key, of which every pair has been searched."""

    homology: Path

    def path(self, genomes: Collection[str]) -> Path:
        return self.homology / "receipts" / f"{content_key(*sorted(set(genomes)))}.txt"

    def read(self) -> dict[Path, frozenset[str]]:
        listed = {}
        for path in sorted(self.homology.glob("receipts/[!.]*.txt")):
            with suppress(FileNotFoundError):  # another job has just removed it
                listed[path] = frozenset(path.read_text(errors="replace").split())
        # The name is a checksum. A damaged receipt only costs a job that finds nothing to do.
        return {path: genomes for path, genomes in listed.items() if self.path(genomes) == path}

    def write(self, genomes: Collection[str]) -> None:
        outdated = [path for path, covered in self.read().items() if covered < set(genomes)]
        with atomic(self.path(genomes)) as draft:
            draft.write_text("".join(f"{key}\n" for key in sorted(set(genomes))))
        for path in outdated:
            path.unlink(missing_ok=True)
