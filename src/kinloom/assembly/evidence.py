"""What the reads say about the graph. Each rank traces its share and keeps the telling pairs."""

import logging
from dataclasses import dataclass, field

import numpy as np

from kinloom.assembly.edges import reverse_complement
from kinloom.assembly.inserts import Inserts
from kinloom.assembly.job import Job
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.settings import LONGEST_FRAGMENT
from kinloom.assembly.tracing import POSITION, STRAND, Index, Paths, Sequences, find_seeds, trace
from kinloom.assembly.unitigs import Unitigs
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

# Shorter unitigs hold only the shorter fragments; they count only if longer ones are too few.
UNBIASED_LENGTH = 2000
UNBIASED_PAIRS = 200
INWARD, OUTWARD = range(2)


@dataclass(frozen=True)
class Pairs:
    """Reads 2i and 2i + 1 are mates that face each other. A single read's mate has no path."""

    paths: Paths
    libraries: np.ndarray

    @staticmethod
    def concatenate(parts: list["Pairs"]) -> "Pairs":
        steps = np.concatenate([np.empty((0, 2), np.int32), *(part.paths.steps for part in parts)])
        none = np.empty(0, np.int64)
        sizes = np.concatenate([none, *(part.paths.sizes for part in parts)])
        libraries = np.concatenate([none, *(part.libraries for part in parts)])
        return Pairs(Paths(steps, offsets_of(sizes)), libraries)

    def take(self, pairs: np.ndarray) -> "Pairs":
        return Pairs(self.paths.take((2 * pairs[:, None] + (0, 1)).ravel()), self.libraries[pairs])

    def sent_to(self, world: World, owners: np.ndarray) -> "Pairs":
        """Every pair that touches this rank's strands; `owners` is alike within a component."""
        if world.size == 1:
            return self
        ranks = np.append(owners, -1)[self.paths.first_steps()[:, STRAND]].reshape(-1, 2)
        ranks[ranks[:, 0] == ranks[:, 1], 1] = -1
        pairs, mates = np.nonzero(ranks >= 0)
        copies, route = self.take(pairs), Route(world, ranks[pairs, mates])
        sizes = copies.paths.sizes.reshape(-1, 2)
        steps = route.send_ragged(copies.paths.steps, sizes.sum(axis=1))
        paths = Paths(steps, offsets_of(route.send(sizes).ravel()))
        return Pairs(paths, route.send(copies.libraries))


@dataclass
class Evidence:
    paired: list[bool]
    outward: set[int] = field(default_factory=set)  # libraries whose reads are turned round
    inserts: list[Inserts | None] = field(default_factory=list)
    pairs: Pairs = field(default_factory=lambda: Pairs.concatenate([]))
    # By library and block, the first step of each of this rank's reads.
    placements: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)
    reads_used: int = 0
    reads_placed: int = 0

    def facing_inward(self, reads: Reads) -> Sequences:
        if reads.library not in self.outward:
            return Sequences(reads.bases, reads.starts, reads.lengths)
        starts = len(reads.bases) - reads.starts - reads.lengths
        return Sequences(reverse_complement(reads.bases), starts, reads.lengths)


def _sort_out(
    graph: Unitigs, evidence: Evidence, reads: Reads, paths: Paths
) -> tuple[int, Pairs, np.ndarray]:
    """The library, the pairs that leave a unitig, and a histogram cell for each of the others."""
    firsts = evidence.placements[reads.library, reads.block] = paths.first_steps()
    if not evidence.paired[reads.library]:
        paths = paths.take(np.flatnonzero(paths.sizes > 1))
        alone = Paths(paths.steps, np.repeat(paths.offsets, 2)[1:])
        libraries = np.full(len(paths.sizes), reads.library)
        return reads.library, Pairs(alone, libraries), np.empty(0, np.int64)

    (one, other), sizes = firsts[:, STRAND].reshape(-1, 2).T, paths.sizes
    both = (one >= 0) & (other >= 0)
    together = both & (one == other ^ 1)
    lengths = graph.lengths[one]
    fragments = lengths - firsts[0::2, POSITION] - firsts[1::2, POSITION]
    outward = fragments <= 0
    # Near the two ends of a unitig, mates that face outward may close it into a circle.
    wrapping = outward & (lengths + fragments < UNBIASED_LENGTH)
    telling = (sizes[0::2] > 1) | (sizes[1::2] > 1) | (both & (~together | wrapping))
    pairs = Pairs(paths, np.full(len(one), reads.library)).take(np.flatnonzero(telling))
    cells = (2 * (lengths >= UNBIASED_LENGTH) + outward) * LONGEST_FRAGMENT + abs(fragments)
    return reads.library, pairs, cells[together & (abs(fragments) < LONGEST_FRAGMENT)]


def _trace_all(job: Job, graph: Unitigs, index: Index, evidence: Evidence) -> np.ndarray:
    """Returns histograms of fragment length, by library and orientation."""
    histograms = np.zeros((len(evidence.paired), 2, 2, LONGEST_FRAGMENT), np.int64)
    parts = []
    fraction = job.facts("spectrum")["kept_fraction"]

    def follow(block: tuple[Reads, Sequences], seeds: np.ndarray) -> tuple[int, Pairs, np.ndarray]:
        return _sort_out(graph, evidence, block[0], trace(index, block[1], seeds))

    for blocks in in_rounds(
        job, "Tracing reads", fraction, lambda reads: (reads, evidence.facing_inward(reads))
    ):
        seeds = find_seeds(job.world, index, [sequences for _, sequences in blocks])
        seeded = zip(blocks, seeds, strict=True)
        for library, pairs, cells in job.world.map(lambda both: follow(*both), seeded):
            parts.append(pairs)
            np.add.at(histograms[library].reshape(-1), cells, 1)
    evidence.pairs = Pairs.concatenate(parts)
    on_short, on_long = add_up(job.world, histograms).swapaxes(0, 1)
    return on_long + on_short * (on_long.sum(axis=(1, 2), keepdims=True) < UNBIASED_PAIRS)


def _choose_inserts(job: Job, library: int, histogram: np.ndarray, outward: bool) -> Inserts | None:
    start = f"Library {library + 1}: mates face {'outward' if outward else 'inward'}"
    if size := job.settings.insert_size:
        log.info("%s; insert size = %d, as given", start, size)
        return Inserts.given(size)
    if inserts := Inserts.measured(histogram):
        log.info(
            "%s; insert size = %.0f +/- %.0f, from %s pairs within unitigs (override: insert_size)",
            *(start, inserts.mean, inserts.deviation, f"{histogram.sum():,}"),
        )
    else:
        log.warning(
            "Library %d: too few pairs lie within a unitig to tell the insert size, so its reads "
            "count as single (override: insert_size)",
            library + 1,
        )
    return inserts


def gather(job: Job, graph: Unitigs, index: Index) -> Evidence:
    evidence = Evidence(job.facts("preprocess")["paired"])
    histograms = _trace_all(job, graph, index, evidence)
    totals = histograms.sum(axis=2)
    evidence.outward = set(np.flatnonzero(totals[:, OUTWARD] > totals[:, INWARD]).tolist())
    if evidence.outward:
        histograms = _trace_all(job, graph, index, evidence)
    evidence.inserts = [
        _choose_inserts(job, library, histograms[library, INWARD], library in evidence.outward)
        if paired
        else None
        for library, paired in enumerate(evidence.paired)
    ]
    strands = [firsts[:, STRAND] for firsts in evidence.placements.values()]
    own = [sum(map(len, strands)), sum(np.count_nonzero(part >= 0) for part in strands)]
    evidence.reads_used, evidence.reads_placed = add_up(job.world, np.array(own)).tolist()
    return evidence
