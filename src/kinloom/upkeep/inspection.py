"""Checking the store's files against their checksums, and setting aside those that fail.

A file that is set aside counts as missing, and the workflow makes what is missing. Snakemake calls
this while it plans, so it imports no heavy library.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.collection.digests import examine_changed
from kinloom.collection.project import Project
from kinloom.errors import DamageError
from kinloom.files import sha256_of
from kinloom.homology.generations import Generation
from kinloom.homology.layout import Receipts
from kinloom.homology.seals import MISMATCH, MISSING, folder_fault, parquet_fault, set_aside
from kinloom.orthology.request import Request
from kinloom.orthology.spare import copies_of_newest, keep_both_copies

MEMORY = Path("work/inspected.json")
REMEDIES = {
    "copy": "It has been restored from its copy.",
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
        set_aside(path)
        self.found.append(Damage(path, cause, remedy))

    def gene_tables(self, paths: Iterable[Path]) -> None:
        faults = self._examine(paths, lambda path: parquet_fault(path.read_bytes()))
        for path, fault in faults.items():
            if fault:
                self.condemn(path, fault, REMEDIES["genes"])

    def digests_in(self, folders: Iterable[Path]) -> Callable[[Path], str]:
        digests = self._examine((path for each in folders for path in each.glob("*")), sha256_of)
        return lambda path: digests.get(path) or sha256_of(path)

    def assemblies(self, folders: list[Path]) -> None:
        digest = self.digests_in(folders)
        for folder in folders:
            if fault := folder_fault(folder, digest):
                self.condemn(folder, fault, "Its reads will be assembled again.")

    def labels(self, histories: list[Path]) -> None:
        digest = self.digests_in(copy for each in histories for copy in copies_of_newest(each))
        for history in histories:
            faults = keep_both_copies(history, digest)
            for path, cause in faults.items():
                if len(faults) > 1:
                    self.found.append(Damage(path, cause, REMEDIES["labels"]))
                elif (path.parent, cause) != (history / "spare", MISSING):  # that comes later
                    self.found.append(Damage(path, cause, REMEDIES["copy"]))
            for path in history.glob("requests/[!.]*.json"):
                try:
                    with suppress(FileNotFoundError):
                        Request.load(path)
                except DamageError:
                    self.found.append(Damage(path, MISMATCH, "It will be written again."))

    def homology(self, homology: Path) -> None:
        receipts = Receipts(homology)
        promised = receipts.read()  # before the manifest, which is never behind them
        while True:
            generation = Generation.read(homology, both_copies=True)
            checksums = generation.checksums
            digests = self._examine(checksums, sha256_of)
            if len(digests) == len(checksums) or generation.is_newest:  # else they were merged
                break
        generation.restore_copies()
        for path, cause in generation.faults.items():
            self.found.append(Damage(path, cause, REMEDIES["copy"]))

        lost = [path for path in checksums if digests.get(path) != checksums[path]]
        if lost:
            receipts.void()
        for path in lost:
            cause = MISMATCH if path in digests else MISSING
            self.condemn(path, cause, REMEDIES[path.name.partition("-")[0]])

        for path in receipts.damaged():
            self.refute(path, MISMATCH)
        for path, genomes in promised.items():
            if not genomes <= generation.stored.get("genomes", {}).keys():
                self.refute(path, "it names a genome that the manifest lacks")

    def refute(self, receipt: Path, cause: str) -> None:
        receipt.unlink(missing_ok=True)
        self.found.append(Damage(receipt, cause, "Only what is missing will be searched."))


def inspect_before_run(project: Project) -> list[Damage]:
    """What this project's run would rely on. Decay that leaves no trace on a file's dates is
    caught by the job that reads it, or by `kinloom verify`."""
    layout, inspection = project.layout, Inspection(MEMORY)
    assemblies = {key for genome in project.genomes.values() if (key := genome.assembly_key)}
    inspection.assemblies([layout.assembly(key) for key in sorted(assemblies)])
    inspection.gene_tables(map(layout.genes, sorted(set(project.keys.values()))))
    inspection.homology(project.homology)
    inspection.labels([layout.labels(name) for name in project.collection.subsets])
    return inspection.found
