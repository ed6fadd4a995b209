"""Shadows: the errors of a molecule far deeper than the genome, such as a plasmid or a phage.

They recur so often that they are as deep as true sequence, and join up into long paths of their
own. What gives them away is that they are near copies of something far deeper still.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kinloom.assembly.edges import WORD_BASES, Edges, words_of
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import share_with_all
from kinloom.parallel.world import World

MIN_DEPTH_RATIO = 10  # to the genome's, of what casts a shadow
MIN_COVERED_SHARE = 0.5


def _depths(edges: Edges, k: int) -> np.ndarray:
    return edges.counts // (edges.lengths - k + 1)


def _edge_words(edges: Edges) -> np.ndarray:
    """The word that starts at each base, or -1 if it would run past its edge's end."""
    words = np.concatenate([words_of(edges.bases), np.full(WORD_BASES - 1, -1)])[: len(edges.bases)]
    words[edges.offsets[1:, None] - np.arange(1, WORD_BASES)] = -1
    return words


@dataclass(frozen=True)
class Shadows:
    """The words of the deep edges' two strands, sorted, and the depth below which a copy is one."""

    k: int
    words: np.ndarray
    limits: np.ndarray

    @staticmethod
    def of(
        world: World, graph: Iterable[Edges], k: int, genome_depth: int, error_share: float
    ) -> "Shadows":
        parts = [np.empty((0, 2), np.int64)]
        for edges in graph:
            deep = np.flatnonzero(_depths(edges, k) >= MIN_DEPTH_RATIO * max(1, genome_depth))
            strands = edges.take(np.concatenate([2 * deep, 2 * deep + 1]))
            depths = np.repeat(_depths(strands, k), strands.lengths)
            parts.append(_deepest(np.column_stack([_edge_words(strands), depths])))
        words, depths = _deepest(share_with_all(world, np.concatenate(parts))).T
        return Shadows(k, words.copy(), error_share * depths)

    def among(self, edges: Edges, candidates: np.ndarray) -> np.ndarray:
        """For each edge, whether it is one of these and a shadow."""
        depths = _depths(edges, self.k)
        is_shadow = candidates & (depths < self.limits.max(initial=0))
        is_shadow &= edges.lengths < len(self.words)
        if not is_shadow.any():
            return is_shadow
        chosen = edges.take(2 * np.flatnonzero(is_shadow))
        words = _edge_words(chosen)
        places = np.searchsorted(self.words, words).clip(max=len(self.words) - 1)
        is_hit = self.words[places] == words
        is_hit &= self.limits[places] > np.repeat(depths[is_shadow], chosen.lengths)
        hits = offsets_of(is_hit.astype(np.int64))
        is_covered = hits[1:] > hits[np.maximum(0, np.arange(1, len(hits)) - WORD_BASES)]
        covered = np.add.reduceat(is_covered, chosen.offsets[:-1], dtype=np.int64)
        is_shadow[is_shadow.copy()] = covered >= MIN_COVERED_SHARE * chosen.lengths
        return is_shadow


def _deepest(rows: np.ndarray) -> np.ndarray:
    """Of rows of word and depth, the deepest for each word, sorted."""
    rows = rows[rows[:, 0] >= 0]
    rows = rows[np.lexsort([-rows[:, 1], rows[:, 0]])]
    return rows[np.diff(rows[:, 0], prepend=-1) > 0]
