"""The orthologues of two genomes, within a subset's groups.

The genes of one group that have the same protein are one allele, however many they are.
"""

import math
from collections import defaultdict

import numpy as np

from kinloom.orthology.gene_hits import hits_among
from kinloom.orthology.groups import Orthogroups
from kinloom.search.hits import Copies, pack

Scores = list[dict[int, float]]  # for each allele, its bit scores with those of its group
Side = dict[int, list[str]]  # one genome's gene IDs, by allele


def _alleles(groups: Orthogroups, genes: np.ndarray) -> tuple[np.ndarray, Scores]:
    """Each gene's allele. Nothing is as close as the same one, even if too short to have a hit."""
    hits, proteins = hits_among(groups, genes)
    alleles, of_gene = np.unique(pack(groups.group_of_gene[genes], proteins), return_inverse=True)
    hits = Copies(alleles & 0xFFFFFFFF).expand(hits, "query")
    wanted = pack(alleles[hits["query"]] >> 32, hits["target"])
    targets = np.searchsorted(alleles, wanted) % len(alleles)
    inside = alleles[targets] == wanted
    scores = [{allele: math.inf} for allele in range(len(alleles))]
    columns = (column[inside].tolist() for column in (hits["query"], targets, hits["bitscore"]))
    for query, target, bits in zip(*columns, strict=True):
        scores[query][target] = scores[target][query] = bits
    return of_gene, scores


def _reciprocal_best(scores: Scores, first: Side, second: Side) -> list[tuple[int, int]]:
    """The strongest first."""

    def best(allele: int, side: Side) -> int | None:
        partners = sorted(partner for partner in scores[allele] if partner in side)
        return max(partners, key=scores[allele].__getitem__, default=None)

    pairs = [
        (allele, partner)
        for allele in sorted(first)
        if (partner := best(allele, second)) is not None and best(partner, first) == allele
    ]
    return sorted(pairs, key=lambda pair: -scores[pair[0]][pair[1]])


def orthologues(groups: Orthogroups, one: int, other: int) -> list[tuple[str, ...]]:
    """A row for each reciprocal best hit, with the copies made since the two genomes parted.

    Those are the genes that are at least as close to their own genome's end of the hit as its two
    ends are to each other (Remm, Storm and Sonnhammer, 2001). No gene is in two rows.
    """
    genes = groups.by_sequence(np.flatnonzero(np.isin(groups.genome_of_gene, (one, other))))
    alleles, scores = _alleles(groups, genes)
    ids = groups.read_some(genes, "gene_id")["gene_id"].to_pylist()
    unplaced: tuple[Side, Side] = defaultdict(list), defaultdict(list)
    labels = {}
    for gene, allele, gene_id in zip(genes.tolist(), alleles.tolist(), ids, strict=True):
        unplaced[int(groups.genome_of_gene[gene] == other)][allele].append(gene_id)
        labels[allele] = groups.labels[groups.group_of_gene[gene]]

    def take_copies(side: Side, end: int, least: float) -> str:
        close = (allele for allele, bits in scores[end].items() if bits >= least)
        return ", ".join(sorted(gene_id for allele in close for gene_id in side.pop(allele, ())))

    rows: list[tuple[str, ...]] = []
    for own, partner in _reciprocal_best(scores, *unplaced):
        if own in unplaced[0] and partner in unplaced[1]:
            bits = scores[own][partner]
            cells = take_copies(unplaced[0], own, bits), take_copies(unplaced[1], partner, bits)
            rows.append((labels[own], *cells))
    return sorted(rows)
