"""The method `strains`: alleles by identity and coverage, and copies by their neighbourhood."""

import numpy as np

from kinloom.graph.components import components
from kinloom.orthology.genome_sets import TOLERATED_OVERLAP, as_sets, overlaps, strongest_joins
from kinloom.orthology.links import WHOLE_COVERAGE, Links
from kinloom.orthology.loci import Positions, split_by_neighbourhood
from kinloom.orthology.members import Carriers, Members, renumbered

# A piece of a protein proves less than the whole, so it has to be more alike.
FRAGMENT_IDENTITY = 90


def _join_alleles(links: Links, units: np.ndarray, carriers: Carriers) -> np.ndarray:
    """Units that are alike from end to end are one gene if they lie in different genomes."""
    whole = links[links.alike(0, WHOLE_COVERAGE) & (units[links.low] != units[links.high])]
    ends = units[whole.low], units[whole.high]
    joins = strongest_joins(carriers, ends, whole.identity.astype(np.int32), TOLERATED_OVERLAP)
    return renumbered(components(len(carriers.counts), ends[0][joins], ends[1][joins]))[units]


def _attach_pieces(links: Links, genes: np.ndarray, members: Members) -> np.ndarray:
    """A rarer form that is part of a gene, or has it as a part, stands for it where it is missing.

    Each joins one gene only, so that a fusion does not tie two together. Returns each gene's host.
    """
    carriers = members.carriers.merged(genes)
    contained = np.maximum(links.low_covered, links.high_covered) >= WHOLE_COVERAGE
    differing = genes[links.low] != genes[links.high]
    links = links[contained & differing & links.alike(FRAGMENT_IDENTITY, 0)]
    longest = np.zeros(len(carriers.counts), np.int32)
    np.maximum.at(longest, genes, members.lengths)
    rank = np.argsort(np.lexsort((longest, carriers.counts)))
    low, high = genes[links.low], genes[links.high]
    piece, host = np.where(rank[low] < rank[high], (low, high), (high, low))
    rows = np.flatnonzero(overlaps(as_sets(carriers), piece, host) <= TOLERATED_OVERLAP)
    rows = rows[np.lexsort((-rank[host[rows]], -links.bits[rows], piece[rows]))]
    best = rows[np.diff(piece[rows], prepend=-1) != 0]
    hosts = np.arange(len(rank))
    hosts[piece[best]] = host[best]
    return hosts


def cluster_strains(members: Members, links: Links, positions: Positions) -> np.ndarray:
    """A group for each gene."""
    units = links.near_identical(len(members.lengths))
    genes = _join_alleles(links, units, members.carriers.merged(units))
    hosts = _attach_pieces(links, genes, members)
    own = np.arange(len(hosts))
    proteins = members.protein_of_gene
    return split_by_neighbourhood(
        components(len(hosts), own, hosts)[genes][proteins],
        members.genome_of_gene,
        (proteins, units[proteins]),
        positions,
        (hosts == own)[genes][proteins],
    )
