"""The method `species`: Markov clusters of normalised scores, split by their gene trees."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from kinloom.orthology.arrays import unpack
from kinloom.orthology.methods.gene_trees import Clades, farthest_genomes, split_family
from kinloom.orthology.methods.links import Families, Links, best_per_pair
from kinloom.orthology.methods.markov import markov_clusters
from kinloom.orthology.methods.reciprocal import ReciprocalHits, reciprocal_best
from kinloom.orthology.presence import genome_bitsets
from kinloom.orthology.proteomes import Proteomes
from kinloom.search.hits import pack

SELF_BITS = 2.05  # what a residue scores against itself, on average
# A reciprocal best hit is the best of several genes, so other orthologues score somewhat less.
THRESHOLD_SLACK = 0.8
DISTANCE_STEPS = 1024  # whole numbers, so that no processor's logarithm can change a result
# Any two cellular genomes share more genes than this. Partial ones need a tenth of the best pair's.
MIN_SHARED, MIN_SHARE_OF_BEST = 100, 0.1


def _precluster_links(
    links: Links, preclusters: np.ndarray, lengths: np.ndarray
) -> tuple[Links, np.ndarray]:
    """The best link of each two preclusters, scored against a perfect match, and its distance."""
    links = links[preclusters[links.low] != preclusters[links.high]]
    low, high = (lengths[end].astype(np.float64) for end in (links.low, links.high))
    scores = (links.bits / (SELF_BITS * np.sqrt(low * high))).astype(np.float32)
    ends = preclusters[links.low], preclusters[links.high]
    pairs, best = best_per_pair(
        pack(np.minimum(*ends), np.maximum(*ends)),
        pack(scores.view(np.int32), np.arange(len(scores))),
    )
    rows = unpack(best)[1]
    links, low, high = links[rows], low[rows], high[rows]
    # A fragment should lie near its whole gene, but one shared domain should not bring two close.
    percent_residues = links.low_covered * low + links.high_covered * high
    aligned = np.maximum(percent_residues / (2 * 100), 1)  # the mean of the two proteins
    similarity = links.bits / (SELF_BITS * np.sqrt(aligned * np.minimum(low, high)))
    distances = np.rint(-DISTANCE_STEPS * np.log(np.minimum(similarity, 1))).astype(np.int32)
    ends = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    return replace(links, low=ends[0], high=ends[1], bits=scores[rows]), distances


def _as_close_as_orthologues(links: Links, is_best: np.ndarray, count: int) -> np.ndarray:
    """Which links score near either end's weakest reciprocal best hit, or else its best hit."""
    thresholds = np.zeros(count, np.float32)
    for end in (links.low, links.high):
        np.maximum.at(thresholds, end, links.bits)
    for end in (links.low, links.high):
        np.minimum.at(thresholds, end[is_best], links.bits[is_best])
    return links.bits >= THRESHOLD_SLACK * np.minimum(thresholds[links.low], thresholds[links.high])


def _genome_distances(reciprocal: ReciprocalHits) -> np.ndarray:
    """Zero for two genomes that share too little to tell.

    A plasmid's few remote hits would put the common ancestor before every duplication.
    """
    min_shared = min(MIN_SHARED, MIN_SHARE_OF_BEST * reciprocal.pairs.max())
    return np.where(reciprocal.pairs > min_shared, reciprocal.mean_distance, 0) / DISTANCE_STEPS


def cluster_species(
    proteomes: Proteomes, links: Links, preclusters: np.ndarray, threads: int
) -> np.ndarray:
    """A group for each gene. The proteins of one precluster always stay together."""
    presence = proteomes.presence.merged(preclusters)
    count = len(presence.counts)
    links, steps = _precluster_links(links, preclusters, proteomes.lengths)
    reciprocal = reciprocal_best(links, steps, presence, threads)
    close = links[_as_close_as_orthologues(links, reciprocal.is_best, count)]
    families = Families(markov_clusters(count, (close.low, close.high), close.bits, threads), links)

    distances, genome_distances = steps / DISTANCE_STEPS, _genome_distances(reciprocal)
    sets, max_distance = genome_bitsets(presence), float(genome_distances.max())
    farthest = farthest_genomes(presence.offsets, presence.genomes, genome_distances)
    groups = np.arange(count)

    def split_by_gene_trees(share: int) -> None:
        for members, rows in families.share(share, threads):
            if len(members) > 1:
                ends = families.place[links.low[rows]], families.place[links.high[rows]]
                clades = Clades(sets[members], farthest[members])
                names = split_family(*ends, distances[rows], clades, genome_distances, max_distance)
                groups[members] = members[names]

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(split_by_gene_trees, range(threads)))
    return groups[preclusters][proteomes.protein_of_gene]
