"""The graph as a list of edges, each a path of k-mers spelt as one sequence.

Vertices are implicit: they are the k-1 bases at an edge's ends. Edge e has the strands 2e, as
stored, and 2e + 1, its reverse complement. Each rank holds some of the edges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kinloom.assembly.job import Job
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import bucket_order, offsets_of
from kinloom.parallel.exchange import Route, exchange

SUFFIX = ".edges"
WORD_BASES = 15


@kernel
def _copy_pieces(
    bases: np.ndarray, starts: np.ndarray, lengths: np.ndarray, flips: np.ndarray, out: np.ndarray
) -> None:
    end = 0
    for piece in range(len(starts)):
        length = lengths[piece]
        source, target = bases[starts[piece] :], out[end:]
        if flips[piece]:
            for place in range(length):
                target[place] = 3 - source[np.uint64(length - 1 - place)]
        else:
            for place in range(length):
                target[place] = source[place]
        end += length


def join_pieces(
    bases: np.ndarray, starts: np.ndarray, lengths: np.ndarray, flips: np.ndarray
) -> np.ndarray:
    """These pieces of `bases` in a row, reverse-complemented where `flips` is 1."""
    out = np.empty(lengths.sum(), np.uint8)
    _copy_pieces(bases, starts, lengths, flips, out)
    return out


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    return 3 - bases[::-1]


def words_of(bases: np.ndarray) -> np.ndarray:
    """The WORD_BASES from each place on as a number, or -1 if any of them is no base."""
    if len(bases) < WORD_BASES:
        return np.empty(0, np.int64)
    codes = np.where(bases < 4, bases.astype(np.int64), -(4**WORD_BASES))
    return np.maximum(-1, np.convolve(codes, 4 ** np.arange(WORD_BASES), "valid"))


@dataclass(frozen=True)
class Edges:
    bases: np.ndarray  # one byte each; A, C, G, T are 0 to 3
    offsets: np.ndarray
    counts: np.ndarray  # the sum of the counts of an edge's k-mers

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def spell(self, strands: np.ndarray, skips: np.ndarray | int = 0) -> np.ndarray:
        """The bases of these strands in a row, each without its first `skips`."""
        edges, flips = strands >> 1, strands & 1
        starts = self.offsets[edges] + skips * (1 - flips)
        return join_pieces(self.bases, starts, self.lengths[edges] - skips, flips)

    def take(self, strands: np.ndarray) -> "Edges":
        edges = strands >> 1
        return Edges(self.spell(strands), offsets_of(self.lengths[edges]), self.counts[edges])

    def split(self, piles: np.ndarray, count: int) -> Iterator["Edges"]:
        """The edges of each pile, from 0 to count - 1."""
        order, offsets = bucket_order(piles, count)
        return (self.take(2 * edges) for edges in np.split(order, offsets[1:-1]))

    def send(self, route: Route) -> "Edges":
        """The edges that arrive, in the order of `route.send`."""
        if route.world.size == 1:
            return self
        lengths, counts = route.send(np.column_stack([self.lengths, self.counts])).T
        ordered = self.take(2 * route.order)
        bases, _ = exchange(route.world, ordered.bases, np.diff(ordered.offsets[route.offsets]))
        return Edges(bases, offsets_of(lengths), counts.copy())

    @staticmethod
    def concatenate(parts: Sequence["Edges"]) -> "Edges":
        if len(parts) == 1:
            return parts[0]
        none = np.empty(0, np.int64)
        return Edges(
            np.concatenate([none.astype(np.uint8), *(part.bases for part in parts)]),
            offsets_of(np.concatenate([none, *(part.lengths for part in parts)])),
            np.concatenate([none, *(part.counts for part in parts)]),
        )

    def save(self, job: Job, part: str) -> None:
        name = f"{job.world.rank}-{part}-{len(self)}-{len(self.bases)}{SUFFIX}"
        with (job.folder / name).open("wb") as stream:
            for array in (self.counts, self.offsets, self.bases):
                stream.write(np.ascontiguousarray(array).data)

    @staticmethod
    def load(folder: Path, share: int = 0, shares: int = 1) -> "Edges":
        """One of equal shares of the edges that a stage has saved."""
        sizes = saved_sizes(folder)
        total = sum(edges for edges, _ in sizes.values())
        first, end = (total * bound // shares for bound in (share, share + 1))
        parts = []
        for path, (edges, _) in sizes.items():
            if (count := min(end, edges) - (start := max(first, 0))) > 0:
                counts = np.fromfile(path, np.int64, count, offset=8 * start)
                offsets = np.fromfile(path, np.int64, count + 1, offset=8 * (edges + start))
                place = 8 * (2 * edges + 1) + offsets[0]
                bases = np.fromfile(path, np.uint8, offsets[-1] - offsets[0], offset=place)
                parts.append(Edges(bases, offsets - offsets[0], counts))
            first, end = first - edges, end - edges
        return Edges.concatenate(parts)


def saved_sizes(folder: Path) -> dict[Path, tuple[int, int]]:
    """The edges and bases in each file. Its name tells, so no rank has to open them all."""
    names = {path: path.stem.split("-") for path in sorted(folder.glob(f"*{SUFFIX}"))}
    return {path: (int(name[-2]), int(name[-1])) for path, name in names.items()}
