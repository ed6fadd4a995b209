"""What the farm needs of a search engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kinloom.search.sequences import Sequences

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


@dataclass(frozen=True)
class Cutoff:
    """Report every hit whose E-value is at most `evalue` in a database of that many residues."""

    evalue: float
    database_size: int


class Database(Protocol):
    """A shard of targets, ready to search. Several threads may search it at once."""

    def search(self, queries: Sequences) -> Hits: ...


class SymmetricDatabase(Database, Protocol):
    def search_both_ways(self, queries: Sequences, limits: NDArray[np.int64]) -> tuple[Hits, Hits]:
        """Align query i once with each of the first `limits[i]` targets; limits never decrease.

        Returns the hits of the queries against the targets, and of the targets against the
        queries. In the second, the `query` column holds positions among the targets.
        """


class Engine(Protocol):
    # Its databases are SymmetricDatabase, so all-against-all work is halved.
    symmetric: bool
    # One search uses all the threads of a rank. Otherwise each thread is a worker of its own.
    threaded: bool
    # Query residues in a block against a full shard, and the target residues in such a shard.
    block_residues: int
    shard_residues: int

    def version(self) -> str:
        """Changes whenever results may. Raises MissingToolError, as `prepare` does."""

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database: ...
