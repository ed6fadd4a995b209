"""Proteins and the links among them, sorted by family so that each can be worked on alone."""

from collections.abc import Iterator

import numpy as np

from kinloom.kernels.radix import bucket_order
from kinloom.orthology.links import Links
from kinloom.orthology.members import renumbered


class Families:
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
        """The proteins and the rows of links, of every so many families."""
        for one in range(share, self._count, shares):
            yield (
                self._proteins[self._protein_offsets[one] : self._protein_offsets[one + 1]],
                self._rows[self._row_offsets[one] : self._row_offsets[one + 1]],
            )
