"""Blocks of reads on disk, at two bits a base: A, C, G, T are 0 to 3, low bits first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from kinloom.assembly.job import Job
from kinloom.kernels.radix import offsets_of
from kinloom.progress import progress

Result = TypeVar("Result")

# Bases of padding before and after the reads, so that kernels may load whole words.
PADDING = 256
DRAWS = 1 << 16

_UNPACKED = (np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3).astype(np.uint8).view(np.uint32)


@dataclass(frozen=True)
class Reads:
    """In a paired library, reads 2i and 2i + 1 are mates."""

    library: int
    block: int
    words: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @cached_property
    def bases(self) -> np.ndarray:
        """One byte a base."""
        return _UNPACKED.ravel().take(self.words.view(np.uint8), mode="wrap").view(np.uint8)


def save_block(
    folder: Path, library: int, number: int, words: np.ndarray, spans: np.ndarray
) -> None:
    """`spans` has a row for the reads' lengths and one for their draws, equal for mates."""
    with (folder / f"{library}-{number}.reads").open("wb") as stream:
        np.save(stream, words)
        np.save(stream, spans.astype(np.uint16))


def load_block(path: Path, kept_fraction: float) -> Reads:
    """A read is kept if its draw, a hash of its name, is low enough."""
    with path.open("rb") as stream:
        words, (lengths, draws) = np.load(stream), np.load(stream)
    kept = draws < round(kept_fraction * DRAWS)
    starts = PADDING + offsets_of(lengths)[:-1]
    library, block = map(int, path.stem.split("-"))
    return Reads(library, block, words, starts[kept], lengths[kept].astype(np.int64))


def in_rounds(
    job: Job, label: str, kept_fraction: float, function: Callable[[Reads], Result]
) -> Iterator[list[Result]]:
    """Apply `function` to this rank's share of the blocks, a few on each thread at a time.

    Every rank has the same number of rounds, so it may communicate between them.
    """
    world = job.world
    blocks = sorted((job.work / "preprocess").glob("*.reads"))
    per_round = world.size * (1 if world.threads == 1 else 2 * world.threads)
    with progress(label, len(blocks)) as advance:
        for first in range(0, len(blocks), per_round):
            paths = blocks[first : first + per_round]
            yield world.map(
                lambda path: function(load_block(path, kept_fraction)),
                paths[world.rank :: world.size],
            )
            advance(len(paths))
