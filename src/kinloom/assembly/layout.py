"""Anchors, the unitigs taken to occur once, and the joins that string them into chains."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kinloom.assembly.edges import reverse_complement
from kinloom.assembly.unitigs import Unitigs


def backwards(strands: list[int]) -> list[int]:
    return [strand ^ 1 for strand in reversed(strands)]


@dataclass(frozen=True)
class Passage:
    """The anchors are joined in the graph, by these strands."""

    strands: list[int]

    def reverse(self) -> "Passage":
        return Passage(backwards(self.strands))


@dataclass(frozen=True)
class Gap:
    """Pairs put the anchors this many bases apart, give or take `doubt`."""

    length: int
    doubt: int
    is_tentative: bool = False  # too few pairs say so, unless a patch bears them out
    was_walked: bool = False  # the graph joins the anchors, but through an uncounted tandem repeat

    def reverse(self) -> "Gap":
        return self


@dataclass(frozen=True)
class Patch:
    """Locally assembled bases, which replace the last bases of one anchor and first of the next."""

    bases: np.ndarray
    cut_before: int
    cut_after: int

    def reverse(self) -> "Patch":
        return Patch(reverse_complement(self.bases), self.cut_after, self.cut_before)


Join = Passage | Gap | Patch


@dataclass(frozen=True)
class Chain:
    """joins[i] comes after anchors[i]; a circle has as many joins as anchors."""

    anchors: list[int]
    joins: list[Join]

    @property
    def is_circle(self) -> bool:
        return len(self.joins) == len(self.anchors)


@dataclass
class Layout:
    graph: Unitigs
    is_anchor: np.ndarray  # for each strand
    in_loop: np.ndarray  # likewise: whether it is part of a tandem repeat
    following: dict[int, tuple[int, Join]] = field(default_factory=dict)

    def join(self, one: int, other: int, how: Join) -> None:
        self.following[one] = other, how
        self.following[other ^ 1] = one ^ 1, how.reverse()

    def part(self, one: int) -> None:
        other, _ = self.following.pop(one)
        del self.following[other ^ 1]

    def meets_loop(self, strands: list[int]) -> bool:
        """Whether a tandem repeat can come right after any of these strands."""
        ways = self.graph.successors[strands]
        return bool(self.in_loop[ways[ways >= 0]].any())

    def distance(self, join: Join) -> int:
        """From the end of one anchor to the start of the next; negative if they overlap."""
        if isinstance(join, Passage):
            return int(self.graph.kmers[join.strands].sum()) - self.graph.k + 1
        if isinstance(join, Patch):
            return len(join.bases) - join.cut_before - join.cut_after
        return join.length

    def _chain_from(self, first: int) -> Chain:
        chain = Chain([first], [])
        while chain.anchors[-1] in self.following:
            strand, join = self.following[chain.anchors[-1]]
            chain.joins.append(join)
            if strand == first:
                break
            chain.anchors.append(strand)
        return chain

    def chains(self) -> Iterator[Chain]:
        """Every anchor once: the open chains, and then the circles."""
        anchors = np.flatnonzero(self.is_anchor).tolist()
        seen: set[int] = set()
        for first in [strand for strand in anchors if strand ^ 1 not in self.following] + anchors:
            if first >> 1 not in seen:
                chain = self._chain_from(first)
                seen.update(strand >> 1 for strand in chain.anchors)
                yield chain
