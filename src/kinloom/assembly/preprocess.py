"""Stage 1: check, trim and pack the reads.

A compressed stream cannot be entered in the middle. So the ranks are dealt out over the
libraries, and those of one library each decompress all of it and pack every n-th batch.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from kinloom.assembly.fastq import LONGEST_RECORD_BYTES, Batch, Fastq, open_fastq
from kinloom.assembly.job import Job, reject
from kinloom.assembly.reads import DRAWS, PADDING, save_block
from kinloom.assembly.trimming import find_spans
from kinloom.errors import DataError
from kinloom.kernels.jit import kernel
from kinloom.parallel.exchange import BUFFER_BYTES
from kinloom.progress import Advance, progress

log = logging.getLogger(__name__)

BATCH_BYTES = max(2 * LONGEST_RECORD_BYTES, min(BUFFER_BYTES, 1 << 22))
RECORDS_TO_TELL_INTERLEAVING = 100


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


def _check_mates(batches: Sequence[Batch], name_hashes: np.ndarray) -> None:
    strangers = np.flatnonzero(name_hashes[0::2] != name_hashes[1::2])
    if len(strangers):
        pair = int(strangers[0])
        one, other = (pair, pair) if len(batches) == 2 else (2 * pair, 2 * pair + 1)
        raise DataError(
            f"{batches[0].place(one)} has the read {batches[0].name(one)[:80]}, but its mate at "
            f"{batches[-1].place(other)} is {batches[-1].name(other)[:80]}. Mates must come in "
            "the same order: check that the files belong together, or pair the reads again."
        )


def _save(job: Job, library: int, number: int, paired: bool, batches: list[Batch]) -> Counter[str]:
    spans = [find_spans(batch, job.settings.trim) for batch in batches]
    lengths = np.column_stack([span.lengths for span in spans]).ravel()
    name_hashes = np.column_stack([span.name_hashes for span in spans]).ravel()
    if paired:
        _check_mates(batches, name_hashes)
    total = int(lengths.sum())
    places = PADDING + np.cumsum(lengths) - lengths
    bases = np.zeros((total + 2 * PADDING) // 32 * 32, np.uint8)
    for mate, (batch, span) in enumerate(zip(batches, spans, strict=True)):
        own_places = places[mate :: len(batches)].copy()
        _encode(batch.text, span.starts.copy(), span.lengths.copy(), own_places, bases)
    words = np.empty(len(bases) // 32, np.uint64)
    _pack(bases.view(np.uint32), words.view(np.uint8))
    # Counting through the library as well keeps the draws apart where all names are alike.
    ordinals = (batches[0].first_record * len(batches) + np.arange(len(lengths))) >> int(paired)
    draws = (name_hashes + ordinals * (DRAWS * 5 // 8 - 457)) % DRAWS
    save_block(job.folder, library, number, words, np.stack([lengths, draws]))
    return Counter(
        reads=len(lengths),
        bases=sum(int(span.full_lengths.sum()) for span in spans),
        kept_bases=total,
    )


def _is_interleaved(batch: Batch) -> bool:
    pairs = min(len(batch), RECORDS_TO_TELL_INTERLEAVING) // 2
    names = find_spans(batch, False).name_hashes[: 2 * pairs]
    mates = np.count_nonzero(names[0::2] == names[1::2])
    return bool(2 * mates > pairs and 2 * len(set(names)) > pairs)


def _check_all_used(files: Sequence[Fastq]) -> None:
    for file in files:
        file.check_ending()
    longer, shorter = (pick(files, key=lambda file: file.records) for pick in (max, min))
    if longer.records and len(files) == 2:
        raise DataError(
            f"{shorter.path} ends after {shorter.taken:,} reads, but {longer.path} has more. "
            "Check that the files belong together and that neither was cut short."
        )
    if longer.records:
        raise DataError(
            f"{longer.path}: the reads are interleaved pairs, but the last has no mate. "
            "Check that the file was not cut short."
        )
    if not longer.taken:
        raise DataError(f"{longer.path}: the file has no reads. Check that it is the right one.")


def _pack_library(
    job: Job, library: int, team: range, advance: Advance
) -> tuple[bool, Counter[str]]:
    """Whether the library is paired, and the counts for this rank's batches of it."""
    tally: Counter[str] = Counter()
    paths = job.libraries[library]
    paired = len(paths) == 2
    with ExitStack() as stack:
        files = [stack.enter_context(open_fastq(Path(path))) for path in paths]
        number = done = 0
        saving: list[partial[Counter[str]]] = []
        while True:
            # The last batch is packed while the next is decompressed.
            filling = [partial(file.fill, BATCH_BYTES * 2 // len(files)) for file in files]
            for counts in job.world.map(lambda task: task(), [*saving, *filling]):
                tally.update(counts)
            records = min(file.records for file in files)
            if len(files) == 1:
                if not number:
                    paired = _is_interleaved(files[0].peek())
                records -= records % 2 * paired
            if not records:
                break
            batches = [file.take(records) for file in files]
            mine = team[number % len(team)] == job.world.rank
            saving = [partial(_save, job, library, number, paired, batches)] * mine
            number += 1
            position = sum(file.bytes_read for file in files)
            advance(position - done)
            done = position
        _check_all_used(files)
    return paired, tally


def _check_distinct(libraries: Sequence[Sequence[Path]]) -> None:
    seen = Counter(Path(path).resolve() for library in libraries for path in library)
    for path, times in seen.items():
        if times > 1:
            reject(f"{path} is given {times} times. Give each file of reads once.")


def run(job: Job) -> None:
    world = job.world
    _check_distinct(job.libraries)
    teams = min(world.size, len(job.libraries))
    own = range(world.rank % teams, len(job.libraries), teams)
    team = range(world.rank % teams, world.size, teams)
    paths = [Path(path) for library in own for path in job.libraries[library]]
    size = sum(path.stat().st_size for path in paths if path.is_file())
    with world.failing_together(), progress("Reading", size) as advance:
        packed = {library: _pack_library(job, library, team, advance) for library in own}

    paired = {}
    tally: Counter[str] = Counter()
    for of_rank in world.comm.allgather(packed):
        for library, (has_mates, counts) in of_rank.items():
            paired[library] = has_mates
            tally.update(counts)
    log.info(
        "Read %s reads with %s bases, of which %s are kept; %d of %d libraries are paired",
        *(f"{tally[name]:,}" for name in ("reads", "bases", "kept_bases")),
        sum(paired.values()),
        len(paired),
    )
    job.record({**dict(sorted(tally.items())), "paired": [paired[i] for i in sorted(paired)]})
