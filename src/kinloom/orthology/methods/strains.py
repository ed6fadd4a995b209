"""The method `strains`: families by identity and coverage, split into loci by gene neighbourhood.

Alleles are joined first, then fragments and fusions are attached to whole genes. A family that some
genome has twice is then split by synteny: each copy goes to the locus whose neighbours match.
"""

from typing import NamedTuple

import numpy as np

from kinloom.graph.components import components
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order
from kinloom.orthology.arrays import renumbered
from kinloom.orthology.methods.links import WHOLE_COVERAGE, Links
from kinloom.orthology.presence import MAX_OVERLAP, Presence, genome_bitsets, greedy_joins, overlaps
from kinloom.orthology.proteomes import Proteomes

WINDOW = 5  # genes on each side; the nth counts 1/n
SEQUENCE_WEIGHT = 0.5  # of an identical protein, and again of a near-identical one
# More than the sequence alone can give, and less than it gives with one adjacent gene.
MIN_AGREEMENT = 0.25

# A gene's features: its neighbours' families, its protein and its precluster.
_STEPS = np.array([*range(-WINDOW, 0), *range(1, WINDOW + 1)])
_WEIGHTS = np.array([*(1 / abs(_STEPS)), SEQUENCE_WEIGHT, SEQUENCE_WEIGHT])
_NO_FEATURE = -1

# Genes break far more often than they fuse, so the longer form is taken for the whole gene unless
# the shorter is this many times as common.
FUSION_ODDS = 10


class _Profiles(NamedTuple):
    """For each feature, a linked list of the loci that have it, and its summed weight there."""

    heads: np.ndarray  # by feature: its first entry, or -1
    next_entry: np.ndarray  # by entry, as are the next two
    loci: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray  # by locus: its genes


@inline
def _agreements(profiles: _Profiles, features: np.ndarray, locus_count: int) -> np.ndarray:
    """For each locus, the weighted share of this gene's features that its genes have too."""
    heads, next_entry, loci, weights, sizes = profiles
    scores, total = np.zeros(locus_count), 0.0
    for at, feature in enumerate(features):
        total += _WEIGHTS[at] * (feature != _NO_FEATURE)
    for at, feature in enumerate(features):
        entry = heads[feature] if feature != _NO_FEATURE else -1
        while entry >= 0:
            scores[loci[entry]] += min(_WEIGHTS[at], weights[entry] / sizes[loci[entry]]) / total
            entry = next_entry[entry]
    return scores


@inline
def _add_gene(profiles: _Profiles, features: np.ndarray, locus: int, entries: int) -> int:
    """Add a gene to the locus. Returns how many `entries` are in use afterwards."""
    heads, next_entry, loci, weights, sizes = profiles
    for at, feature in enumerate(features):
        if feature != _NO_FEATURE:
            entry = heads[feature]
            while entry >= 0 and loci[entry] != locus:
                entry = next_entry[entry]
            if entry < 0:
                entry, entries = entries, entries + 1
                loci[entry], next_entry[entry], heads[feature] = locus, heads[feature], entry
            weights[entry] += _WEIGHTS[at]
    sizes[locus] += 1
    return entries


@inline
def _match_copies(
    profiles: _Profiles, features: np.ndarray, locus_count: int, found: np.ndarray
) -> None:
    """Gives one genome's copies different loci, the best agreement first. Some may get none."""
    candidates, costs = [], []
    for gene in range(len(features)):
        for locus, score in enumerate(_agreements(profiles, features[gene], locus_count)):
            if score >= MIN_AGREEMENT:
                candidates.append(gene * locus_count + locus)
                costs.append(-score)
    is_taken = np.full(locus_count, False)
    for candidate in np.argsort(np.array(costs), kind="mergesort"):
        gene, locus = divmod(candidates[candidate], locus_count)
        if found[gene] < 0 and not is_taken[locus]:
            found[gene], is_taken[locus] = locus, True


@kernel
def _assign_loci(
    genomes: np.ndarray, features: np.ndarray, needs_own_locus: np.ndarray, heads: np.ndarray
) -> np.ndarray:
    """The loci of one family's genes. Those that need their own come first, genome by genome.

    `heads` is scratch space, with -1 for each feature before and after.
    """
    next_entry, loci = np.empty(features.size, np.int64), np.empty(features.size, np.int64)
    profiles = _Profiles(heads, next_entry, loci, np.zeros(features.size), np.zeros(len(genomes)))
    found = np.full(len(genomes), -1)
    locus_count = entries = start = 0
    while start < len(genomes) and needs_own_locus[start]:
        stop = start + 1
        while stop < len(genomes) and genomes[stop] == genomes[start] and needs_own_locus[stop]:
            stop += 1
        _match_copies(profiles, features[start:stop], locus_count, found[start:stop])
        for gene in range(start, stop):
            if found[gene] < 0:
                found[gene], locus_count = locus_count, locus_count + 1
            entries = _add_gene(profiles, features[gene], found[gene], entries)
        start = stop
    for gene in range(start, len(genomes)):
        found[gene] = _agreements(profiles, features[gene], locus_count).argmax()
    for feature in features.ravel():
        heads[feature] = -1
    return found


def _rejoin_moved(loci: np.ndarray, genomes: np.ndarray, genome_count: int) -> np.ndarray:
    """If most genomes have the gene at one locus, merges in loci of genomes that lack that one."""
    targets = np.arange(loci.max() + 1)
    order, offsets = bucket_order(loci, len(targets))
    main, *others = np.argsort(-np.diff(offsets), kind="stable")
    has_main = np.zeros(genome_count, bool)
    has_main[genomes[loci == main]] = True
    if 2 * has_main.sum() > genome_count:
        for locus in others:
            own_genomes = genomes[order[offsets[locus] : offsets[locus + 1]]]
            if not has_main[own_genomes].any():
                has_main[own_genomes], targets[locus] = True, main
    return targets[loci]


def _split_by_neighbourhood(
    proteomes: Proteomes, preclusters: np.ndarray, families: np.ndarray, is_whole: np.ndarray
) -> np.ndarray:
    """A group for each gene: its family, or its locus if some genome has the family twice.

    `families` and `is_whole` have an entry for each gene. Fragments and genes without coordinates
    join the locus that suits them best, even if their genome is already in it.
    """
    genomes = proteomes.genome_of_gene
    needs_own_locus = is_whole & (proteomes.contig >= 0)
    order = np.lexsort((~needs_own_locus, families))
    is_repeat = (np.diff(families[order]) == 0) & (np.diff(genomes[order]) == 0)
    second = is_repeat & needs_own_locus[order[1:]]
    has_copies = np.zeros(len(families), bool)
    has_copies[families[order[1:][second]]] = True
    genes = order[has_copies[families[order]]]

    around, stride = proteomes.neighbours(genes, _STEPS), len(families)
    # Features have four ranges of numbers: upstream, downstream, protein and precluster.
    flanks = np.where(around >= 0, families[around] + stride * (_STEPS > 0), _NO_FEATURE)
    proteins = proteomes.protein_of_gene[genes]
    own = proteins + 2 * stride, preclusters[proteins] + 3 * stride
    features = np.column_stack([flanks, *own]).astype(np.int64)
    heads, groups, next_group = np.full(4 * stride, -1), families.astype(np.int64), stride
    genome_count = int(genomes.max()) + 1
    starts = np.flatnonzero(np.diff(families[genes], prepend=-1))
    by_family = np.split(genes, starts)[1:], np.split(features, starts)[1:]
    for family, rows in zip(*by_family, strict=True):
        loci = _assign_loci(genomes[family], rows, needs_own_locus[family], heads)
        groups[family] = next_group + _rejoin_moved(loci, genomes[family], genome_count)
        next_group += len(family)
    return groups


def _join_alleles(links: Links, preclusters: np.ndarray, presence: Presence) -> np.ndarray:
    """Preclusters that align from end to end are one gene if they lie in different genomes."""
    differing = preclusters[links.low] != preclusters[links.high]
    whole = links[links.reaching(0, WHOLE_COVERAGE) & differing]
    ends = preclusters[whole.low], preclusters[whole.high]
    joins = greedy_joins(presence, ends, whole.identity.astype(np.int32), MAX_OVERLAP)
    return renumbered(components(len(presence.counts), ends[0][joins], ends[1][joins]))[preclusters]


def _attach_fragments(links: Links, genes: np.ndarray, proteomes: Proteomes) -> np.ndarray:
    """Each gene's host: itself, or the gene of which it is a fragment or a fusion.

    It joins one host only, so that a fusion does not tie two genes together.
    """
    presence = proteomes.presence.merged(genes)
    contained = np.maximum(links.low_covered, links.high_covered) >= WHOLE_COVERAGE
    differing = genes[links.low] != genes[links.high]
    links = links[contained & differing]
    longest, counts = np.zeros(len(presence.counts), np.int32), presence.counts
    np.maximum.at(longest, genes, proteomes.lengths)
    rank = np.argsort(np.argsort(longest, kind="stable"))
    ends = genes[np.stack([links.low, links.high])]
    shorter, longer = np.where(rank[ends[0]] < rank[ends[1]], ends, ends[::-1])
    is_fusion = counts[shorter] >= FUSION_ODDS * counts[longer]
    fragment, host = np.where(is_fusion, (longer, shorter), (shorter, longer))
    rows = np.flatnonzero(overlaps(genome_bitsets(presence), fragment, host) <= MAX_OVERLAP)
    rows = rows[np.lexsort((-counts[host[rows]], -links.bits[rows], fragment[rows]))]
    best = rows[np.diff(fragment[rows], prepend=-1) != 0]
    hosts = np.arange(len(rank))
    hosts[fragment[best]] = host[best]
    return hosts


def cluster_strains(proteomes: Proteomes, links: Links, preclusters: np.ndarray) -> np.ndarray:
    """A group for each gene. Only their neighbourhood can separate genes of one precluster."""
    genes = _join_alleles(links, preclusters, proteomes.presence.merged(preclusters))
    hosts = _attach_fragments(links, genes, proteomes)
    own, proteins = np.arange(len(hosts)), proteomes.protein_of_gene
    families = components(len(hosts), own, hosts)[genes][proteins]
    is_whole = (hosts == own)[genes][proteins]
    return _split_by_neighbourhood(proteomes, preclusters, families, is_whole)
