"""The similarity graph of a subset: one link for each pair of distinct proteins with a hit."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from kinloom.kernels.radix import bucket_order
from kinloom.orthology.arrays import renumbered
from kinloom.search.hits import Hits, pack

IDENTICAL = 10_000  # 100%, in the hundredths that links count in
# Percentages. Alleles of one species are about this alike, and start codons shift this much.
NEAR_IDENTITY, WHOLE_COVERAGE = 95, 80

# Read as one integer, the last field is the most significant; so the best hit is the largest.
_MEASURES = np.dtype(
    [("high_covered", "u1"), ("low_covered", "u1"), ("identity", "<u2"), ("bits", "<f4")]
)
LINK_HIT_COLUMNS = (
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

    def reaching(self, identity: float, coverage: float) -> np.ndarray:
        """Which rows reach this identity and, on both proteins, this coverage, in percent."""
        covered = np.minimum(self.low_covered, self.high_covered)
        return (self.identity >= round(100 * identity)) & (covered >= coverage)


def best_per_pair(pairs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs, sorted, and the largest value of each."""
    order = np.argsort(pairs, kind="stable")  # it merges runs that are sorted already
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    return pairs[firsts], np.maximum.reduceat(values[order], firsts)


def packed_links(
    protein_of_stored: np.ndarray, lengths: np.ndarray, hits: Hits
) -> tuple[np.ndarray, np.ndarray]:
    """One batch of hits as packed pairs and their packed measures, the best of each pair."""
    query, target = (protein_of_stored.take(hits[end]) for end in ("query", "target"))
    rows = np.flatnonzero(query != target)
    query, target = query[rows], target[rows]

    def covered(side: str, proteins: np.ndarray) -> np.ndarray:
        span = hits[f"{side}_end"] - hits[f"{side}_start"] + 1
        return np.clip(100 * span[rows] // lengths[proteins], 0, 100)

    of_query, of_target = covered("query", query), covered("target", target)
    measures = np.empty(len(rows), _MEASURES)
    measures["low_covered"] = np.where(query < target, of_query, of_target)
    measures["high_covered"] = np.where(query < target, of_target, of_query)
    measures["identity"] = np.rint(100 * hits["identity"][rows])
    measures["bits"] = np.maximum(hits["bitscore"][rows], 1)
    pairs = pack(np.minimum(query, target), np.maximum(query, target))
    return best_per_pair(pairs, measures.view("<i8"))


def merge_links(parts: list[tuple[np.ndarray, np.ndarray]]) -> Links:
    """Merges the batches of `packed_links`. It empties the list, to free their memory."""
    nothing = np.empty(0, np.int64)
    pairs, values = (np.concatenate([nothing, *(part[at] for part in parts)]) for at in (0, 1))
    parts.clear()
    pairs, values = best_per_pair(pairs, values)
    measures = values.view(_MEASURES)
    columns = {name: np.ascontiguousarray(measures[name]) for name in _MEASURES.fields or ()}
    return Links((pairs >> 32).astype(np.int32), pairs.astype(np.int32), **columns)


class Families:
    """Proteins and their links, sorted by family so that threads can take whole families."""

    def __init__(self, labels: np.ndarray, links: Links) -> None:
        family = renumbered(labels)
        self._count = int(family.max()) + 1
        self._proteins, self._protein_offsets = bucket_order(family, self._count)
        of_link = np.where(family[links.low] == family[links.high], family[links.low], self._count)
        self._rows, self._row_offsets = bucket_order(of_link, self._count + 1)
        self.place = np.empty(len(family), np.int32)  # of each protein within its family
        firsts = self._protein_offsets[family[self._proteins]]
        self.place[self._proteins] = np.arange(len(family)) - firsts

    def share(self, share: int, shares: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The proteins and link rows of every `shares`th family, starting at number `share`."""
        for one in range(share, self._count, shares):
            yield (
                self._proteins[self._protein_offsets[one] : self._protein_offsets[one + 1]],
                self._rows[self._row_offsets[one] : self._row_offsets[one + 1]],
            )
