"""The protocol that every search engine follows, and the sequences that it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kinloom.search.hits import Hits


@dataclass(frozen=True)
class Sequences:
    """Many sequences in two flat arrays: cheap to slice, send between ranks or give a kernel."""

    letters: NDArray[np.uint8]  # upper-case ASCII, with no separators
    offsets: NDArray[np.int64]  # sequence i is letters[offsets[i]:offsets[i + 1]]

    @classmethod
    def of(cls, sequences: Sequence[bytes]) -> "Sequences":
        offsets = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
        return cls(np.frombuffer(bytearray().join(sequences), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._as_bytes(np.arange(len(self))))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, positions: NDArray[np.integer]) -> "Sequences":
        return Sequences.of(self._as_bytes(positions))

    def as_fasta(self, prefix: str) -> bytes:
        """FASTA with IDs that are positions, because tools rewrite or refuse many real IDs."""
        return b"".join(b">%s%d\n%s\n" % (prefix.encode(), *entry) for entry in enumerate(self))

    def _as_bytes(self, positions: NDArray[np.integer]) -> list[bytes]:
        bounds = zip(
            self.offsets[positions].tolist(), self.offsets[positions + 1].tolist(), strict=True
        )
        letters = self.letters.data
        return [letters[start:end].tobytes() for start, end in bounds]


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
