"""Chooses k, the error cut-off and the share of reads to use, from sampled k-mer spectra.

A k-mer is in the sample if the 13 bases at its centre hash low. That test is the same for every
k and both strands, so one scan of the reads samples all the candidates, with exact counts.
"""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinloom.assembly.fingerprints import SEED_BASES, appended, hash_seeds, hashes_of
from kinloom.assembly.job import Job, reject
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.kernels.hashing import mix
from kinloom.kernels.jit import kernel
from kinloom.parallel.exchange import Route, add_up

log = logging.getLogger(__name__)

CANDIDATES = (21, 25, 31, 37, 43, 49, 55, 63, 71, 79, 95, 111, 127)
SAMPLED_PLACES = 400_000
HIGHEST_COUNT = 1 << 16
CANDIDATE_BITS = 4
TILE_BASES = 1 << 13

# The thinnest twentieth of the genome should have this k-mer depth, or gaps become common.
WANTED_LOW_DEPTH = 12
LARGEST_SHARE_OF_READ = 0.55
META_K = 31
THIN_DEPTH = 8  # below this, true k-mers that are seen only once are too many to lose
MIN_DEPTH = 4
# The cut-off stays far below the depth, to keep low-copy plasmids; simplify does the rest.
DEPTH_PER_CUT_OFF = 16
DEPTH_PER_ERROR = 100


@dataclass(frozen=True)
class Peak:
    """The part of a spectrum that comes from the genome rather than from errors."""

    valley: int  # the lowest count that belongs to it
    depth: int  # its median count
    low_depth: int  # its 5th percentile
    genome_size: int


def find_peak(spectrum: np.ndarray) -> Peak:
    """`spectrum[c]` is the number of distinct k-mers seen c times."""
    occurrences = spectrum * np.arange(len(spectrum))
    # Wider steps at higher counts smooth the noise of a thin sample.
    steps = np.unique(np.geomspace(1, len(spectrum), 70).astype(int))
    heights = np.add.reduceat(occurrences, steps[:-1]) / np.diff(steps)
    rises = heights - np.minimum.accumulate(heights)
    # At great depth, errors recur often enough to make a peak of their own, far below the bulk.
    bulk = np.searchsorted(np.cumsum(occurrences), occurrences.sum() / 4)
    rises[steps[:-1] * DEPTH_PER_ERROR < bulk] = 0
    summit = int(rises.argmax())
    valley = max(2, int(steps[heights[: summit + 1].argmin()]))
    is_clear = rises[summit] > heights[summit] / 3 and (
        10 * occurrences[valley:].sum() > occurrences[2:].sum()
    )
    if not is_clear:
        valley = 2
    # Without a valley, weighing by occurrences keeps the many errors from setting the median.
    below = np.cumsum((spectrum if is_clear else occurrences)[valley:])
    if not below[-1]:
        return Peak(valley, 0, 0, 0)
    low_depth, depth = (valley + int(np.searchsorted(below, below[-1] * q)) for q in (0.05, 0.5))
    return Peak(valley, depth, low_depth, int(occurrences[valley:].sum()) // depth)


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
) -> tuple[int, int]:
    """Fingerprints, with the index of their k in the low bits. Returns reads done and samples."""
    used = tile = tile_end = 0
    for read in range(len(starts)):
        start, end = starts[read], starts[read] + lengths[read]
        if used + lengths[read] * len(ks) > len(samples):
            return read, used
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
    return len(starts), used


def _sample_block(reads: Reads, limit: int, ks: np.ndarray) -> np.ndarray:
    scratch = np.empty((2, TILE_BASES), np.uint8), np.empty(TILE_BASES, np.uint32)
    starts, lengths = reads.in_stored_order()
    samples = np.empty(1 << 17, np.uint64)
    parts, first = [samples[:0]], 0
    while first < len(reads.starts):
        spans = starts[first:], lengths[first:]
        done, used = _sample(reads.bases, *spans, limit, ks, *scratch, samples)
        parts.append(samples[:used].copy())
        first += done
    return np.concatenate(parts)


def sampled_spectra(job: Job, ks: list[int], bases: int) -> dict[int, np.ndarray]:
    """Estimates of the spectrum at each of these ascending k."""
    world = job.world
    share = min(1.0, SAMPLED_PLACES / max(1, bases))
    limit, nothing = int(share * 2**32), np.empty(0, np.int64)
    received = [nothing]
    for parts in in_rounds(job, "Sampling", 1, lambda r: _sample_block(r, limit, np.array(ks))):
        samples = np.concatenate([nothing, *(part.view(np.int64) for part in parts)])
        received.append(Route(world, (samples >> 32) % world.size).send(samples))
    samples, counts = np.unique(np.concatenate(received), return_counts=True)
    cells = samples % (1 << CANDIDATE_BITS) * HIGHEST_COUNT + np.minimum(counts, HIGHEST_COUNT - 1)
    spectra = add_up(world, np.bincount(cells, minlength=len(ks) * HIGHEST_COUNT))
    return dict(zip(ks, np.rint(spectra.reshape(len(ks), -1) / share).astype(int), strict=True))


@dataclass(frozen=True)
class Choices:
    k: int
    min_count: int
    kept_fraction: float
    read_length: int


@dataclass
class Survey:
    """Samples the reads only if a choice needs it."""

    job: Job
    read_length: int
    bases: int

    @property
    def candidates(self) -> list[int]:
        fitting = [k for k in CANDIDATES if k <= LARGEST_SHARE_OF_READ * self.read_length]
        return fitting or [CANDIDATES[0]]

    @cached_property
    def spectra(self) -> dict[int, np.ndarray]:
        given = self.job.settings.k
        ks = sorted({CANDIDATES[0], given}) if given else self.candidates
        return sampled_spectra(self.job, ks, self.bases)

    def peak(self, k: int = CANDIDATES[0]) -> Peak:
        return find_peak(self.spectra[k])

    def choose_fraction(self) -> float:
        most, length = self.job.settings.max_depth, self.read_length
        if self.job.settings.meta or not most:
            return 1.0
        depth = self.peak().depth * length / max(1, length - CANDIDATES[0] + 1)
        if depth <= most:
            return 1.0
        log.info(
            "Using %.3g%% of the reads, which brings the depth from about %.0f to %d "
            "(override: max_depth; 0 keeps all)",
            *(100 * most / depth, depth, most),
        )
        return most / depth

    def choose_k(self, fraction: float) -> tuple[int, str]:
        settings, largest = self.job.settings, self.candidates[-1]
        if settings.k:
            return settings.k, "as given"
        if settings.meta:
            return min(META_K, largest), "small, to keep a metagenome's rare members"
        deep = [k for k in self.candidates if self.peak(k).low_depth * fraction >= WANTED_LOW_DEPTH]
        if largest in deep:
            return largest, f"the largest that suits reads of {self.read_length} bases"
        if deep and deep[-1] > META_K:
            seen = f"95% of the genome is seen {WANTED_LOW_DEPTH} times"
            return deep[-1], f"the largest at which {seen}"
        return min(META_K, largest), "small, because the depth is low or uneven"

    def choose_min_count(self, k: int, fraction: float) -> tuple[int, str]:
        settings = self.job.settings
        if settings.min_count:
            return settings.min_count, "as given"
        if settings.meta:
            return 1, "a metagenome's rare members have k-mers that are read only once"
        if self.spectra[k].any() and self.peak().depth < MIN_DEPTH:
            reject(
                "There is too little depth to assemble a genome: most of it is read fewer than "
                f"{MIN_DEPTH} times. Check that these are all the reads. If they are of a "
                "community, set meta; to assemble what there is, set min_count to 1."
            )
        peak = self.peak(k)
        if peak.low_depth * fraction < THIN_DEPTH:
            return 1, "parts of the genome are so thin that they are read only once"
        depth = peak.depth * fraction
        min_count = max(2, min(peak.valley, int(depth // DEPTH_PER_CUT_OFF)))
        return min_count, f"far below the genome's k-mer depth of about {depth:.0f}"


def choose(job: Job) -> Choices:
    reads = job.facts("preprocess")
    survey = Survey(job, reads["kept_bases"] // reads["reads"], reads["kept_bases"])
    fraction = survey.choose_fraction()
    k, reason = survey.choose_k(fraction)
    log.info("k = %d: %s (override: k)", k, reason)
    min_count, reason = survey.choose_min_count(k, fraction)
    log.info("Error cut-off = %d: %s (override: min_count)", min_count, reason)
    return Choices(k, min_count, fraction, survey.read_length)
