"""Tables of hits: their columns, and selecting, joining and sorting their rows."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

# The columns of BLAST's -outfmt 6. Engines name sequences by position; coordinates are 1-based
# and inclusive; identity is a percentage.
HIT_COLUMNS: Mapping[str, type[np.generic]] = {
    "query": np.int32,
    "target": np.int32,
    "identity": np.float32,
    "length": np.int32,
    "mismatches": np.int32,
    "gap_opens": np.int32,
    "query_start": np.int32,
    "query_end": np.int32,
    "target_start": np.int32,
    "target_end": np.int32,
    "evalue": np.float64,
    "bitscore": np.float32,
}

Hits = dict[str, np.ndarray]  # one array per column of HIT_COLUMNS, rows in any order
Numbers = NDArray[np.integer]

MIN_PRINTED_EVALUE = 1e-180  # BLAST prints anything below as 0.0


def no_hits() -> Hits:
    return {name: np.empty(0, kind) for name, kind in HIT_COLUMNS.items()}


def take(hits: Hits, rows: np.ndarray | slice) -> Hits:
    return {name: column[rows] for name, column in hits.items()}


def concatenate(parts: Iterable[Hits], columns: Iterable[str] = HIT_COLUMNS) -> Hits:
    tables = [no_hits(), *parts]
    return {name: np.concatenate([table[name] for table in tables]) for name in columns}


def renumber(hits: Hits, queries: Numbers, targets: Numbers) -> Hits:
    return hits | {
        "query": queries[hits["query"]].astype(np.int32),
        "target": targets[hits["target"]].astype(np.int32),
    }


class Copies:
    """The genes that carry each distinct sequence."""

    def __init__(self, sequence_of_gene: Numbers) -> None:
        self._genes = np.argsort(sequence_of_gene, kind="stable").astype(np.int32)
        self._counts = np.bincount(sequence_of_gene)
        self._first = np.cumsum(self._counts) - self._counts

    def count(self, sequences: Numbers) -> NDArray[np.int64]:
        return self._counts[sequences]

    def expand(self, hits: Hits, column: str) -> Hits:
        """Replace the sequences in `column` with genes, repeating a row for each."""
        counts = self.count(hits[column])
        rows = np.repeat(np.arange(len(counts)), counts)
        shift = self._first[hits[column]] - (np.cumsum(counts) - counts)
        return take(hits, rows) | {column: self._genes[np.arange(len(rows)) + shift[rows]]}


def pack(high: Numbers, low: Numbers) -> NDArray[np.int64]:
    """Two non-negative 32-bit integers as one that sorts by `high` and then by `low`."""
    return high.astype(np.int64) << 32 | low


def _significance_key(hits: Hits) -> NDArray[np.int64]:
    """A 32-bit sort key, best hit first: by E-value, or by score if that prints as zero."""
    # Non-negative floats order as their bit patterns do.
    by_evalue = (1 << 31) + (hits["evalue"].view(np.int64) >> 32)
    by_score = np.iinfo(np.int32).max - np.maximum(hits["bitscore"], 0).view(np.int32)
    return np.where(hits["evalue"] < MIN_PRINTED_EVALUE, by_score, by_evalue)


def in_report_order(hits: Hits) -> Hits:
    """Queries in order, each with its best targets first, and a pair's best alignment first."""
    pair = pack(hits["query"], hits["target"])
    key = _significance_key(hits)
    rows = np.argsort(pair)
    starts_pair = np.diff(pair[rows], prepend=-1) != 0
    # Few pairs have several alignments, so only those pay for the full comparison.
    several = ~starts_pair | np.append(~starts_pair[1:], False)[: len(rows)]
    tied = rows[several]
    keys = [column[tied] for column in reversed(hits.values())]
    rows[several] = tied[np.lexsort((*keys, key[tied], pair[tied]))]
    best = key[rows[starts_pair]][np.cumsum(starts_pair) - 1]
    return take(hits, rows[np.argsort(pack(hits["query"][rows], best), kind="stable")])
