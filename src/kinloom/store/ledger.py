"""What has been searched: pairs of proteins in the ledger, and whole genomes in done markers.

Sets of sequence numbers are Python integers, one bit a sequence, so they hash and combine fast.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.files import atomic
from kinloom.store.layout import content_key

Rectangles = list[dict[str, str]]  # a ledger as the manifest holds it


def as_bytes(bits: int) -> bytes:
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")


def _encode(bits: int) -> str:
    return base64.b64encode(zlib.compress(as_bytes(bits))).decode()


def _decode(text: str) -> int:
    return int.from_bytes(zlib.decompress(base64.b64decode(text)), "little")


@dataclass
class Ledger:
    """Rectangles with disjoint queries. A collection that has only grown is one rectangle."""

    queries_by_targets: dict[int, int] = field(default_factory=dict)

    def add(self, queries: int, targets: int) -> None:
        merged: dict[int, int] = defaultdict(int)
        for searched, group in self.queries_by_targets.items():
            merged[searched] |= group & ~queries
            merged[searched | targets] |= group & queries
            queries &= ~group
        merged[targets] |= queries
        self.queries_by_targets = {done: group for done, group in merged.items() if done and group}

    def subtract(self, other: "Ledger") -> None:
        for targets, queries in other.queries_by_targets.items():
            left: dict[int, int] = defaultdict(int)
            for searched, group in self.queries_by_targets.items():
                left[searched] |= group & ~queries
                left[searched & ~targets] |= group & queries
            self.queries_by_targets = {done: each for done, each in left.items() if done and each}

    def missing(self, queries: int, targets: int) -> list[tuple[int, int]]:
        """Disjoint rectangles that cover just the unsearched pairs of `queries` and `targets`."""
        wanting: dict[int, int] = defaultdict(int)
        for searched, group in self.queries_by_targets.items():
            wanting[targets & ~searched] |= queries & group
            queries &= ~group
        wanting[targets] |= queries
        return sorted((group, wanted) for wanted, group in wanting.items() if wanted and group)

    def as_json(self) -> Rectangles:
        return [
            {"queries": _encode(queries), "targets": _encode(targets)}
            for targets, queries in self.queries_by_targets.items()
        ]

    @classmethod
    def from_json(cls, rectangles: Rectangles) -> "Ledger":
        return cls({_decode(each["targets"]): _decode(each["queries"]) for each in rectangles})

    @classmethod
    def union(cls, ledgers: list[Rectangles]) -> "Ledger":
        *others, longest = map(cls.from_json, sorted(ledgers, key=len))
        for other in others:
            for targets, queries in other.queries_by_targets.items():
                longest.add(queries, targets)
        return longest


@dataclass(frozen=True)
class DoneMarkers:
    """Each lists genomes, by key, of which every pair has been searched.

    They tell planning what is left without reading a segment, and are the search job's output.
    """

    homology: Path

    @property
    def folder(self) -> Path:
        return self.homology / "receipts"

    def path(self, genomes: Collection[str]) -> Path:
        return self.folder / f"{content_key(*sorted(set(genomes)))}.txt"

    def _listed(self) -> dict[Path, frozenset[str]]:
        listed = {}
        for path in sorted(self.folder.glob("[!.]*.txt")):
            with suppress(FileNotFoundError):  # another job has just removed it
                listed[path] = frozenset(path.read_text(errors="replace").split())
        return listed

    def read(self) -> dict[Path, frozenset[str]]:
        # A file is named after its content. Damage only costs a job that finds nothing to do.
        return {path: keys for path, keys in self._listed().items() if self.path(keys) == path}

    def damaged(self) -> list[Path]:
        return [path for path, keys in self._listed().items() if self.path(keys) != path]

    def remove(self, applies: Callable[[frozenset[str]], bool] = lambda genomes: True) -> None:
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
