"""Checking the store's files against their checksums, and setting aside those that fail.

Planning only looks, and counts a damaged file as missing. The run's first job looks again and sets
it aside. Snakemake calls this while it plans, so it imports no heavy library.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.collection.digests import examine_changed
from kinloom.collection.project import Project
from kinloom.files import remove, sha256_of
from kinloom.homology.generations import Generation
from kinloom.homology.layout import Receipts
from kinloom.homology.rejections import REJECTED_BY, is_outdated_rejection, table_rejected_by
from kinloom.homology.seals import (
    INSPECTED,
    MISMATCH,
    MISSING,
    folder_fault,
    parquet_fault,
    set_aside,
)
from kinloom.orthology.spare import copies_of_newest, faulty_copies, keep_both_copies

REMEDIES = {
    "copy": "Its copy takes its place.",
    "labels": "Its copy is damaged too. Restore one from a backup, or delete the subset's "
    "folder, which gives the same groups with new labels.",
    "genes": "Its genes will be found again.",
    "hits": "Its pairs will be searched again.",
    "genome": "It will be made again from the gene table, with no search.",
    "proteins": "It will be made again from the gene tables, with no search.",
}


@dataclass(frozen=True)
class Damage:
    path: Path
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path} is damaged: {self.cause}. {self.remedy}"


@dataclass
class Inspection:
    """With a `memory`, only files that have been touched since the last time are read."""

    memory: Path | None = None
    repairs: bool = False  # otherwise nothing in the store is changed
    unusable: set[Path] = field(default_factory=set)
    found: list[Damage] = field(default_factory=list)
    files: int = 0

    def _examine(self, paths: Iterable[Path], examine: Callable[[Path], str]) -> dict[Path, str]:
        """Leaves out those that do not exist, as a running job may remove one at any moment."""
        paths = list(paths)
        while True:
            present = [path for path in paths if path.is_file()]
            with suppress(FileNotFoundError):
                examined = examine_changed(present, examine, self.memory)
                self.files += len(examined)
                return examined
            paths = present

    def condemn(self, path: Path, cause: str, remedy: str) -> None:
        self.unusable.add(path)
        # A missing file that is back by now is being restored, and is most likely sound.
        if self.repairs and cause != MISSING:
            set_aside(path)
        self.found.append(Damage(path, cause, remedy))

    def _discard(self, paths: Iterable[Path]) -> None:
        """For what holds no work: a receipt or a rejection."""
        paths = list(paths)
        self.unusable.update(paths)
        if self.repairs:
            remove(paths)

    def gene_tables(self, paths: Iterable[Path]) -> None:
        def examine(path: Path) -> str:
            content = path.read_bytes()
            return f"{parquet_fault(content)}\n{table_rejected_by(content)}"

        for path, found in self._examine(paths, examine).items():
            fault, _, rejected_by = found.partition("\n")
            if fault:
                self.condemn(path, fault, REMEDIES["genes"])
            elif rejected_by not in ("", REJECTED_BY):
                self._discard([path])

    def digests_in(self, folders: Iterable[Path]) -> Callable[[Path], str]:
        digests = self._examine((path for each in folders for path in each.glob("*")), sha256_of)
        return lambda path: digests.get(path) or sha256_of(path)

    def assemblies(self, folders: list[Path]) -> None:
        digest = self.digests_in(folders)
        for folder in folders:
            if fault := folder_fault(folder, digest):
                self.condemn(folder, fault, "Its reads will be assembled again.")
            elif is_outdated_rejection(folder):
                self._discard([folder])

    def labels(self, histories: list[Path]) -> None:
        digest = self.digests_in(copy for each in histories for copy in copies_of_newest(each))
        for history in histories:
            faults = faulty_copies(history, digest)
            if faults and self.repairs:
                keep_both_copies(history)
            for path, cause in faults.items():
                if len(faults) > 1:
                    self.found.append(Damage(path, cause, REMEDIES["labels"]))
                elif (path.parent, cause) != (history / "spare", MISSING):  # that comes later
                    self.found.append(Damage(path, cause, REMEDIES["copy"]))

    def homology(self, homology: Path) -> None:
        receipts = Receipts(homology)
        promised = receipts.read()  # before the manifest, which is never behind them
        while True:
            generation = Generation.read(homology, both_copies=True)
            checksums = generation.checksums
            digests = self._examine(checksums, sha256_of)
            if len(digests) == len(checksums) or generation.is_newest:  # else they were merged
                break
        if self.repairs:
            generation.restore_copies()
        for path, cause in generation.faults.items():
            self.found.append(Damage(path, cause, REMEDIES["copy"]))

        lost = [path for path in checksums if digests.get(path) != checksums[path]]
        if lost:
            self._discard(promised)
        for path in lost:
            cause = MISMATCH if path in digests else MISSING
            self.condemn(path, cause, REMEDIES[path.name.partition("-")[0]])

        for path in receipts.damaged():
            self.refute(path, MISMATCH)
        for path, genomes in promised.items():
            if not genomes <= generation.stored.get("genomes", {}).keys():
                self.refute(path, "it names a genome that the manifest lacks")

    def refute(self, receipt: Path, cause: str) -> None:
        self._discard([receipt])
        self.found.append(Damage(receipt, cause, "Only what is missing will be searched."))


def needed_paths(project: Project) -> dict[str, list[str]]:
    """What this project's run would rely on, by the method of `Inspection` that checks it."""
    layout, genomes = project.layout, project.genomes.values()
    paths = {
        "assemblies": (layout.assembly(key) for one in genomes if (key := one.assembly_key)),
        "gene_tables": map(layout.genes, project.keys.values()),
        "homology": [project.homology],
        "labels": map(layout.labels, project.collection.subsets),
    }
    return {kind: sorted(set(map(str, each))) for kind, each in paths.items()}


def inspect(needed: dict[str, list[str]], *, repairs: bool = False) -> Inspection:
    """Decay that leaves no trace on a file's dates is caught by the job that reads it, or by
    `kinloom verify`."""
    inspection = Inspection(INSPECTED, repairs)
    paths = {kind: list(map(Path, each)) for kind, each in needed.items()}
    inspection.assemblies(paths["assemblies"])
    inspection.gene_tables(paths["gene_tables"])
    inspection.homology(*paths["homology"])
    inspection.labels(paths["labels"])
    return inspection
