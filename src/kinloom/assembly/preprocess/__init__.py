"""Stage 1: check, trim and pack the reads.

A compressed stream cannot be entered in the middle. So the ranks are divided among the files,
and those of one file each decompress all of it and pack every n-th batch. Batches have a fixed
number of records, which keeps mates in step without their files having to be read together.
"""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kinloom.assembly.preprocess.fastq import Batch, batches, find_spans, place_of, quality_offset
from kinloom.assembly.reads import BASES_PER_WORD, DRAWS, PADDING, Part, list_blocks, load_parts
from kinloom.assembly.stages import Job, reject
from kinloom.errors import DataError, UsageError
from kinloom.kernels.jit import kernel
from kinloom.parallel.exchange import BUFFER_BYTES
from kinloom.progress import Advance, progress

log = logging.getLogger(__name__)

INTERLEAVING_SAMPLE = 100  # records whose names tell whether a file is interleaved
BLOCK_RECORDS = 2 * max(INTERLEAVING_SAMPLE, min(BUFFER_BYTES >> 10, 1 << 13))
DRAW_STEP = 40503  # DRAWS over the golden ratio, which spreads consecutive reads evenly


@dataclass
class Source:
    """One file, and what this rank has packed of it."""

    path: Path
    library: int
    file: int
    is_alone: bool  # its library has no second file
    is_interleaved: bool = False
    quality_offset: int = 33
    counts: Counter[str] = field(default_factory=Counter)


@kernel
def _encode(
    text: np.ndarray, starts: np.ndarray, lengths: np.ndarray, places: np.ndarray, bases: np.ndarray
) -> None:
    for read in range(len(starts)):
        letters, codes = text[starts[read] :], bases[places[read] :]
        for place in range(lengths[read]):
            codes[place] = (letters[place] >> 1 ^ letters[place] >> 2) & 3  # ACGT, either case


@kernel
def _pack(quartets: np.ndarray, packed: np.ndarray) -> None:
    for place in range(len(packed)):
        quartet = quartets[place]
        packed[place] = quartet | quartet >> 6 | quartet >> 12 | quartet >> 18


def _packed(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    bases = np.zeros((lengths.sum() + 2 * PADDING) // BASES_PER_WORD * BASES_PER_WORD, np.uint8)
    places = PADDING + np.cumsum(lengths) - lengths
    _encode(text, starts, lengths, places, bases)
    words = np.empty(len(bases) // BASES_PER_WORD, np.uint64)
    _pack(bases.view(np.uint32), words.view(np.uint8))
    return words


def _save(job: Job, source: Source, batch: Batch) -> None:
    spans = find_spans(batch, job.settings.trim, source.quality_offset)
    # Counting through the file as well keeps the draws apart where all names are alike.
    fragments = (batch.first_record + np.arange(len(batch))) >> source.is_interleaved
    part = Part(
        spans.name_hashes.astype(np.uint32),
        ((spans.name_hashes + fragments * DRAW_STEP) % DRAWS).astype(np.uint16),
        spans.lengths.astype(np.uint16),
        _packed(batch.text, spans.starts, spans.lengths),
    )
    part.save(job.folder, source.library, batch.first_record // BLOCK_RECORDS, source.file)
    source.counts.update(
        reads=len(batch), bases=int(spans.full_lengths.sum()), kept_bases=int(spans.lengths.sum())
    )


def _is_interleaved(batch: Batch) -> bool:
    pairs = min(len(batch), INTERLEAVING_SAMPLE) // 2
    names = find_spans(batch, False).name_hashes[: 2 * pairs]
    mates = np.count_nonzero(names[0::2] == names[1::2])
    return bool(2 * mates > pairs and 2 * len(set(names)) > pairs)


def _pack_file(job: Job, source: Source, ranks: range, overlap: bool, advance: Advance) -> None:
    """With `overlap`, a second thread packs each batch while the next is decompressed."""
    if len(ranks) > 1 and source.path.is_fifo():
        raise UsageError(
            f"{source.path} is a pipe, which several ranks cannot share. Give a file, or use no "
            "more ranks than there are files."
        )
    with ThreadPoolExecutor(1) as packer:
        packing = packer.submit(lambda: None)
        try:
            for number, batch in enumerate(batches(source.path, BLOCK_RECORDS)):
                if not number:
                    source.is_interleaved = source.is_alone and _is_interleaved(batch)
                    source.quality_offset = quality_offset(batch)
                if ranks[number % len(ranks)] == job.world.rank:
                    packing.result()
                    if overlap:
                        packing = packer.submit(_save, job, source, batch)
                    else:
                        _save(job, source, batch)
                advance(batch.file_bytes)
        finally:
            packing.result()  # its fault, if any, lies earlier in the file than the reader's


def _pack_all(job: Job) -> list[Source]:
    """Pack all the files. Every rank returns all of them, with their totals."""
    world = job.world
    sources = [
        Source(Path(path), library, file, len(paths) == 1)
        for library, paths in enumerate(job.libraries)
        for file, path in enumerate(paths)
    ]
    for path, times in Counter(os.path.realpath(source.path) for source in sources).items():
        if times > 1:
            reject(f"{path} is given {times} times. Give each file of reads once.")
    groups = min(world.size, len(sources))
    group = world.rank % groups
    own, ranks = sources[group::groups], range(group, world.size, groups)
    size = sum(source.path.stat().st_size for source in own if source.path.is_file())
    overlap = world.threads > len(own)
    with world.failing_together(), progress("Reading", size) as advance:
        world.map(lambda source: _pack_file(job, source, ranks, overlap, advance), own)

    for rank, packed in enumerate(world.comm.allgather(own)):
        for source, share in zip(sources[rank % groups :: groups], packed, strict=True):
            source.is_interleaved = share.is_interleaved
            source.quality_offset = share.quality_offset
            if rank != world.rank:
                source.counts.update(share.counts)
    return sources


def _check_counts(sources: Sequence[Source]) -> None:
    for source, previous in zip(sources, [sources[0], *sources], strict=False):
        shorter, longer = sorted((source, previous), key=lambda one: one.counts["reads"])
        if source.file and shorter.counts["reads"] < longer.counts["reads"]:
            reject(
                f"{shorter.path} has {shorter.counts['reads']:,} reads, but {longer.path} has "
                f"{longer.counts['reads']:,}. Check that the files belong together and that "
                "neither was cut short."
            )
        if source.is_interleaved and source.counts["reads"] % 2:
            reject(
                f"{source.path}: the reads are interleaved pairs, but one has no mate. Check that "
                "the file was not cut short, and give unpaired reads in a file of their own."
            )


def _check_mates(job: Job, library: int, block: int) -> None:
    paths = job.libraries[library]
    parts = load_parts(job.folder, library, block)
    first, *second = (part.words for part in parts)
    if not block and first.any() and any(np.array_equal(first, words) for words in second):
        raise DataError(
            f"{paths[0]} and {paths[1]} have the same reads, so they are not mates. Give the file "
            "of second mates, or this one alone."
        )
    names = np.column_stack([part.name_hashes for part in parts])
    mismatched = np.flatnonzero(np.not_equal(*names.reshape(-1, 2).T))
    if len(mismatched):
        is_interleaved = len(paths) == 1
        record = block * BLOCK_RECORDS + (int(mismatched[0]) << is_interleaved)
        raise DataError(
            f"{place_of(paths[0], record)}: this read's name differs from its mate's at "
            f"{place_of(paths[-1], record + is_interleaved)}. Mates must come in the same order: "
            "check that the files belong together, or pair the reads again."
        )


def run(job: Job) -> None:
    world = job.world
    sources = _pack_all(job)
    for source in sources:
        if source.quality_offset == 64:
            log.info("%s has qualities in the old Phred+64 encoding", source.path)
    _check_counts(sources)
    paired = [one.is_interleaved or not one.is_alone for one in sources if not one.file]
    blocks = [block for block in list_blocks(job.folder) if paired[block[0]]]
    with world.failing_together():
        first, end = (len(blocks) * rank // world.size for rank in (world.rank, world.rank + 1))
        for library, block in blocks[first:end]:
            _check_mates(job, library, block)

    totals = {
        name: sum(source.counts[name] for source in sources)
        for name in ("reads", "bases", "kept_bases")
    }
    log.info(
        "Read %s reads with %s bases, of which %s are kept; %d of %d libraries are paired",
        *(f"{total:,}" for total in totals.values()),
        sum(paired),
        len(paired),
    )
    job.save_summary({**totals, "paired": paired})
