"""Blocks of reads on disk, at two bits a base: A, C, G, T are 0 to 3, low bits first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from kinloom.assembly.stages import Job
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import offsets_of
from kinloom.progress import progress

Result = TypeVar("Result")

# Bases of padding before and after the reads, so that kernels may load whole words.
PADDING = 256
DRAWS = 1 << 16  # the range of the random numbers that choose reads when downsampling
BASES_PER_WORD = 32
LOW_BITS_OF_EACH_BYTE = 0x03030303


@kernel
def _unpack(packed: np.ndarray, quartets: np.ndarray) -> None:
    for place in range(len(packed)):
        byte = packed[place]
        quartets[place] = (byte | byte << 6 | byte << 12 | byte << 18) & LOW_BITS_OF_EACH_BYTE


@dataclass(frozen=True)
class Reads:
    """One block of a library. If it is paired, reads 2i and 2i + 1 are mates."""

    library: int
    block: int
    files: int
    words: np.ndarray  # one file's reads after the other's
    starts: np.ndarray
    lengths: np.ndarray

    @cached_property
    def bases(self) -> np.ndarray:
        """One byte a base."""
        quartets = np.empty(self.words.nbytes, np.uint32)
        _unpack(self.words.view(np.uint8), quartets)
        return quartets.view(np.uint8)

    def in_stored_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts, ascending, and their lengths."""
        shape = -1, self.files
        return self.starts.reshape(shape).T.ravel(), self.lengths.reshape(shape).T.ravel()


class Part(NamedTuple):
    """What one file adds to a block."""

    name_hashes: np.ndarray
    draws: np.ndarray  # random numbers below DRAWS, made from the names, for downsampling
    lengths: np.ndarray
    words: np.ndarray

    def save(self, folder: Path, library: int, block: int, file: int) -> None:
        with (folder / f"{library}-{block}.{file}").open("wb") as stream:
            for array in self:
                np.save(stream, array)


def load_parts(folder: Path, library: int, block: int) -> list[Part]:
    parts = []
    for path in filter(Path.exists, (folder / f"{library}-{block}.{file}" for file in (0, 1))):
        with path.open("rb") as stream:
            parts.append(Part(*(np.load(stream) for _ in Part._fields)))
    return parts


def list_blocks(folder: Path) -> list[tuple[int, int]]:
    """Each block's library and number."""
    names = (path.stem.split("-") for path in folder.glob("*.0"))
    return sorted((int(library), int(block)) for library, block in names)


def load_block(folder: Path, library: int, block: int, kept_fraction: float) -> Reads:
    parts = load_parts(folder, library, block)
    kept = parts[0].draws < round(kept_fraction * DRAWS)
    origins = PADDING + BASES_PER_WORD * offsets_of(np.array([len(part.words) for part in parts]))
    starts = np.column_stack([offsets_of(part.lengths)[:-1] for part in parts]) + origins[:-1]
    lengths = np.column_stack([part.lengths for part in parts]).astype(np.int64)
    words = np.concatenate([part.words for part in parts])
    return Reads(library, block, len(parts), words, starts[kept].ravel(), lengths[kept].ravel())


def in_rounds(
    job: Job, label: str, kept_fraction: float, function: Callable[[Reads], Result]
) -> Iterator[list[Result]]:
    """Apply `function` to this rank's share of the blocks, a few on each thread at a time.

    Every rank has the same number of rounds, so it may communicate between them.
    """
    world = job.world
    folder = job.work / "preprocess"
    blocks = list_blocks(folder)
    per_round = world.size * (1 if world.threads == 1 else 2 * world.threads)
    with progress(label, len(blocks)) as advance:
        for first in range(0, len(blocks), per_round):
            of_round = blocks[first : first + per_round]
            yield world.map(
                lambda block: function(load_block(folder, *block, kept_fraction)),
                of_round[world.rank :: world.size],
            )
            advance(len(of_round))
