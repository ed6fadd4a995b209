"""Runs the chosen method. The two simple ones, `rbh` and `components`, are also here."""

from dataclasses import replace

import numpy as np

from kinloom.graph.components import components
from kinloom.homology.families import single_linkage
from kinloom.orthology.arrays import copy_numbers, renumbered
from kinloom.orthology.methods.links import IDENTICAL, NEAR_IDENTITY, WHOLE_COVERAGE, Links
from kinloom.orthology.methods.reciprocal import reciprocal_best
from kinloom.orthology.methods.species import cluster_species
from kinloom.orthology.methods.strains import cluster_strains
from kinloom.orthology.presence import greedy_joins
from kinloom.orthology.proteomes import Proteomes
from kinloom.orthology.settings import OrthologySettings
from kinloom.search.hits import pack

_NEAREST_FIRST = np.array([-1, 1, -2, 2])  # steps to a gene's neighbours


def _one_to_one(proteomes: Proteomes, best: Links) -> np.ndarray:
    """The method `rbh`: reciprocal best hits join, best first, unless a genome would be in twice.

    A genome's second identical copy goes with the other genomes' second copies. Copies are numbered
    in the order of their neighbours' groups, which agrees between related genomes.
    """
    joins = greedy_joins(proteomes.presence, (best.low, best.high), best.bits, 0)
    of_protein = components(len(proteomes.lengths), best.low[joins], best.high[joins])
    groups = of_protein[proteomes.protein_of_gene]
    protein_in_genome = pack(proteomes.protein_of_gene, proteomes.genome_of_gene)
    copy = copy_numbers(protein_in_genome)
    genes = np.flatnonzero(np.isin(protein_in_genome, protein_in_genome[copy == 1]))
    around = proteomes.neighbours(genes, _NEAREST_FIRST)
    neighbours = np.where(around >= 0, groups[around], len(of_protein))
    copy[genes] = copy_numbers(protein_in_genome[genes], *neighbours.T)
    return np.unique(pack(groups, copy), return_inverse=True)[1]


def _longest_isoforms(proteomes: Proteomes) -> np.ndarray:
    """For each row, that of its gene's longest isoform: itself, unless several were kept."""
    sets = proteomes.isoform_of
    longest, rows = np.arange(len(sets)), np.flatnonzero(sets >= 0)
    proteins = proteomes.protein_of_gene[rows]
    rows = rows[np.lexsort((proteins, -proteomes.lengths[proteins]))]
    _, firsts, gene = np.unique(sets[rows], return_index=True, return_inverse=True)
    longest[rows] = rows[firsts][gene]
    return longest


def _largest_first(groups: np.ndarray) -> np.ndarray:
    groups = renumbered(groups)
    _, first_gene, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_gene, -sizes))).astype(np.int32)[groups]


def _connected(proteomes: Proteomes, links: Links, longest: np.ndarray) -> np.ndarray:
    """Each protein's connected component, where links and isoforms of one gene connect."""
    isoforms = np.flatnonzero(longest != np.arange(len(longest)))
    same_gene = proteomes.protein_of_gene[isoforms], proteomes.protein_of_gene[longest[isoforms]]
    return renumbered(single_linkage(len(proteomes.lengths), [(links.low, links.high), same_gene]))


def cluster(
    proteomes: Proteomes, links: Links, settings: OrthologySettings, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's group, from 0 and the largest first, and the identity of every two genomes.

    That is the mean percentage over their reciprocal best hits, or NaN.
    """
    mismatches = IDENTICAL - links.identity.astype(np.int32)
    reciprocal = reciprocal_best(links, mismatches, proteomes.presence, threads)
    used = links.reaching(settings.min_identity, 0)
    links = links[used & reciprocal.is_best if settings.method == "rbh" else used]
    longest = _longest_isoforms(proteomes)
    # Near-identical proteins are treated as one from here on, as after CD-HIT.
    is_near = links.reaching(NEAR_IDENTITY, WHOLE_COVERAGE)
    preclusters = _connected(proteomes, links[is_near], longest)
    match settings.method:
        case "species":
            groups = cluster_species(proteomes, links, preclusters, threads)
        case "strains":
            # Only a gene's longest isoform takes a place among its neighbours.
            contig = np.where(longest == np.arange(len(longest)), proteomes.contig, -1)
            groups = cluster_strains(replace(proteomes, contig=contig), links, preclusters)[longest]
        case "rbh":
            groups = _one_to_one(proteomes, links)
        case "components":
            groups = _connected(proteomes, links, longest)[proteomes.protein_of_gene]
    return _largest_first(groups), (IDENTICAL - reciprocal.mean_distance) / 100
