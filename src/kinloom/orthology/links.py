"""One row for each pair of a subset's distinct proteins that has a hit, from one scan."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from kinloom.homology.hits import ALL
from kinloom.orthology.members import Members
from kinloom.search.hits import Hits, pack

IDENTICAL = 10_000
# Percentages. Alleles of one species are about this alike, and start codons shift this much.
NEAR_IDENTITY, WHOLE_COVERAGE = 95, 80

# Read as one integer, the last field is the most significant; so the best hit is the largest.
_MEASURES = np.dtype(
    [("high_covered", "u1"), ("low_covered", "u1"), ("identity", "<u2"), ("bits", "<f4")]
)
_COLUMNS = (
    *("query", "target", "identity", "evalue", "bitscore"),
    *("query_start", "query_end", "target_start", "target_end"),
)


@dataclass(frozen=True)
class Links:
    """A pair's best alignment in either direction. Rows are sorted, and low is below high."""

    low: np.ndarray
    high: np.ndarray
    bits: np.ndarray
    identity: np.ndarray  # hundredths of a percent
    low_covered: np.ndarray  # percent of the protein, rounded down
    high_covered: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Links":
        return Links(*(getattr(self, column.name)[rows] for column in fields(self)))

    def alike(self, identity: float, coverage: float) -> np.ndarray:
        """Which rows reach these percentages, the coverage on both proteins."""
        covered = np.minimum(self.low_covered, self.high_covered)
        return (self.identity >= round(100 * identity)) & (covered >= coverage)


def best_per_pair(pairs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(pairs, kind="stable")  # it merges runs that are sorted already
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    return pairs[firsts], np.maximum.reduceat(values[order], firsts)


def _best_links(members: Members, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
    query, target = (members.protein_of_stored.take(hits[end]) for end in ("query", "target"))
    rows = np.flatnonzero(query != target)
    query, target = query[rows], target[rows]

    def covered(side: str, proteins: np.ndarray) -> np.ndarray:
        span = hits[f"{side}_end"] - hits[f"{side}_start"] + 1
        return np.clip(100 * span[rows] // members.lengths[proteins], 0, 100)

    of_query, of_target = covered("query", query), covered("target", target)
    measures = np.empty(len(rows), _MEASURES)
    measures["low_covered"] = np.where(query < target, of_query, of_target)
    measures["high_covered"] = np.where(query < target, of_target, of_query)
    measures["identity"] = np.rint(100 * hits["identity"][rows])
    measures["bits"] = np.maximum(hits["bitscore"][rows], 1)
    pairs = pack(np.minimum(query, target), np.maximum(query, target))
    return best_per_pair(pairs, measures.view("<i8"))


def read_links(members: Members, evalue: float, threads: int) -> Links:
    best = partial(_best_links, members)
    parts = members.reader.between_proteins(ALL, evalue, best, _COLUMNS, threads)
    nothing = np.empty(0, np.int64)
    pairs, values = (np.concatenate([nothing, *(part[at] for part in parts)]) for at in (0, 1))
    del parts
    pairs, values = best_per_pair(pairs, values)
    measures = values.view(_MEASURES)
    columns = {name: np.ascontiguousarray(measures[name]) for name in _MEASURES.fields or ()}
    return Links((pairs >> 32).astype(np.int32), pairs.astype(np.int32), **columns)
