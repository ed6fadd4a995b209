"""The method `strains`: alleles by identity and coverage, and copies by their neighbourhood."""

import numpy as np

from kinloom.graph.components import components
from kinloom.orthology.genome_sets import TOLERATED_OVERLAP, as_sets, overlaps, strongest_joins
from kinloom.orthology.links import WHOLE_COVERAGE, Links
from kinloom.orthology.loci import Positions, split_by_neighbourhood
from kinloom.orthology.members import Carriers, Members, renumbered

# Genes break far more often than they fuse, so the longer form is taken for the whole gene unless
# the shorter is this many times as common.
FUSION_ODDS = 10


def _join_alleles(links: Links, units: np.ndarray, carriers: Carriers) -> np.ndarray:
    """Units that are alike from end to end are one gene if they lie in different genomes."""
    whole = links[links.alike(0, WHOLE_COVERAGE) & (units[links.low] != units[links.high])]
    ends = units[whole.low], units[whole.high]
    joins = strongest_joins(carriers, ends, whole.identity.astype(np.int32), TOLERATED_OVERLAP)
    return renumbered(components(len(carriers.counts), ends[0][joins], ends[1][joins]))[units]


def _attach_pieces(links: Links, genes: np.ndarray, members: Members) -> np.ndarray:
    """Each gene's host: itself, or the one that it stands for as a fragment or a fusion.

    It joins one host only, so that a fusion does not tie two genes together.
    """
    carriers = members.carriers.merged(genes)
    contained = np.maximum(links.low_covered, links.high_covered) >= WHOLE_COVERAGE
    differing = genes[links.low] != genes[links.high]
    links = links[contained & differing]
    longest, counts = np.zeros(len(carriers.counts), np.int32), carriers.counts
    np.maximum.at(longest, genes, members.lengths)
    rank = np.argsort(np.argsort(longest, kind="stable"))
    ends = genes[np.stack([links.low, links.high])]
    shorter, longer = np.where(rank[ends[0]] < rank[ends[1]], ends, ends[::-1])
    is_fusion = counts[shorter] >= FUSION_ODDS * counts[longer]
    piece, host = np.where(is_fusion, (longer, shorter), (shorter, longer))
    rows = np.flatnonzero(overlaps(as_sets(carriers), piece, host) <= TOLERATED_OVERLAP)
    rows = rows[np.lexsort((-counts[host[rows]], -links.bits[rows], piece[rows]))]
    best = rows[np.diff(piece[rows], prepend=-1) != 0]
    hosts = np.arange(len(rank))
    hosts[piece[best]] = host[best]
    return hosts


def cluster_strains(
    members: Members, links: Links, units: np.ndarray, positions: Positions
) -> np.ndarray:
    """A group for each gene. `units` numbers the proteins that only their places can part."""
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
