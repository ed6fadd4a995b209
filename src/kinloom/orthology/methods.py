"""From a subset's stored hits to its groups and the identity of its genomes."""

from dataclasses import dataclass

import numpy as np

from kinloom.graph.components import components
from kinloom.homology.families import single_linkage
from kinloom.orthology.genome_sets import strongest_joins
from kinloom.orthology.links import IDENTICAL, NEAR_IDENTITY, WHOLE_COVERAGE, Links
from kinloom.orthology.loci import Positions
from kinloom.orthology.members import Members, copy_numbers, renumbered
from kinloom.orthology.reciprocal import reciprocal_best
from kinloom.orthology.settings import OrthologySettings
from kinloom.orthology.species import cluster_species
from kinloom.orthology.strains import cluster_strains
from kinloom.search.hits import pack

_NEAREST_FIRST = np.array([-1, 1, -2, 2])


@dataclass(frozen=True)
class Clustering:
    groups: np.ndarray  # for each gene: from 0, the largest group first
    identity: np.ndarray  # genome by genome: the mean percentage over reciprocal best hits, or NaN


def _one_to_one(members: Members, best: Links) -> np.ndarray:
    """No group has a genome twice, so a second identical copy goes with the other second copies.

    Copies are counted in the order of their neighbours' groups, which is alike in like genomes.
    """
    joins = strongest_joins(members.carriers, (best.low, best.high), best.bits, 0)
    of_protein = components(len(members.lengths), best.low[joins], best.high[joins])
    groups = of_protein[members.protein_of_gene]
    carried = pack(members.protein_of_gene, members.genome_of_gene)
    copy = copy_numbers(carried)
    genes = np.flatnonzero(np.isin(carried, carried[copy == 1]))
    around = members.arrangement.positions.neighbours(genes, _NEAREST_FIRST)
    neighbours = np.where(around >= 0, groups[around], len(of_protein))
    copy[genes] = copy_numbers(carried[genes], *neighbours.T)
    return np.unique(pack(groups, copy), return_inverse=True)[1]


def _longest_isoforms(members: Members) -> np.ndarray:
    """For each row, that of its gene's longest isoform: itself, unless several were kept."""
    sets = members.arrangement.isoform_of
    longest, rows = np.arange(len(sets)), np.flatnonzero(sets >= 0)
    proteins = members.protein_of_gene[rows]
    rows = rows[np.lexsort((proteins, -members.lengths[proteins]))]
    _, firsts, gene = np.unique(sets[rows], return_index=True, return_inverse=True)
    longest[rows] = rows[firsts][gene]
    return longest


def _largest_first(groups: np.ndarray) -> np.ndarray:
    groups = renumbered(groups)
    _, first_gene, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_gene, -sizes))).astype(np.int32)[groups]


def _connected(members: Members, links: Links, longest: np.ndarray) -> np.ndarray:
    """For each protein, a number that it shares with all that links or isoforms chain it to."""
    isoforms = np.flatnonzero(longest != np.arange(len(longest)))
    same_gene = members.protein_of_gene[isoforms], members.protein_of_gene[longest[isoforms]]
    return renumbered(single_linkage(len(members.lengths), [(links.low, links.high), same_gene]))


def cluster(
    members: Members, links: Links, settings: OrthologySettings, threads: int
) -> Clustering:
    mismatches = IDENTICAL - links.identity.astype(np.int32)
    reciprocal = reciprocal_best(links, mismatches, members.carriers, threads)
    used = links.alike(settings.least_identity, 0)
    links = links[used & reciprocal.is_best if settings.method == "rbh" else used]
    longest = _longest_isoforms(members)
    units = _connected(members, links[links.alike(NEAR_IDENTITY, WHOLE_COVERAGE)], longest)
    match settings.method:
        case "species":
            groups = cluster_species(members, links, units, threads)
        case "strains":
            # Only a gene's longest isoform takes a place among its neighbours.
            every = members.arrangement.positions
            contigs = np.where(longest == np.arange(len(longest)), every.contig, -1)
            positions = Positions(contigs, every.forward)
            groups = cluster_strains(members, links, units, positions)[longest]
        case "rbh":
            groups = _one_to_one(members, links)
        case "components":
            groups = _connected(members, links, longest)[members.protein_of_gene]
    identity = (IDENTICAL - reciprocal.mean_distance) / 100
    return Clustering(_largest_first(groups), identity)
