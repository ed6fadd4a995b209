"""Maps all the reads, and measures each library's orientation and insert size.

Pairs within one unitig give the insert size. The others are kept to resolve repeats and scaffold.
"""

import logging
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kinloom.assembly.debruijn import Unitigs, reverse_complement
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.scaffold import mapping
from kinloom.assembly.scaffold.mapping import POSITION, STRAND, Index, Paths, Sequences
from kinloom.assembly.settings import MAX_FRAGMENT_LENGTH
from kinloom.assembly.stages import Job
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

MIN_PAIRS = 30
OUTLIER_DEVIATIONS = 8  # in median absolute deviations
TAIL = 0.001  # the share of fragments beyond each end of the usual range
GIVEN_SPREAD = 0.15  # the standard deviation, over the mean, that a given size is taken to have
STRAY_SHARE = 0.01  # of fragments, which may have any length

# Shorter unitigs hold only the shorter fragments; they count only if longer ones are too few.
UNBIASED_LENGTH = 2000
UNBIASED_PAIRS = 200
INWARD, OUTWARD = range(2)


def _quantile(histogram: np.ndarray, share: float) -> int:
    below = np.cumsum(histogram)
    return int(np.searchsorted(below, share * below[-1]))


@dataclass(frozen=True)
class InsertSizes:
    """A library's distribution of fragment lengths."""

    histogram: np.ndarray  # pairs by the length of their fragment

    @staticmethod
    def measured(histogram: np.ndarray) -> "InsertSizes | None":
        if histogram.sum() < MIN_PAIRS:
            return None
        deviations = abs(np.arange(len(histogram)) - _quantile(histogram, 0.5))
        typical = _quantile(np.bincount(deviations, histogram), 0.5)
        return InsertSizes(histogram * (deviations <= OUTLIER_DEVIATIONS * (typical + 1)))

    @staticmethod
    def given(mean: int) -> "InsertSizes":
        scores = (np.arange(2 * mean + 1) - mean) / (GIVEN_SPREAD * mean)
        return InsertSizes(np.rint(1e6 * np.exp(-(scores**2) / 2)).astype(np.int64))

    @cached_property
    def mean(self) -> float:
        return int(self.histogram @ np.arange(len(self.histogram))) / int(self.histogram.sum())

    @cached_property
    def deviation(self) -> float:
        squares = int(self.histogram @ np.arange(len(self.histogram)) ** 2)
        return max(0, squares / int(self.histogram.sum()) - self.mean**2) ** 0.5

    @cached_property
    def min_length(self) -> int:
        return _quantile(self.histogram, TAIL)

    @cached_property
    def max_length(self) -> int:
        return _quantile(self.histogram, 1 - TAIL)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The probability of each length up to twice the maximum, smoothed."""
        width = int(self.deviation / 4) * 2 + 1
        counts = np.zeros(2 * self.max_length + width, np.int64)
        counts[: len(self.histogram)] = self.histogram[: len(counts)]
        counts = np.convolve(counts, np.ones(width, np.int64), "same")
        # A length that the sample happens to lack must not count as impossible.
        counts += 1 + int(STRAY_SHARE * counts.mean())
        return counts / counts.sum()

    def gaps(self, spans: np.ndarray, k: int) -> np.ndarray:
        """The gaps at which pairs would, on average, cover `spans` bases on its two sides.

        Longer fragments have more ways to bridge a gap, so the plain difference is too low.
        """
        lengths = np.arange(self.max_length + 1)
        gaps = np.unique(np.linspace(-k, max(0, self.max_length - 2 * k - 1), 64).astype(int))
        covered = lengths - gaps[:, None]
        ways = self.histogram[: len(lengths)] * np.maximum(0, covered - 2 * k + 1)
        expected = (ways * covered).sum(axis=1) / np.maximum(1, ways.sum(axis=1))
        beyond = np.maximum(0, spans - expected[0])
        return np.rint(np.interp(-spans, -expected, gaps) - beyond).astype(np.int64)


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
class MappedReads:
    """This rank's mapped reads. Only pairs that leave a unitig keep their whole paths."""

    paired: list[bool]
    outward: set[int] = field(default_factory=set)  # libraries whose reads are reverse-complemented
    inserts: list[InsertSizes | None] = field(default_factory=list)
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


def _classify(
    graph: Unitigs, mapped: MappedReads, reads: Reads, paths: Paths
) -> tuple[int, Pairs, np.ndarray]:
    """The library, the pairs that leave a unitig, and a histogram cell for each of the others."""
    firsts = mapped.placements[reads.library, reads.block] = paths.first_steps()
    if not mapped.paired[reads.library]:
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
    informative = (sizes[0::2] > 1) | (sizes[1::2] > 1) | (both & (~together | wrapping))
    pairs = Pairs(paths, np.full(len(one), reads.library)).take(np.flatnonzero(informative))
    cells = (2 * (lengths >= UNBIASED_LENGTH) + outward) * MAX_FRAGMENT_LENGTH + abs(fragments)
    return reads.library, pairs, cells[together & (abs(fragments) < MAX_FRAGMENT_LENGTH)]


def _map_all(job: Job, graph: Unitigs, index: Index, mapped: MappedReads) -> np.ndarray:
    """Returns histograms of fragment length, by library and orientation."""
    histograms = np.zeros((len(mapped.paired), 2, 2, MAX_FRAGMENT_LENGTH), np.int64)
    parts = []
    fraction = job.summary("spectrum")["kept_fraction"]

    def map_block(
        block: tuple[Reads, Sequences], seeds: np.ndarray
    ) -> tuple[int, Pairs, np.ndarray]:
        return _classify(graph, mapped, block[0], mapping.find_paths(index, block[1], seeds))

    for blocks in in_rounds(
        job, "Tracing reads", fraction, lambda reads: (reads, mapped.facing_inward(reads))
    ):
        seeds = mapping.find_seeds(job.world, index, [sequences for _, sequences in blocks])
        seeded = zip(blocks, seeds, strict=True)
        for library, pairs, cells in job.world.map(lambda both: map_block(*both), seeded):
            parts.append(pairs)
            np.add.at(histograms[library].reshape(-1), cells, 1)
    mapped.pairs = Pairs.concatenate(parts)
    on_short, on_long = add_up(job.world, histograms).swapaxes(0, 1)
    return on_long + on_short * (on_long.sum(axis=(1, 2), keepdims=True) < UNBIASED_PAIRS)


def _choose_inserts(
    job: Job, library: int, histogram: np.ndarray, outward: bool
) -> InsertSizes | None:
    start = f"Library {library + 1}: mates face {'outward' if outward else 'inward'}"
    if size := job.settings.insert_size:
        log.info("%s; insert size = %d, as given", start, size)
        return InsertSizes.given(size)
    if inserts := InsertSizes.measured(histogram):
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


def map_reads(job: Job, graph: Unitigs, index: Index) -> MappedReads:
    mapped = MappedReads(job.summary("preprocess")["paired"])
    histograms = _map_all(job, graph, index, mapped)
    totals = histograms.sum(axis=2)
    mapped.outward = set(np.flatnonzero(totals[:, OUTWARD] > totals[:, INWARD]).tolist())
    if mapped.outward:
        histograms = _map_all(job, graph, index, mapped)
    mapped.inserts = [
        _choose_inserts(job, library, histograms[library, INWARD], library in mapped.outward)
        if paired
        else None
        for library, paired in enumerate(mapped.paired)
    ]
    strands = [firsts[:, STRAND] for firsts in mapped.placements.values()]
    own = [sum(map(len, strands)), sum(np.count_nonzero(part >= 0) for part in strands)]
    mapped.reads_used, mapped.reads_placed = add_up(job.world, np.array(own)).tolist()
    return mapped
