"""An indexed shard of targets, and the stages of a search against it."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kinloom.search.builtin.filters import Pairs, Thresholds, choose_pairs
from kinloom.search.builtin.proteins import Proteins, encode_proteins
from kinloom.search.builtin.regions import align_pairs
from kinloom.search.builtin.seeds import index_seeds
from kinloom.search.builtin.statistics import bit_scores
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.hits import HIT_COLUMNS, Hits

# A large block is searched in parts, to bound its seeds and its table of chosen pairs.
MAX_QUERIES = 4096
MAX_PAIRS = 1 << 28
# Identical proteins always match: if a database of this size would take their E-value over the
# cut-off, it is reported as zero.
MAX_DATABASE_RESIDUES = 1e10


@dataclass(frozen=True)
class Preset:
    shapes: tuple[tuple[int, ...], ...]
    buckets: int
    thresholds: Thresholds


# Spaced seeds, as the offsets of their letters.
_SHAPES = (
    (0, 2, -5, 4, -1, 7),
    (0, 1, 2, -6, -3, 5),
    (0, -4, 4, 1, -2, -7),
    (0, 3, -3, 5, -1, -6),
)
PRESETS = {
    "default": Preset(_SHAPES[:3], 10_000, Thresholds(window_score=42, band_score=65)),
    "high": Preset(_SHAPES, 4_000, Thresholds(window_score=38, band_score=60)),
}


class BuiltinDatabase:
    def __init__(self, targets: Sequences, cutoff: Cutoff, preset: Preset, threads: int) -> None:
        self._cutoff, self._preset = cutoff, preset
        self._targets = encode_proteins(targets)
        with ThreadPoolExecutor(threads) as pool:
            index = partial(index_seeds, self._targets, buckets=preset.buckets)
            seeds = pool.map(index, preset.shapes)
            self._targets_by_sequence = defaultdict(list)
            for number, letters in enumerate(targets):
                self._targets_by_sequence[letters].append(number)
            self._seeds = list(seeds)

    def search(self, queries: Sequences) -> Hits:
        everything = np.full(len(queries), len(self._targets.lengths))
        return self._hits(self._alignments(queries, everything), reverse=False)

    def search_both_ways(self, queries: Sequences, limits: NDArray[np.int64]) -> tuple[Hits, Hits]:
        alignments = self._alignments(queries, np.array(limits, np.int64))
        return self._hits(alignments, reverse=False), self._hits(alignments, reverse=True)

    def _alignments(self, queries: Sequences, limits: NDArray[np.int64]) -> np.ndarray:
        step = min(MAX_QUERIES, MAX_PAIRS // max(len(self._targets.lengths), 1))
        found = []
        for first in range(0, max(len(queries), 1), step):
            part = Sequences(queries.letters, queries.offsets[first : first + step + 1])
            proteins = encode_proteins(part)
            pairs = self._choose(part, proteins, limits[first : first + step])
            max_evalue = self._cutoff.evalue / self._cutoff.database_size
            found.append(align_pairs(proteins, self._targets, pairs, max_evalue))
            found[-1]["query"] += first
        return np.concatenate(found)

    def _choose(
        self, sequences: Sequences, queries: Proteins, limits: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """The query and target of each pair to align: identical, or passed by the filters."""
        chosen = np.zeros((len(limits), limits.max(initial=0) // 8 + 1), np.uint8)
        for query, letters in enumerate(sequences):
            for target in self._targets_by_sequence.get(letters, ()):
                if target < limits[query]:
                    chosen[query, target // 8] |= 1 << target % 8
        pairs = Pairs(queries, self._targets, limits, self._preset.thresholds, chosen)
        for shape, indexed in zip(self._preset.shapes, self._seeds, strict=True):
            choose_pairs(pairs, index_seeds(queries, shape, self._preset.buckets), indexed)
        rows, byte_columns = np.nonzero(chosen)
        entries, bits = np.nonzero(
            np.unpackbits(chosen[rows, byte_columns, None], axis=1, bitorder="little")
        )
        return np.column_stack([rows[entries], 8 * byte_columns[entries] + bits])

    def _hits(self, alignments: np.ndarray, *, reverse: bool) -> Hits:
        per_residue = alignments["reverse_evalue" if reverse else "evalue"]
        at_risk = per_residue * MAX_DATABASE_RESIDUES > self._cutoff.evalue
        evalues = np.where(at_risk & (alignments["identical"] != 0), 0, per_residue)
        evalues = evalues * self._cutoff.database_size
        passes = evalues <= self._cutoff.evalue
        rows = alignments[passes]
        columns = {
            "identity": 100 * rows["matches"].astype(float) / rows["length"],
            "evalue": evalues[passes],
            "bitscore": bit_scores(rows["score"]),
        }
        if reverse:
            for suffix in ("", "_start", "_end"):
                columns[f"query{suffix}"] = rows[f"target{suffix}"]
                columns[f"target{suffix}"] = rows[f"query{suffix}"]
        return {
            name: (columns[name] if name in columns else rows[name]).astype(kind)
            for name, kind in HIT_COLUMNS.items()
        }
