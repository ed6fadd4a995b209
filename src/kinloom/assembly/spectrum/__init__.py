"""Stage 2: choose k, count the k-mers, and keep the solid ones as runs.

Bins are assigned to the ranks in groups. If a rank's supermers would not fit its memory budget, the
reads are cut several times, each pass keeping a range of the groups.
"""

import dataclasses
import logging
import math

import numpy as np

from kinloom.assembly.debruijn import Edges
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.spectrum.counting import solid_runs
from kinloom.assembly.spectrum.parameters import MAX_COUNT, ParameterChooser, Parameters
from kinloom.assembly.spectrum.supermers import BIN_BITS, bins_of, bytes_per_kmer, cut, row_words
from kinloom.assembly.stages import Job, count_passes, reject
from kinloom.kernels.radix import bucket_order
from kinloom.parallel.exchange import BUFFER_BYTES, add_up, exchange
from kinloom.progress import progress

log = logging.getLogger(__name__)

SUPERMER_BYTES_PER_GROUP = 1 << 21
MAX_GROUPS_PER_RANK = 1024
FORMAT_VERSION = 1

Chunk = tuple[np.ndarray, np.ndarray]  # supermers in order of group, and each group's offset


@dataclasses.dataclass(frozen=True)
class Pass:
    """A range of bins, cut into equal groups; each rank has `groups` consecutive ones."""

    bins: tuple[int, int]
    ranks: int
    groups: int

    def grouped(self, rows: np.ndarray) -> Chunk:
        first, end = self.bins
        count = self.ranks * self.groups
        numbers = (bins_of(rows) - first) * count // (end - first)
        order, offsets = bucket_order(numbers, count)
        return rows.take(order, axis=0), offsets


def plan_passes(job: Job, parameters: Parameters) -> list[Pass]:
    world = job.world
    reads = job.summary("preprocess")
    kmers = max(
        reads["kept_bases"] - reads["reads"] * (parameters.k - 20), reads["kept_bases"] // 4
    )
    size = kmers * parameters.kept_fraction * bytes_per_kmer(parameters.k) / world.size
    count = count_passes(job, size)
    if count > 1:
        log.info("Counting in %d passes, to stay within the memory budget", count)
    groups = max(4 * world.threads, math.ceil(size / count / SUPERMER_BYTES_PER_GROUP))
    bounds = [(number << BIN_BITS) // count for number in range(count + 1)]
    return [
        Pass((bounds[number], bounds[number + 1]), world.size, min(groups, MAX_GROUPS_PER_RANK))
        for number in range(count)
    ]


def _deliver(job: Job, plan: Pass, chunk: Chunk) -> list[Chunk]:
    """Send each group to its rank. Returns a chunk from each rank, with this rank's groups."""
    world = job.world
    rows, offsets = chunk
    sizes, _ = exchange(world, np.diff(offsets), np.full(world.size, plan.groups))
    rows, _ = exchange(world, rows, np.diff(offsets[:: plan.groups]))
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return [(rows, offsets[source * plan.groups :]) for source in range(world.size)]


def _gather_supermers(job: Job, parameters: Parameters, plan: Pass) -> list[Chunk]:
    def cut_block(reads: Reads) -> Chunk:
        return plan.grouped(cut(reads, parameters.k, plan.bins))

    nothing = plan.grouped(np.empty((0, row_words(parameters.k)), np.uint64))
    chunks = []
    for made in in_rounds(job, "Binning k-mers", parameters.kept_fraction, cut_block):
        for _ in range(job.world.comm.allreduce(len(made), max)):
            chunks += _deliver(job, plan, made.pop() if made else nothing)
    return chunks


def _count_pass(job: Job, parameters: Parameters, plan: Pass, number: int) -> np.ndarray:
    """Save this rank's runs. Returns its part of the spectrum, with each k-mer counted twice."""
    chunks = _gather_supermers(job, parameters, plan)
    groups = iter(range(plan.groups))
    with progress("Counting k-mers", plan.groups) as advance:

        def count(thread: int) -> np.ndarray:
            spectrum = np.zeros(MAX_COUNT, np.int64)
            runs: list[Edges] = []
            for group in groups:
                rows = np.concatenate([rows[at[group] : at[group + 1]] for rows, at in chunks])
                runs.append(solid_runs(rows, parameters.k, parameters.min_count, spectrum))
                if sum(len(part.bases) for part in runs) > BUFFER_BYTES:
                    Edges.concatenate(runs).save(job, f"{number}-{thread}-{group}")
                    runs.clear()
                advance(1)
            Edges.concatenate(runs).save(job, f"{number}-{thread}-last")
            return spectrum

        return np.sum(job.world.map(count, range(job.world.threads)), axis=0)


def run(job: Job) -> None:
    chooser = ParameterChooser(job)
    parameters = chooser.choose()
    plans = plan_passes(job, parameters)
    doubled = sum(_count_pass(job, parameters, plan, number) for number, plan in enumerate(plans))
    spectrum = add_up(job.world, doubled) // 2
    depth, genome_size = chooser.depth_and_size(spectrum, parameters)
    solid = int(spectrum[parameters.min_count :].sum())
    if not spectrum.any():
        reject(
            f"The reads are too short for k = {parameters.k}: they have {parameters.read_length} "
            "bases on average after trimming. Give a smaller k, or check the quality of the reads."
        )
    if not solid:
        reject(
            f"No {parameters.k}-mer is seen {parameters.min_count} times, so there is too little "
            "depth to assemble. Check that these are all the reads, or lower k or min_count."
        )
    log.info(
        "Kept %s of %s distinct k-mers; the genome has about %s bases, at a k-mer depth of %d",
        *(f"{number:,}" for number in (solid, spectrum.sum(), genome_size)),
        depth,
    )
    job.save_summary({**dataclasses.asdict(parameters), "depth": depth, "genome_size": genome_size})
    counts = np.flatnonzero(spectrum)
    job.save_summary(
        {
            "format": FORMAT_VERSION,
            "k": parameters.k,
            "min_count": parameters.min_count,
            "counts": counts.tolist(),
            "distinct_kmers": spectrum[counts].tolist(),
        },
        "spectrum.json",
    )
