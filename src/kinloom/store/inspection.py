"""Checking the store's files against their checksums, and quarantining those that fail.

Planning only looks, and counts a damaged file as missing. The run's first job looks again and
quarantines it, and the other jobs then make whatever is missing.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.files import remove, sha256_of
from kinloom.store.assemblies import is_outdated_rejection
from kinloom.store.backups import Versions, label_versions, manifest_versions, source_versions
from kinloom.store.checksums import (
    INSPECTION_CACHE,
    MISMATCH,
    MISSING,
    Digest,
    examine_changed,
    fault_of,
    is_intact,
    quarantine,
)
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers
from kinloom.store.manifest import Manifest
from kinloom.store.rejections import REJECTED_BY, table_rejected_by

SEGMENT_REMEDIES = {
    "hits": "Its pairs will be searched again.",
    "genome": "It will be made again from the gene table, with no search.",
    "proteins": "It will be made again from the gene tables, with no search.",
}


@dataclass(frozen=True)
class Needs:
    """What a config relies on: keys, the name of its folder of hits, and its subsets."""

    assemblies: list[str]
    genomes: list[str]
    homology: str
    subsets: list[str]


@dataclass(frozen=True)
class Damage:
    path: Path
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path} is damaged: {self.cause}. {self.remedy}"


@dataclass
class Inspection:
    cache: Path | None = None  # with one, only files that have changed are read
    repairs: bool = False  # otherwise nothing in the store is changed
    retries: bool = False  # whether an earlier version's rejections count as missing
    unusable: set[Path] = field(default_factory=set)
    found: list[Damage] = field(default_factory=list)
    files: int = 0

    def _examine(self, paths: Iterable[Path], examine: Digest) -> dict[Path, str]:
        """Leaves out files that do not exist, as a running job may remove one at any moment."""
        paths = list(paths)
        while True:
            paths = [path for path in paths if path.is_file()]
            with suppress(FileNotFoundError):
                examined = examine_changed(paths, examine, self.cache)
                self.files += len(examined)
                return examined

    def _digests_in(self, folders: Iterable[Path]) -> Digest:
        digests = self._examine((path for each in folders for path in each.glob("*")), sha256_of)
        return lambda path: digests.get(path) or sha256_of(path)

    def quarantine(self, path: Path, cause: str, remedy: str) -> None:
        self.unusable.add(path)
        # A missing file that is back by now is being restored, and is most likely sound.
        if self.repairs and cause != MISSING:
            quarantine(path)
        self.found.append(Damage(path, cause, remedy))

    def discard(self, *paths: Path) -> None:
        """For what holds no work: a done marker or a rejection."""
        self.unusable.update(paths)
        if self.repairs:
            remove(paths)

    def invalidate(self, done_marker: Path, cause: str) -> None:
        self.discard(done_marker)
        self.found.append(Damage(done_marker, cause, "Only what is missing will be searched."))

    def gene_tables(self, paths: Iterable[Path]) -> None:
        def examine(path: Path) -> str:
            content = path.read_bytes()
            return table_rejected_by(content) if is_intact(content) else MISMATCH

        for path, found in self._examine(paths, examine).items():
            if found == MISMATCH:
                self.quarantine(path, MISMATCH, "Its genes will be found again.")
            elif self.retries and found not in ("", REJECTED_BY):
                self.discard(path)

    def assemblies(self, folders: list[Path]) -> None:
        digest = self._digests_in(folders)
        for folder in filter(Path.exists, folders):
            if fault := fault_of(folder, digest):
                self.quarantine(folder, fault, "Its reads will be assembled again.")
            elif self.retries and is_outdated_rejection(folder):
                self.discard(folder)

    def backups(self, records: list[Versions]) -> None:
        digest = self._digests_in(copy for each in records for copy in each.copies(each.newest()))
        for versions in records:
            faults = versions.faults(digest)
            remedy = "Its copy takes its place."
            if len(faults) > 1:
                remedy = str(versions.lost("Its copy is damaged too"))
            self.found += [Damage(path, cause, remedy) for path, cause in faults.items()]
            if faults and self.repairs:
                versions.repair()

    def homology(self, homology: Path) -> None:
        markers = DoneMarkers(homology)
        done = markers.read()  # before the manifest, which is never behind them
        while True:
            manifest = Manifest.load(homology)
            listed = {manifest.path_of(each): each.sha256 for each in manifest.segments}
            digests = self._examine(listed, sha256_of)
            if len(digests) == len(listed) or manifest.is_newest:  # else a search merged some
                break
        self.backups([manifest_versions(homology)])
        lost = [path for path in listed if digests.get(path) != listed[path]]
        if lost:
            self.discard(*done)
        for path in lost:
            cause = MISMATCH if path in digests else MISSING
            self.quarantine(path, cause, SEGMENT_REMEDIES[path.name.partition("-")[0]])
        for path in markers.damaged():
            self.invalidate(path, MISMATCH)
        for path, genomes in done.items():
            if not genomes <= manifest.genomes.keys():
                self.invalidate(path, "it names a genome that the manifest lacks")


def inspect(store: Store, needs: Needs, *, repairs: bool = False) -> Inspection:
    """Check the files that a config needs, reading only those whose size or dates have changed.

    Silent corruption is left to the job that reads the file, or to `kinloom verify`.
    """
    inspection = Inspection(INSPECTION_CACHE, repairs, retries=True)
    inspection.assemblies(list(map(store.assembly, needs.assemblies)))
    inspection.gene_tables(map(store.genes, needs.genomes))
    inspection.homology(store.root / "homology" / needs.homology)
    histories = (label_versions(store.labels(subset)) for subset in needs.subsets)
    inspection.backups([source_versions(store.sources), *histories])
    return inspection
