"""Which pairs of distinct sequences have been searched.

Sets of sequence numbers are Python integers, one bit a sequence, so they hash and combine fast.
"""

import base64
import zlib
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from kinloom.search.hits import Numbers

Rectangles = list[dict[str, str]]  # a ledger as the manifest holds it


def as_bits(numbers: Numbers) -> int:
    flags = np.zeros(int(numbers.max(initial=0)) + 1, bool)
    flags[numbers] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _as_bytes(bits: int) -> bytes:
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")


def as_numbers(bits: int) -> Numbers:
    packed = np.frombuffer(_as_bytes(bits), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def _encode(bits: int) -> str:
    return base64.b64encode(zlib.compress(_as_bytes(bits))).decode()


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

    def meets(self, other: "Ledger") -> bool:
        return any(
            searched & targets and group & queries
            for searched, group in self.queries_by_targets.items()
            for targets, queries in other.queries_by_targets.items()
        )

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
