"""Records that cannot be made again: manifests, label histories and the sources of genomes.

Each change publishes a new numbered version and then a backup copy of it, and removes the older
ones. Publishing fails if the number is taken, so of two writers that start from one version only
one succeeds. This needs no locks, which are unreliable on NFS.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kinloom.errors import OvertakenError, StoreError
from kinloom.files import atomic, remove, sha256_of
from kinloom.store.checksums import (
    FOLDER_CHECKSUMS,
    MISSING,
    Digest,
    fault_of,
    quarantine,
    read_checked_json,
)

Content = TypeVar("Content")


@dataclass(frozen=True)
class Versions:
    """The versions of a JSON file or a folder, under `root`."""

    root: Path
    names: tuple[str, str]  # of the original and the backup, with {} for the number
    digits: int
    loss: str  # what deleting `root` would cost

    def copies(self, number: int) -> list[Path]:
        return [self.root / name.format(f"{number:0{self.digits}}") for name in self.names]

    def _present(self) -> dict[Path, int]:
        patterns = (name.format("[0-9]" * self.digits) for name in self.names)
        return {path: int(path.stem) for each in patterns for path in self.root.glob(each)}

    def newest(self) -> int:
        """Zero if there is none."""
        return max(self._present().values(), default=0)

    def lost(self, cause: str) -> StoreError:
        return StoreError(f"{cause}. Restore it from a backup, or delete {self.root}{self.loss}.")

    def read(self, load: Callable[[Path], Content]) -> tuple[int, Content | None]:
        """The newest number, and its first copy for which `load` raises no ValueError."""
        while number := self.newest():
            causes = []
            for path in self.copies(number):
                try:
                    return number, load(path)
                except (FileNotFoundError, ValueError) as error:
                    causes.append(f"{path} is damaged: {fault_of(path) or error}")
            if self.newest() == number:  # otherwise a writer has just replaced it
                raise self.lost(", and ".join(causes))
        return 0, None

    def faults(self, digest: Digest = sha256_of) -> dict[Path, str]:
        """Of the newest version. A backup that has not been written yet is no fault."""
        while number := self.newest():
            original, backup = self.copies(number)
            found = {path: fault_of(path, digest) for path in (original, backup)}
            if found == {original: "", backup: MISSING}:
                break
            if self.newest() == number:
                return {path: fault for path, fault in found.items() if fault}
        return {}

    def repair(self) -> None:
        """Make a damaged or missing copy from the other one, if that is sound."""
        copies = self.copies(self.newest())
        for sound, other in (copies, copies[::-1]):
            if (fault := fault_of(other)) and not fault_of(sound):
                if fault != MISSING:
                    quarantine(other)
                _copy(sound, other)

    def publish(self, number: int, write: Callable[[Path], object]) -> None:
        original, backup = self.copies(number)
        overtaken = OvertakenError(
            f"another run is writing to {self.root}, so this one stops. Nothing committed is "
            "lost. Let the other finish, then run again."
        )
        try:
            with atomic(original, exclusive=True) as draft:
                write(draft)
        except OSError:
            if self.newest() >= number:
                raise overtaken from None
            raise
        # The number may have been free only because a writer far ahead had cleared it away.
        present = self._present()
        if max(present.values()) != number:
            raise overtaken
        _copy(original, backup)
        remove(path for path, other in present.items() if other < number)


def _copy(source: Path, target: Path) -> None:
    try:
        with atomic(target) as draft:
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, draft)
    except OSError:
        if source.exists() and fault_of(target):  # otherwise another job has dealt with it
            raise


def manifest_versions(homology: Path) -> Versions:
    return Versions(homology, ("manifests/{}.json", "manifests/{}.spare"), 12, " to search again")


def label_versions(history: Path) -> Versions:
    return Versions(history, ("{}", "spare/{}"), 6, " for the same groups with new labels")


def source_versions(sources: Path) -> Versions:
    return Versions(sources, ("{}.json", "{}.spare"), 6, " and bring back any archived inputs")


def labels_digest(history: Path) -> list[tuple[int, list[str]]]:
    """Tells one label history from another, without reading its tables."""
    with suppress(StoreError):
        number, files = label_versions(history).read(
            lambda at: read_checked_json(at / FOLDER_CHECKSUMS)
        )
        if files:
            return [
                (number, [digest for name, digest in files.items() if name.endswith(".parquet")])
            ]
    return []
