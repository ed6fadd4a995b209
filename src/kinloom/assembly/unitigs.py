"""The cleaned graph, numbered and oriented by its sequence alone, with explicit links."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kinloom.assembly.edges import Edges, reverse_complement
from kinloom.assembly.vertices import (
    HASH,
    Junctions,
    first_steps,
    start_keys,
    strand_names,
    vertex_keys,
)
from kinloom.graph.components import components
from kinloom.parallel.world import World

SAVED_ARRAYS = "bases.npy", "offsets.npy", "counts.npy", "successors.npy"


@dataclass(frozen=True)
class Unitigs:
    k: int
    edges: Edges
    successors: np.ndarray  # for each strand and each next base, a strand or -1

    def __len__(self) -> int:
        return len(self.edges)

    def save(self, folder: Path) -> None:
        arrays = self.edges.bases, self.edges.offsets, self.edges.counts, self.successors
        for name, array in zip(SAVED_ARRAYS, arrays, strict=True):
            np.save(folder / name, array)

    @staticmethod
    def mapped(folder: Path, k: int) -> "Unitigs":
        """The ranks of a node share one copy, which the system can page out."""
        # Copy-on-write, for Numba would compile each kernel again for read-only arrays.
        *edges, successors = (np.asarray(np.load(folder / name, "c")) for name in SAVED_ARRAYS)
        return Unitigs(k, Edges(*edges), successors)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Like all that follow, for each strand."""
        return np.repeat(self.edges.lengths, 2)

    @cached_property
    def kmers(self) -> np.ndarray:
        return self.lengths - self.k + 1

    @cached_property
    def depths(self) -> np.ndarray:
        return np.repeat(self.edges.counts, 2) / self.kmers

    @cached_property
    def exits(self) -> np.ndarray:
        return np.count_nonzero(self.successors >= 0, axis=1)

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Each link once, as the strand it leaves and the one it enters."""
        sources, bases = np.nonzero(self.successors >= 0)
        targets = self.successors[sources, bases]
        once = sources <= targets ^ 1
        return sources[once], targets[once]

    def components(self) -> np.ndarray:
        sources, targets = self.links()
        return np.repeat(components(len(self), sources >> 1, targets >> 1), 2)

    def sequence(self, strand: int) -> np.ndarray:
        bases = self.edges.bases[slice(*self.edges.offsets[strand >> 1 :][:2])]
        return reverse_complement(bases) if strand & 1 else bases


def _restart_circle(world: World, bases: np.ndarray, k: int) -> None:
    """Start a circular unitig at the vertex with the lowest hash."""
    period = len(bases) - k + 1
    keys = vertex_keys(world, bases, np.arange(period), k)
    start = int(keys[:, HASH].argmin())
    bases[:] = np.resize(np.roll(bases[:period], -start), len(bases))


def canonical(world: World, edges: Edges, k: int) -> Unitigs:
    """Longest first, from all the edges in any order."""
    junctions = Junctions.of(start_keys(world, edges, k))
    is_circle = junctions.passable()[0::2] & (junctions.side[0::2] == junctions.opposite[1::2])
    for edge in np.flatnonzero(is_circle):
        _restart_circle(world, edges.bases[edges.offsets[edge] : edges.offsets[edge + 1]], k)

    names = strand_names(start_keys(world, edges, k), edges, k).reshape(-1, 2)
    order = np.lexsort([names.min(axis=1), -edges.lengths])
    edges = edges.take(2 * order + names.argmin(axis=1)[order])

    junctions = Junctions.of(start_keys(world, edges, k))
    strands = np.arange(2 * len(edges))
    leaving = np.full((2 * len(strands), 4), -1)
    leaving[junctions.side, first_steps(edges, k)] = strands
    return Unitigs(k, edges, leaving[junctions.opposite[strands ^ 1]])
