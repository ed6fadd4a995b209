"""Staying within a rank's memory budget, by working on a part of the data at a time."""

import math
import os
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, Generic, TypeVar

from kinloom.assembly.job import Job

Item = TypeVar("Item")

DEFAULT_MEMORY_MB = 2000
MB_OUTSIDE_PASSES = 250  # Python, the kernels and the buffers
MAX_PASSES = 128


def count_passes(job: Job, size: float) -> int:
    """Into how many parts the ranks must cut their work, if this one's takes `size` bytes."""
    budget = job.memory_mb or DEFAULT_MEMORY_MB
    room = max(budget - MB_OUTSIDE_PASSES, budget / 4) * 2**20
    return job.world.comm.allreduce(min(MAX_PASSES, math.ceil(size / room) or 1), max)


class Shelf(Generic[Item]):
    """Piles of items that wait for their pass: in a nameless file, if there are several passes."""

    def __init__(self, job: Job, passes: int) -> None:
        self.passes = passes
        self._piles: dict[Hashable, list[Any]] = defaultdict(list)
        if passes > 1:
            self._file = tempfile.TemporaryFile(dir=job.folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def put(self, item: Item, pile: Hashable = None) -> None:
        if self.passes == 1:
            self._piles[pile].append(item)
        else:
            self._piles[pile].append(self._file.seek(0, os.SEEK_END))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def items(self, pile: Hashable = None) -> Iterator[Item]:
        for entry in self._piles[pile]:
            if self.passes == 1:
                yield entry
            else:
                self._file.seek(entry)
                yield pickle.load(self._file)
