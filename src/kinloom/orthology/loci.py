"""Telling the copies of a gene apart by the genes that lie around them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order

REACH = 5  # genes on each side; the nth counts 1/n
SEQUENCE_WEIGHT = 0.5  # of an identical protein, and again of a near-identical one
# More than the sequence alone can give, and less than it gives with one adjacent gene.
MIN_AGREEMENT = 0.25

_STEPS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])
_WEIGHTS = np.array([*(1 / abs(_STEPS)), SEQUENCE_WEIGHT, SEQUENCE_WEIGHT])
_NO_TRAIT = -1


@dataclass(frozen=True)
class Positions:
    """For each gene, in the order of their contigs.

    Contigs are numbered across all genomes; -1 stands for no coordinates.
    """

    contig: np.ndarray
    forward: np.ndarray

    def neighbours(self, genes: np.ndarray, steps: np.ndarray = _STEPS) -> np.ndarray:
        """For each of these genes, those so many steps downstream; -1 past the contig's end."""
        along = np.flatnonzero(self.contig >= 0)
        if not len(along):
            return np.full((len(genes), len(steps)), -1)
        ranks = np.searchsorted(along, genes)[:, None]
        ranks = ranks + np.where(self.forward[genes, None], steps, -steps)
        around, own = along[ranks % len(along)], self.contig[genes, None]
        inside = (ranks >= 0) & (ranks < len(along)) & (self.contig[around] == own) & (own >= 0)
        return np.where(inside, around, -1)


class _Profiles(NamedTuple):
    """For each trait, a linked list of the loci that have it, and its summed weight there."""

    heads: np.ndarray  # by trait: its first entry, or -1
    following: np.ndarray  # by entry, as are the next two
    loci: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray  # by locus: its genes


@inline
def _agreements(profiles: _Profiles, traits: np.ndarray, locus_count: int) -> np.ndarray:
    """With each locus: the share of a gene's traits, by weight, that its genes have too."""
    heads, following, loci, weights, sizes = profiles
    scores, total = np.zeros(locus_count), 0.0
    for at, trait in enumerate(traits):
        total += _WEIGHTS[at] * (trait != _NO_TRAIT)
    for at, trait in enumerate(traits):
        entry = heads[trait] if trait != _NO_TRAIT else -1
        while entry >= 0:
            scores[loci[entry]] += min(_WEIGHTS[at], weights[entry] / sizes[loci[entry]]) / total
            entry = following[entry]
    return scores


@inline
def _enter(profiles: _Profiles, traits: np.ndarray, locus: int, entries: int) -> int:
    """Add a gene to the locus. Returns how many `entries` are in use afterwards."""
    heads, following, loci, weights, sizes = profiles
    for at, trait in enumerate(traits):
        if trait != _NO_TRAIT:
            entry = heads[trait]
            while entry >= 0 and loci[entry] != locus:
                entry = following[entry]
            if entry < 0:
                entry, entries = entries, entries + 1
                loci[entry], following[entry], heads[trait] = locus, heads[trait], entry
            weights[entry] += _WEIGHTS[at]
    sizes[locus] += 1
    return entries


@inline
def _match(profiles: _Profiles, traits: np.ndarray, locus_count: int, found: np.ndarray) -> None:
    """Give one genome's rivals different loci, the best agreement first. Some may get none."""
    offers, costs = [], []
    for gene in range(len(traits)):
        for locus, score in enumerate(_agreements(profiles, traits[gene], locus_count)):
            if score >= MIN_AGREEMENT:
                offers.append(gene * locus_count + locus)
                costs.append(-score)
    is_taken = np.full(locus_count, False)
    for offer in np.argsort(np.array(costs), kind="mergesort"):
        gene, locus = divmod(offers[offer], locus_count)
        if found[gene] < 0 and not is_taken[locus]:
            found[gene], is_taken[locus] = locus, True


@kernel
def _assign(
    genomes: np.ndarray, traits: np.ndarray, is_rival: np.ndarray, heads: np.ndarray
) -> np.ndarray:
    """The loci of one family's genes. Rivals come first, genome by genome.

    `heads` is scratch, with -1 for each trait before and after.
    """
    following, loci = np.empty(traits.size, np.int64), np.empty(traits.size, np.int64)
    profiles = _Profiles(heads, following, loci, np.zeros(traits.size), np.zeros(len(genomes)))
    found = np.full(len(genomes), -1)
    locus_count = entries = start = 0
    while start < len(genomes) and is_rival[start]:
        stop = start + 1
        while stop < len(genomes) and genomes[stop] == genomes[start] and is_rival[stop]:
            stop += 1
        _match(profiles, traits[start:stop], locus_count, found[start:stop])
        for gene in range(start, stop):
            if found[gene] < 0:
                found[gene], locus_count = locus_count, locus_count + 1
            entries = _enter(profiles, traits[gene], found[gene], entries)
        start = stop
    for gene in range(start, len(genomes)):
        found[gene] = _agreements(profiles, traits[gene], locus_count).argmax()
    for trait in traits.ravel():
        heads[trait] = -1
    return found


def _rejoin_moved(loci: np.ndarray, genomes: np.ndarray, genome_count: int) -> np.ndarray:
    """A gene that most genomes have in one place is the same gene where others have it instead."""
    targets = np.arange(loci.max() + 1)
    order, offsets = bucket_order(loci, len(targets))
    main, *others = np.argsort(-np.diff(offsets), kind="stable")
    has_main = np.zeros(genome_count, bool)
    has_main[genomes[loci == main]] = True
    if 2 * has_main.sum() > genome_count:
        for locus in others:
            carrying = genomes[order[offsets[locus] : offsets[locus + 1]]]
            if not has_main[carrying].any():
                has_main[carrying], targets[locus] = True, main
    return targets[loci]


def split_by_neighbourhood(
    families: np.ndarray,
    genomes: np.ndarray,
    sequences: tuple[np.ndarray, np.ndarray],
    positions: Positions,
    is_whole: np.ndarray,
) -> np.ndarray:
    """A group for each gene: its family, or its locus if some genome has the family twice.

    `sequences` numbers each gene's protein and its unit of near-identical ones. Fragments and
    genes without coordinates join the locus that suits them best, even if their genome is in it.
    """
    is_rival = is_whole & (positions.contig >= 0)
    order = np.lexsort((~is_rival, families))
    second = (np.diff(families[order]) == 0) & (np.diff(genomes[order]) == 0) & is_rival[order[1:]]
    has_copies = np.zeros(len(families), bool)
    has_copies[families[order[1:][second]]] = True
    genes = order[has_copies[families[order]]]

    around, kinds = positions.neighbours(genes), len(families)
    sided = np.where(around >= 0, families[around] + kinds * (_STEPS > 0), _NO_TRAIT)
    own = (numbers[genes] + kind * kinds for kind, numbers in enumerate(sequences, 2))
    traits = np.column_stack([sided, *own]).astype(np.int64)
    heads, groups, free = np.full(4 * kinds, -1), families.astype(np.int64), kinds
    genome_count = int(genomes.max()) + 1
    starts = np.flatnonzero(np.diff(families[genes], prepend=-1))
    for family, rows in zip(np.split(genes, starts)[1:], np.split(traits, starts)[1:], strict=True):
        loci = _assign(genomes[family], rows, is_rival[family], heads)
        groups[family] = free + _rejoin_moved(loci, genomes[family], genome_count)
        free += len(family)
    return groups
