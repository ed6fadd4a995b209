"""Tells a mixed culture from an isolate, by the bubbles of its graph.

Two strains make a bubble wherever they differ, whose branches share the depth of one copy. The
bubbles of errors have a branch too shallow for that, and those of repeats the depth of several.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from kinloom.assembly.stages import Summary
from kinloom.parallel.exchange import add_up
from kinloom.parallel.world import World

MIN_MINOR_SHARE = 0.1
MIN_SITES, MIN_SITES_PER_BASE = 20, 50e-6
# Errors favour some sites, so allow for this many times their mean rate, and this many at a base.
ERROR_EXCESS, MAX_ERRORS_PER_BASE = 2, 5e-6
# In genome depths, what the two branches have between them if they are one copy, or two.
ONE_COPY, TWO_COPIES = 1.4, 2.6
# Distant strains of like depth put the spectrum's peak at the depth of each, so their bubbles look
# like a repeat's. But repeats do not put this share of a genome's k-mers into weaker branches.
MIN_DOUBLED_SHARE, MIN_DOUBLED_KMERS = 0.1, 5000

REMEDY = (
    "so the reads are of more than one strain and the contigs may be a mosaic of them; sequence a "
    "culture grown from a single colony, or set meta if the mix is intended."
)


def depth_beyond_errors(spectrum: Summary, depth: int) -> float:
    """The depth that a branch made of reads with the same error hardly ever reaches."""
    counts, distinct = np.array(spectrum["counts"]), np.array(spectrum["distinct_kmers"])
    faulty_share = distinct[counts == 1].sum() / (counts @ distinct)
    # A faulty k-mer has one of 3k errors.
    mean = ERROR_EXCESS * depth * faulty_share / max(0.1, 1 - faulty_share) / (3 * spectrum["k"])
    count, probability = 0, math.exp(-mean)
    while count < max(3, 2 * mean) or 3 * probability > MAX_ERRORS_PER_BASE:
        count += 1
        probability *= mean / count
    return count - 0.5  # a branch's depth is a mean, and not all of its reads span it


@dataclass
class VariantCounts:
    """Sums over the bubbles that this rank has seen."""

    genome_depth: int
    genome_size: int
    min_depth: float  # shallower branches are not counted
    # Sites at the depth of one copy, their minor shares in thousandths, and k-mers at that of two.
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3, np.int64))

    def add(self, minor: np.ndarray, major: np.ndarray, kmers: np.ndarray) -> None:
        """Count bubbles, given the depths of their two branches and the length of the weaker."""
        both = minor + major
        is_variant = minor >= MIN_MINOR_SHARE * both
        is_single = is_variant & (both < ONE_COPY * self.genome_depth)
        is_double = is_variant & (both < TWO_COPIES * self.genome_depth)
        shares = (1000 * minor / both)[is_single].astype(np.int64)
        self.sums += len(shares), shares.sum(), kmers[is_double].sum()

    def warning(self, world: World) -> str | None:
        sites, shares, doubled = add_up(world, self.sums).tolist()
        if doubled >= max(MIN_DOUBLED_SHARE * self.genome_size, MIN_DOUBLED_KMERS):
            return f"About {doubled:,} bases of the genome are read in two versions, {REMEDY}"
        if sites >= max(MIN_SITES, MIN_SITES_PER_BASE * self.genome_size):
            return (
                f"At {sites:,} places that occur once in the genome, {shares / sites / 10:.0f}% of "
                f"the reads on average have a second allele, {REMEDY}"
            )
        return None
