"""Many sequences in two flat arrays: cheap to slice, to send between ranks and to hand a kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sequences:
    letters: NDArray[np.uint8]  # upper-case ASCII, with no separators
    offsets: NDArray[np.int64]  # sequence i is letters[offsets[i]:offsets[i + 1]]

    @classmethod
    def of(cls, sequences: Sequence[bytes]) -> "Sequences":
        offsets = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
        return cls(np.frombuffer(bytearray().join(sequences), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._pick(np.arange(len(self))))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, positions: NDArray[np.integer]) -> "Sequences":
        return Sequences.of(self._pick(positions))

    def as_fasta(self, prefix: str) -> bytes:
        """Named by position, because tools rewrite or refuse many real IDs."""
        return b"".join(b">%s%d\n%s\n" % (prefix.encode(), *entry) for entry in enumerate(self))

    def _pick(self, positions: NDArray[np.integer]) -> list[bytes]:
        bounds = zip(
            self.offsets[positions].tolist(), self.offsets[positions + 1].tolist(), strict=True
        )
        letters = self.letters.data
        return [letters[start:end].tobytes() for start, end in bounds]
