"""From a subset's stored hits to its groups and the identity of its genomes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kinloom.graph.components import components
from kinloom.orthology.genes import longest_isoforms, positions_of
from kinloom.orthology.genome_sets import strongest_joins
from kinloom.orthology.links import IDENTICAL, NEAR_IDENTITY, WHOLE_COVERAGE, Links
from kinloom.orthology.members import Members, renumbered
from kinloom.orthology.reciprocal import reciprocal_best
from kinloom.orthology.settings import OrthologySettings
from kinloom.orthology.species import cluster_species
from kinloom.orthology.strains import cluster_strains
from kinloom.search.hits import pack

GENE_COLUMNS = ["contig", "start", "strand", "isoform_of"]


@dataclass(frozen=True)
class Clustering:
    groups: np.ndarray  # for each gene: from 0, the largest group first
    identity: np.ndarray  # genome by genome: the mean percentage over reciprocal best hits, or NaN


def _one_to_one(members: Members, best: Links) -> np.ndarray:
    """No group has a genome twice, so a second identical copy goes with the other second copies."""
    joins = strongest_joins(members.carriers, (best.low, best.high), best.bits, 0)
    groups = components(len(members.lengths), best.low[joins], best.high[joins])
    carried = pack(members.protein_of_gene, members.genome_of_gene)
    order = np.argsort(carried, kind="stable")
    copy = np.empty_like(order)
    copy[order] = np.arange(len(order)) - np.searchsorted(carried[order], carried[order])
    return np.unique(pack(groups[members.protein_of_gene], copy), return_inverse=True)[1]


def _largest_first(groups: np.ndarray) -> np.ndarray:
    groups = renumbered(groups)
    _, first_gene, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_gene, -sizes))).astype(np.int32)[groups]


def _connected(members: Members, links: Links, longest: np.ndarray) -> np.ndarray:
    """For each protein, a number that it shares with all that links or isoforms chain it to."""
    isoforms = np.flatnonzero(longest != np.arange(len(longest)))
    ones = np.concatenate([links.low, members.protein_of_gene[isoforms]])
    others = np.concatenate([links.high, members.protein_of_gene[longest[isoforms]]])
    return renumbered(components(len(members.lengths), ones, others))


def cluster(
    members: Members, links: Links, genes: pa.Table, settings: OrthologySettings, threads: int
) -> Clustering:
    """`genes` has the GENE_COLUMNS."""
    mismatches = IDENTICAL - links.identity.astype(np.int32)
    reciprocal = reciprocal_best(links, mismatches, members.carriers, threads)
    used = links.alike(settings.least_identity, 0)
    links = links[used & reciprocal.is_best if settings.method == "rbh" else used]
    longest = longest_isoforms(genes, members.lengths[members.protein_of_gene])
    units = _connected(members, links[links.alike(NEAR_IDENTITY, WHOLE_COVERAGE)], longest)
    match settings.method:
        case "species":
            groups = cluster_species(members, links, units, threads)
        case "strains":
            # Only a gene's longest isoform takes a place among its neighbours.
            positions = positions_of(genes)
            positions.contig[longest != np.arange(len(longest))] = -1
            groups = cluster_strains(members, links, units, positions)[longest]
        case "rbh":
            groups = _one_to_one(members, links)
        case "components":
            groups = _connected(members, links, longest)[members.protein_of_gene]
    identity = (IDENTICAL - reciprocal.mean_distance) / 100
    return Clustering(_largest_first(groups), identity)
