"""From a subset's stored hits to its groups and the identity of its genomes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinloom.graph.components import components
from kinloom.orthology.genome_sets import strongest_joins
from kinloom.orthology.links import IDENTICAL, Links
from kinloom.orthology.loci import Positions
from kinloom.orthology.members import Members, renumbered
from kinloom.orthology.reciprocal import reciprocal_best
from kinloom.orthology.settings import OrthologySettings
from kinloom.orthology.species import cluster_species
from kinloom.orthology.strains import cluster_strains
from kinloom.search.hits import pack


@dataclass(frozen=True)
class Clustering:
    groups: np.ndarray  # for each gene: from 0, the largest group first
    identity: np.ndarray  # genome by genome: the mean percentage over reciprocal best hits, or NaN
    best_hits: np.ndarray  # genome by genome: how many those are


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


def cluster(
    members: Members,
    links: Links,
    positions: Callable[[], Positions],
    settings: OrthologySettings,
    threads: int,
) -> Clustering:
    mismatches = IDENTICAL - links.identity.astype(np.int32)
    reciprocal = reciprocal_best(links, mismatches, members.carriers, threads)
    used = links.alike(settings.least_identity, 0)
    links = links[used & reciprocal.is_best if settings.method == "rbh" else used]
    match settings.method:
        case "species":
            groups = cluster_species(members, links, threads)
        case "strains":
            groups = cluster_strains(members, links, positions())
        case "rbh":
            groups = _one_to_one(members, links)
        case "components":
            families = components(len(members.lengths), links.low, links.high)
            groups = families[members.protein_of_gene]
    identity = (IDENTICAL - reciprocal.mean_distance) / 100
    return Clustering(_largest_first(groups), identity, reciprocal.pairs)
