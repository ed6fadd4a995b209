"""The method `species`: Markov clusters of normalised scores, split by their gene trees."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from kinloom.orthology.duplications import Clades, farthest_genomes, split_family
from kinloom.orthology.families import Families
from kinloom.orthology.genome_sets import as_sets
from kinloom.orthology.links import Links, best_per_pair
from kinloom.orthology.markov import markov_clusters
from kinloom.orthology.members import Carriers, Members
from kinloom.orthology.reciprocal import Reciprocal, reciprocal_best
from kinloom.search.hits import pack

SELF_BITS = 2.05  # what a residue scores against itself, on average
# A reciprocal best hit is the best of several genes, so other orthologues score somewhat less.
THRESHOLD_SLACK = 0.8
DISTANCE_STEPS = 1024  # whole numbers, so that no processor's logarithm can change a result
# Any two cellular genomes share more genes than this. Partial ones need a tenth of the best pair's.
ENOUGH_SHARED, ENOUGH_OF_BEST = 100, 0.1


def _between_units(
    links: Links, units: np.ndarray, lengths: np.ndarray
) -> tuple[Links, np.ndarray]:
    """Each two units' best link, scored as a share of a perfect match, and its distance."""
    links = links[units[links.low] != units[links.high]]
    low, high = (lengths[end].astype(np.float64) for end in (links.low, links.high))
    scores = (links.bits / (SELF_BITS * np.sqrt(low * high))).astype(np.float32)
    ends = units[links.low], units[links.high]
    pairs, best = best_per_pair(
        pack(np.minimum(*ends), np.maximum(*ends)),
        pack(scores.view(np.int32), np.arange(len(scores))),
    )
    rows = best & 0xFFFFFFFF
    links, low, high = links[rows], low[rows], high[rows]
    # A fragment should lie near its whole gene, but one shared domain should not bring two close.
    aligned = np.maximum((links.low_covered * low + links.high_covered * high) / 200, 1)
    likeness = links.bits / (SELF_BITS * np.sqrt(aligned * np.minimum(low, high)))
    distances = np.rint(-DISTANCE_STEPS * np.log(np.minimum(likeness, 1))).astype(np.int32)
    ends = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    return replace(links, low=ends[0], high=ends[1], bits=scores[rows]), distances


def _as_close_as_orthologues(links: Links, is_best: np.ndarray, count: int) -> np.ndarray:
    """Links near either end's weakest reciprocal best hit, or failing any, its best hit."""
    thresholds = np.zeros(count, np.float32)
    for end in (links.low, links.high):
        np.maximum.at(thresholds, end, links.bits)
    for end in (links.low, links.high):
        np.minimum.at(thresholds, end[is_best], links.bits[is_best])
    return links.bits >= THRESHOLD_SLACK * np.minimum(thresholds[links.low], thresholds[links.high])


def _genome_distances(reciprocal: Reciprocal) -> np.ndarray:
    """Zero for two genomes that share too little to tell.

    A plasmid's few remote hits would put the common ancestor before every duplication.
    """
    enough = min(ENOUGH_SHARED, ENOUGH_OF_BEST * reciprocal.pairs.max())
    return np.where(reciprocal.pairs > enough, reciprocal.mean_distance, 0) / DISTANCE_STEPS


def _split(
    families: Families,
    links: Links,
    distances: np.ndarray,
    carriers: Carriers,
    apart: np.ndarray,
    threads: int,
) -> np.ndarray:
    sets, widest = as_sets(carriers), float(apart.max())
    farthest = farthest_genomes(carriers.offsets, carriers.genomes, apart)
    groups = np.arange(len(sets))

    def split(share: int) -> None:
        for units, rows in families.share(share, threads):
            if len(units) > 1:
                ends = families.place[links.low[rows]], families.place[links.high[rows]]
                clades = Clades(sets[units], farthest[units])
                groups[units] = units[split_family(*ends, distances[rows], clades, apart, widest)]

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(split, range(threads)))
    return groups


def cluster_species(members: Members, links: Links, units: np.ndarray, threads: int) -> np.ndarray:
    """A group for each gene. `units` numbers the proteins that never part."""
    carriers = members.carriers.merged(units)
    count = len(carriers.counts)
    links, distances = _between_units(links, units, members.lengths)
    reciprocal = reciprocal_best(links, distances, carriers, threads)
    close = links[_as_close_as_orthologues(links, reciprocal.is_best, count)]
    clusters = markov_clusters(count, (close.low, close.high), close.bits, threads)
    apart = _genome_distances(reciprocal)
    families = Families(clusters, links)
    groups = _split(families, links, distances / DISTANCE_STEPS, carriers, apart, threads)
    return groups[units][members.protein_of_gene]
