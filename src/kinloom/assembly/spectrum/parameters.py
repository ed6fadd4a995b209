"""Chooses k, the error cut-off and the share of reads to use, from sampled k-mer spectra.

A k-mer is in the sample if the 13 bases at its centre hash low. That test is the same for every
k and both strands, so one scan of the reads samples all the candidates, with exact counts.

A plasmid or phage can have most of the reads, and its errors alone can bury the chromosome's peak.
So if a peak is too small to be surely the genome's, its reads are masked and the others sampled
again. The molecules of each peak form a depth class, and the parameters must suit every class.
"""

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinloom.assembly.fingerprints import SEED_BASES, appended, hash_seeds, hashes_of
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.stages import Job, reject
from kinloom.kernels.hashing import mix
from kinloom.kernels.jit import kernel
from kinloom.parallel.exchange import Route, add_up, share_with_all

log = logging.getLogger(__name__)

CANDIDATE_KS = (21, 25, 31, 37, 43, 49, 55, 63, 71, 79, 95, 111, 127)
SAMPLED_PLACES = 400_000
MAX_COUNT = 1 << 16
CANDIDATE_BITS = 4
TILE_BASES = 1 << 13

# 95% of the genome should have this k-mer depth, or gaps become common.
MIN_LOW_DEPTH = 12
MAX_K_SHARE_OF_READ = 0.55
META_K = 31
SHALLOW_DEPTH = 8  # below this, true k-mers that are seen only once are too many to lose
MIN_DEPTH = 4
# The cut-off stays far below the depth, to keep low-copy plasmids; simplify does the rest.
DEPTH_PER_CUT_OFF = 16
DEPTH_PER_ERROR = 100

MAX_CLASSES = 5
MIN_CLASS_KMERS = 1000
CHROMOSOME_KMERS = 1_000_000  # no phage or many-copy plasmid has as many
CLASS_SPREAD = 4  # a class's counts lie within this factor of its depth
MINOR_CLASS_SHARE = 0.05
DEPTH_PER_STRAY_ERROR = 30  # so that the tail of the errors alone seldom starts a search
# A class's reads are recognised by its marker k-mers, which are counted at this depth.
MARKER_DEPTH = 40
MARKERS_PER_READ, MIN_MARKERS_PER_READ = 16, 4


@dataclass(frozen=True)
class Peak:
    """The part of a spectrum that comes from the genome rather than from errors."""

    valley: int  # the lowest count that belongs to it
    depth: int  # its median count
    low_depth: int  # its 5th percentile
    genome_size: int


def find_peak(spectrum: np.ndarray, ceiling: int = MAX_COUNT) -> Peak:
    """`spectrum[c]` is the number of distinct k-mers seen c times; the peak is below `ceiling`."""
    counts = np.arange(len(spectrum))
    everything, spectrum = spectrum * counts, spectrum * (counts < ceiling)
    occurrences = spectrum * counts
    # Wider steps at higher counts smooth the noise of a thin sample.
    steps = np.unique(np.geomspace(1, len(spectrum), 70).astype(int))
    heights = np.add.reduceat(occurrences, steps[:-1]) / np.diff(steps)
    rises = heights - np.minimum.accumulate(heights)
    # At great depth, errors recur often enough to make a peak of their own, far below the bulk.
    bulk = np.searchsorted(np.cumsum(occurrences), occurrences.sum() / 4)
    rises[steps[:-1] * DEPTH_PER_ERROR < bulk] = 0
    summit = int(rises.argmax())
    valley = max(2, int(steps[heights[: summit + 1].argmin()]))
    is_large = 10 * occurrences[valley:].sum() > occurrences[2:].sum()
    is_clear = is_large and rises[summit] > heights[summit] / 3
    if not is_clear:
        valley = 2
    # Without a valley, weighing by occurrences keeps the many errors from setting the median.
    below = np.cumsum((spectrum if is_clear else occurrences)[valley:])
    if not below[-1]:
        return Peak(valley, 0, 0, 0)
    low_depth, depth = (valley + int(np.searchsorted(below, below[-1] * q)) for q in (0.05, 0.5))
    return Peak(valley, depth, low_depth, int(everything[valley:].sum()) // depth)


@kernel
def _sample(
    bases: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    limit: int,
    ks: np.ndarray,
    quartets: np.ndarray,
    seeds: np.ndarray,
    samples: np.ndarray,
    sizes: np.ndarray,
) -> tuple[int, int]:
    """Fingerprints, with the index of their k in the low bits. Returns reads done and samples."""
    used = tile = tile_end = 0
    for read in range(len(starts)):
        start, end = starts[read], starts[read] + lengths[read]
        if used + lengths[read] * len(ks) > len(samples):
            return read, used
        sizes[read] = -used
        if end > tile_end:
            tile, tile_end = start, start + TILE_BASES
            hash_seeds(bases[tile:tile_end], quartets, seeds)
        for centre in range(start, end - SEED_BASES):
            at = np.uint64(centre - tile)
            if np.uint32(seeds[at] + seeds[at + np.uint64(1)]) >= limit:
                continue
            left, right = centre, centre + SEED_BASES + 1
            forward, reverse = hashes_of(bases, left, right - left)
            index = 0
            while left > start and right < end and index < len(ks):
                left -= 1
                before, after = np.uint64(3 - bases[left]), np.uint64(bases[right])
                reverse, forward = appended(reverse, forward, right - left - 1, before)
                forward, reverse = appended(forward, reverse, right - left, after)
                right += 1
                if right - left == ks[index]:
                    fingerprint = mix(min(forward, reverse)) << np.uint64(CANDIDATE_BITS)
                    samples[used] = fingerprint | np.uint64(index)
                    used += 1
                    index += 1
        sizes[read] += used
    return len(starts), used


def _sample_block(reads: Reads, share: float, ks: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The samples, and how many each read has, in stored order."""
    scratch = np.empty((2, TILE_BASES), np.uint8), np.empty(TILE_BASES, np.uint32)
    starts, lengths = reads.in_stored_order()
    samples, sizes = np.empty(1 << 17, np.uint64), np.empty(len(starts), np.int64)
    parts, first, wanted = [samples[:0]], 0, (int(share * 2**32), np.array(ks))
    while first < len(reads.starts):
        spans = starts[first:], lengths[first:]
        done, used = _sample(reads.bases, *spans, *wanted, *scratch, samples, sizes[first:])
        parts.append(samples[:used].copy())
        first += done
    return np.concatenate(parts).view(np.int64), sizes


@dataclass(frozen=True)
class Markers:
    """Sorted k-mers of the depth classes found so far, from a sample of this share of k-mers."""

    share: float
    kmers: np.ndarray

    def mask(self, reads: Reads) -> Reads:
        """Empties the reads that have a marker, or are so short that they could miss them all."""
        samples, sizes = _sample_block(reads, self.share, [CANDIDATE_KS[0]])
        is_marker = self.kmers.take(np.searchsorted(self.kmers, samples), mode="clip") == samples
        is_kept = sizes >= MIN_MARKERS_PER_READ
        is_kept[np.repeat(np.arange(len(sizes)), sizes)[is_marker]] = False
        return replace(reads, lengths=reads.lengths * is_kept.reshape(reads.files, -1).T.ravel())


def _count_samples(
    job: Job, ks: list[int], share: float, fraction: float, markers: Markers | None
) -> tuple[np.ndarray, np.ndarray]:
    """This rank's part of the distinct samples in a fraction of the reads, and their counts."""

    def sample(reads: Reads) -> np.ndarray:
        return _sample_block(markers.mask(reads) if markers else reads, share, ks)[0]

    world, nothing = job.world, np.empty(0, np.int64)
    received = [nothing]
    for parts in in_rounds(job, "Sampling", fraction, sample):
        samples = np.concatenate([nothing, *parts])
        received.append(Route(world, (samples >> 32) % world.size).send(samples))
    return np.unique(np.concatenate(received), return_counts=True)


def sampled_spectra(
    job: Job, ks: list[int], bases: int, markers: Markers | None = None
) -> dict[int, np.ndarray]:
    """Estimates of the spectrum at each of these ascending k, from reads of about `bases`."""
    share = min(1.0, SAMPLED_PLACES / max(1, bases))
    samples, counts = _count_samples(job, ks, share, 1, markers)
    cells = samples % (1 << CANDIDATE_BITS) * MAX_COUNT + np.minimum(counts, MAX_COUNT - 1)
    spectra = add_up(job.world, np.bincount(cells, minlength=len(ks) * MAX_COUNT))
    return dict(zip(ks, np.rint(spectra.reshape(len(ks), -1) / share).astype(int), strict=True))


@dataclass
class DepthClass:
    """The molecules that make the main peak of these spectra."""

    spectra: dict[int, np.ndarray]
    has_peak_below: bool = False  # a shallower peak lies below, and must not be taken for this one

    @cached_property
    def main_peak(self) -> Peak:
        """The peak with the most k-mers, unless most reads come from something far deeper."""
        spectrum = self.spectra[CANDIDATE_KS[0]]
        peak, below = find_peak(spectrum), np.cumsum(spectrum * np.arange(len(spectrum)))
        median = int(np.searchsorted(below, below[-1] / 2))
        if median <= CLASS_SPREAD * peak.depth:
            return peak
        return Peak(median // CLASS_SPREAD, median, median, int(below[-1]) // median)

    @property
    def floor(self) -> int:
        return max(self.main_peak.valley, self.main_peak.depth // CLASS_SPREAD)

    @property
    def ceiling(self) -> int:
        return CLASS_SPREAD * max(MIN_DEPTH, self.main_peak.depth)

    @property
    def kmers(self) -> int:
        return int(self.spectra[CANDIDATE_KS[0]][self.floor :].sum())

    def peak(self, k: int) -> Peak:
        # A longer k lowers the counts, by up to a half.
        is_own = np.arange(MAX_COUNT) >= self.has_peak_below * self.floor // 2
        return find_peak(self.spectra[k] * is_own, self.ceiling)

    def may_hide_another(self) -> bool:
        lowest = np.clip(self.main_peak.depth // DEPTH_PER_STRAY_ERROR, MIN_DEPTH, SHALLOW_DEPTH)
        beneath = self.spectra[CANDIDATE_KS[0]][lowest : self.floor].sum()
        return self.kmers < CHROMOSOME_KMERS and 2 * beneath >= MIN_CLASS_KMERS


def find_depth_classes(job: Job, ks: list[int], read_length: int, bases: int) -> list[DepthClass]:
    """The depth classes, deepest first."""
    share = min(1.0, MARKERS_PER_READ / max(1, read_length - CANDIDATE_KS[0]))
    classes, markers = [DepthClass(sampled_spectra(job, ks, bases))], None
    while (last := classes[-1]).may_hide_another() and len(classes) < MAX_CLASSES:
        fraction = min(1.0, MARKER_DEPTH / last.main_peak.depth)
        samples, counts = _count_samples(job, [CANDIDATE_KS[0]], share, fraction, markers)
        found = share_with_all(job.world, samples[counts >= last.floor * fraction])
        if not len(found):
            break
        markers = Markers(share, np.union1d(markers.kmers, found) if markers else np.sort(found))
        bases = int(last.spectra[CANDIDATE_KS[0]][: last.floor] @ np.arange(last.floor))
        classes.append(DepthClass(sampled_spectra(job, ks, bases, markers)))
    real = [
        group
        for group in classes
        if group.kmers >= MIN_CLASS_KMERS and group.main_peak.depth >= MIN_DEPTH
    ]
    for group in real:
        is_not_plain = group.main_peak != find_peak(group.spectra[CANDIDATE_KS[0]])
        group.has_peak_below = group is not real[-1] or is_not_plain
    return real or classes[:1]


@dataclass(frozen=True)
class Parameters:
    k: int
    min_count: int
    kept_fraction: float
    read_length: int


class ParameterChooser:
    """Chooses the parameters. It samples the reads only if a choice needs it."""

    def __init__(self, job: Job) -> None:
        reads = job.summary("preprocess")
        self.job, self.bases = job, reads["kept_bases"]
        self.read_length = self.bases // reads["reads"]

    @property
    def candidates(self) -> list[int]:
        fitting = [k for k in CANDIDATE_KS if k <= MAX_K_SHARE_OF_READ * self.read_length]
        return fitting or [CANDIDATE_KS[0]]

    @cached_property
    def classes(self) -> list[DepthClass]:
        given = self.job.settings.k
        ks = sorted({CANDIDATE_KS[0], given}) if given else self.candidates
        return find_depth_classes(self.job, ks, self.read_length, self.bases)

    @property
    def genome(self) -> DepthClass:
        return max(self.classes, key=lambda group: group.kmers)

    @property
    def shallowest(self) -> DepthClass:
        return min(self.classes, key=lambda group: group.main_peak.depth)

    def low_depth(self, k: int) -> int:
        major = (one for one in self.classes if one.kmers >= MINOR_CLASS_SHARE * self.genome.kmers)
        return min(group.peak(k).low_depth for group in major)

    def read_depth(self, group: DepthClass) -> float:
        length = self.read_length
        return group.main_peak.depth * length / max(1, length - CANDIDATE_KS[0] + 1)

    def choose_fraction(self) -> float:
        max_depth = self.job.settings.max_depth
        if self.job.settings.meta or not max_depth:
            return 1.0
        if len(self.classes) > 1:
            parts = (f"{one.kmers:,} bases at {self.read_depth(one):.0f}x" for one in self.classes)
            log.info("The reads have molecules of unlike depth: about %s", ", ".join(parts))
        depth = self.read_depth(self.shallowest)
        if depth <= max_depth:
            return 1.0
        log.info(
            "Using %.3g%% of the reads, which brings the depth from about %.0f to %d "
            "(override: max_depth; 0 keeps all)",
            *(100 * max_depth / depth, depth, max_depth),
        )
        return max_depth / depth

    def choose_k(self, fraction: float) -> tuple[int, str]:
        settings, largest = self.job.settings, self.candidates[-1]
        if settings.k:
            return settings.k, "as given"
        if settings.meta:
            return min(META_K, largest), "small, to keep a metagenome's rare members"
        deep = [k for k in self.candidates if self.low_depth(k) * fraction >= MIN_LOW_DEPTH]
        if largest in deep:
            return largest, f"the largest that suits reads of {self.read_length} bases"
        if deep and deep[-1] > META_K:
            seen = f"95% of the genome is seen {MIN_LOW_DEPTH} times"
            return deep[-1], f"the largest at which {seen}"
        return min(META_K, largest), "small, because the depth is low or uneven"

    def choose_min_count(self, k: int, fraction: float) -> tuple[int, str]:
        settings = self.job.settings
        if settings.min_count:
            return settings.min_count, "as given"
        if settings.meta:
            return 1, "a metagenome's rare members have k-mers that are read only once"
        if self.genome.spectra[k].any() and self.genome.main_peak.depth < MIN_DEPTH:
            reject(
                "There is too little depth to assemble a genome: most of it is read fewer than "
                f"{MIN_DEPTH} times. Check that these are all the reads. If they are of a "
                "community, set meta; to assemble what there is, set min_count to 1."
            )
        peak = self.shallowest.peak(k)
        if self.low_depth(k) * fraction < SHALLOW_DEPTH:
            return 1, "parts of the genome are so thin that they are read only once"
        depth = peak.depth * fraction
        min_count = max(2, min(peak.valley, int(depth // DEPTH_PER_CUT_OFF)))
        return min_count, f"far below the k-mer depth of about {depth:.0f}"

    def choose(self) -> Parameters:
        fraction = self.choose_fraction()
        k, reason = self.choose_k(fraction)
        log.info("k = %d: %s (override: k)", k, reason)
        min_count, reason = self.choose_min_count(k, fraction)
        log.info("Error cut-off = %d: %s (override: min_count)", min_count, reason)
        return Parameters(k, min_count, fraction, self.read_length)

    def depth_and_size(self, spectrum: np.ndarray, parameters: Parameters) -> tuple[int, int]:
        """The genome's k-mer depth and size, from the full spectrum of the reads that are used."""
        if self.job.settings.meta:
            peak = find_peak(spectrum)
        elif not self.classes[0].has_peak_below:
            peak = find_peak(spectrum, math.ceil(self.genome.ceiling * parameters.kept_fraction))
        else:
            depth = round(self.genome.peak(parameters.k).depth * parameters.kept_fraction)
            return max(1, depth), sum(group.kmers for group in self.classes)
        return peak.depth, peak.genome_size
