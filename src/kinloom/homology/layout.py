"""Where things lie in `store/`, and the receipts of finished searches.

Snakemake reads this while it plans, so it imports no heavy library.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.errors import StoreError
from kinloom.files import atomic
from kinloom.search.settings import SearchSettings

FORMAT = 1
ASSEMBLY_WORK = Path("work/assembling")


def assembly_work(key: str) -> Path:
    """For an unfinished assembly, whose stages must all come from one version."""
    return ASSEMBLY_WORK / f"{key}-v{ASSEMBLER_VERSION}"


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def check_format(found: int, path: Path) -> None:
    if found != FORMAT:
        raise StoreError(
            f"{path} says store format {found}, but this Kinloom reads format {FORMAT}. "
            "Nothing was changed. Upgrade Kinloom."
        )


@dataclass(frozen=True)
class Layout:
    root: Path = Path("store")

    def __post_init__(self) -> None:
        if self._marker.exists():
            text = self._marker.read_text(errors="replace").strip()
            if not (text.isascii() and text.isdecimal() and len(text) < 9):
                raise StoreError(
                    f"{self._marker} is damaged: it holds no format number. If no newer Kinloom "
                    "has used this store, delete that file."
                )
            check_format(int(text), self._marker)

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

    def labels(self, subset: str) -> Path:
        return self.root / "orthology" / subset

    def _named(self, folder: str, pattern: str) -> list[Path]:
        """Neither drafts, nor what is set aside, nor anything that a user has put there."""
        return sorted(p for p in self.root.glob(f"{folder}/*") if re.fullmatch(pattern, p.name))

    def assemblies(self) -> list[Path]:
        return self._named("assemblies", "[0-9a-f]{24}")

    def gene_tables(self) -> list[Path]:
        return self._named("genomes", r"[0-9a-f]{24}\.parquet")

    def homologies(self) -> list[Path]:
        return self._named("homology", "[a-z]+-[0-9a-f]{12}")

    def label_histories(self) -> list[Path]:
        return [path for path in self._named("orthology", "[^.].*") if path.is_dir()]

    def void_receipts(self, key: str) -> None:
        """Before a gene table is made again: it may differ from the one that was searched."""
        for homology in self.homologies():
            Receipts(homology).void(lambda genomes: key in genomes)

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

    def _listed(self) -> dict[Path, frozenset[str]]:
        listed = {}
        for path in sorted(self.homology.glob("receipts/[!.]*.txt")):
            with suppress(FileNotFoundError):  # another job has just removed it
                listed[path] = frozenset(path.read_text(errors="replace").split())
        return listed

    def read(self) -> dict[Path, frozenset[str]]:
        # The name is a checksum. A damaged receipt only costs a job that finds nothing to do.
        return {path: keys for path, keys in self._listed().items() if self.path(keys) == path}

    def damaged(self) -> list[Path]:
        return [path for path, keys in self._listed().items() if self.path(keys) != path]

    def void(self, applies: Callable[[frozenset[str]], bool] = lambda genomes: True) -> None:
        for path, genomes in self.read().items():
            if applies(genomes):
                with suppress(FileNotFoundError, PermissionError):
                    path.unlink()

    def write(self, genomes: Collection[str]) -> None:
        outdated = [path for path, covered in self.read().items() if covered < set(genomes)]
        with atomic(self.path(genomes)) as draft:
            draft.write_text("".join(f"{key}\n" for key in sorted(set(genomes))))
        for path in outdated:
            path.unlink(missing_ok=True)
