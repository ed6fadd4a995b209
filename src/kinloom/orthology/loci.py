"""Telling the copies of a gene apart by the genes that lie around them."""

from dataclasses import dataclass

import numpy as np

from kinloom.kernels.jit import inline, kernel

REACH = 5  # genes on each side; the nth counts 1/n
SEQUENCE_WEIGHT = 0.5  # of an identical protein, and again of a near-identical one
# More than the sequence alone can give, and less than it gives with one adjacent gene.
LEAST_AGREEMENT = 0.25

_STEPS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])
_WEIGHTS = np.array([*(1 / abs(_STEPS)), SEQUENCE_WEIGHT, SEQUENCE_WEIGHT])
_NO_TRAIT = -1


@dataclass(frozen=True)
class Positions:
    """For each gene. Contigs are numbered across all genomes; -1 stands for no coordinates."""

    contig: np.ndarray
    start: np.ndarray
    forward: np.ndarray

    def neighbours(self, genes: np.ndarray) -> np.ndarray:
        """For each of these genes, a row from upstream to downstream; -1 past the contig's end."""
        along = np.lexsort((self.start, self.contig))
        rank = np.empty_like(along)
        rank[along] = np.arange(len(along))
        ranks = rank[genes, None] + np.where(self.forward[genes, None], _STEPS, -_STEPS)
        around, own = along[ranks % len(along)], self.contig[genes, None]
        inside = (ranks >= 0) & (ranks < len(along)) & (self.contig[around] == own) & (own >= 0)
        return np.where(inside, around, -1)


@inline
def _agreements(
    traits: np.ndarray,
    profiles: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    sizes: np.ndarray,
    scores: np.ndarray,
) -> None:
    """With each locus: the share of a gene's traits, by weight, that its genes have too."""
    heads, following, loci, weights = profiles
    total = 0.0
    for at, trait in enumerate(traits):
        total += _WEIGHTS[at] * (trait != _NO_TRAIT)
    for at, trait in enumerate(traits):
        entry = heads[trait] if trait != _NO_TRAIT else -1
        while entry >= 0:
            scores[loci[entry]] += min(_WEIGHTS[at], weights[entry] / sizes[loci[entry]]) / total
            entry = following[entry]


@kernel
def _assign(
    genomes: np.ndarray, traits: np.ndarray, is_rival: np.ndarray, heads: np.ndarray
) -> np.ndarray:
    """The loci of one family's genes, which come genome by genome, with those that are no rivals
    last. Rivals of one genome take different loci, the best agreement first."""
    found, sizes = np.full(len(genomes), -1), np.zeros(len(genomes))
    # For each trait, a linked list of the loci that have it, and its summed weight there.
    following, loci = np.empty(traits.size, np.int64), np.empty(traits.size, np.int64)
    weights = np.zeros(traits.size)
    locus_count = entries = start = 0
    while start < len(genomes):
        stop = start + 1
        while stop < len(genomes) and genomes[stop] == genomes[start] and is_rival[stop]:
            stop += 1
        known, scores = locus_count, np.zeros((stop - start, locus_count))
        for gene in range(start, stop):
            profiles = heads, following, loci, weights
            _agreements(traits[gene], profiles, sizes, scores[gene - start])
        flat, is_taken = scores.ravel(), np.full(known, False)
        offers = np.flatnonzero(flat >= (LEAST_AGREEMENT if is_rival[start] else 0))
        for offer in offers[np.argsort(-flat[offers], kind="mergesort")]:
            gene, locus = start + offer // known, offer % known
            if found[gene] < 0 and not is_taken[locus]:
                found[gene], is_taken[locus] = locus, True
        for gene in range(start, stop):
            if found[gene] < 0:
                found[gene], locus_count = locus_count, locus_count + 1
            elif not is_rival[gene]:
                continue
            sizes[found[gene]] += 1
            for at, trait in enumerate(traits[gene]):
                if trait != _NO_TRAIT:
                    entry = heads[trait]
                    while entry >= 0 and loci[entry] != found[gene]:
                        entry = following[entry]
                    if entry < 0:
                        entry, entries = entries, entries + 1
                        loci[entry], following[entry] = found[gene], heads[trait]
                        heads[trait] = entry
                    weights[entry] += _WEIGHTS[at]
        start = stop
    for trait in traits.ravel():
        heads[trait] = -1
    return found


def _rejoin_moved(loci: np.ndarray, genomes: np.ndarray, genome_count: int) -> np.ndarray:
    """A gene that most genomes have in one place is the same gene where others have it instead."""
    sizes = np.bincount(loci)
    main = int(sizes.argmax())
    has_main = np.zeros(genome_count, bool)
    has_main[genomes[loci == main]] = True
    if 2 * has_main.sum() > genome_count:
        for locus in np.argsort(-sizes, kind="stable")[1:]:
            if not has_main[carrying := genomes[loci == locus]].any():
                has_main[carrying] = True
                loci[loci == locus] = main
    return loci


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
