"""A subset's genes and proteins in canonical order, as the clustering methods take them.

The methods break ties by this order, so it must not depend on how the input files name, sort or
orient their contigs and genes. It comes from hashes of the proteins and their coordinates. Only
genes that neither tells apart are ordered by their IDs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.genes.table import Genes
from kinloom.kernels.radix import offsets_of
from kinloom.orthology.arrays import factorize, hashed
from kinloom.orthology.presence import Presence
from kinloom.store.labels import digest_of

_COLUMNS = ["contig", "start", "end", "strand", "isoform_of"]
_POSITION_BITS = 34  # enough for twice the length of any contig

GeneReader = Callable[[list[str]], Genes]  # gives these columns of one genome's gene table


@dataclass(frozen=True)
class Proteomes:
    """Genomes and genes are in canonical order, and distinct proteins in that of their digests.

    The genes of a contig are in their order along it.
    """

    input_genomes: np.ndarray  # for each genome, its index in the input
    input_genes: np.ndarray  # likewise for each gene
    genome_digests: list[str]  # equal only for genomes with the same proteins in the same places
    starts: np.ndarray  # of each genome's genes
    genome_of_gene: np.ndarray
    protein_of_gene: np.ndarray
    contig: np.ndarray  # for each gene, numbered across all genomes, or -1 without coordinates
    forward: np.ndarray  # for each gene, its strand
    isoform_of: np.ndarray  # for each gene, a number that its isoforms share, or -1
    digests: np.ndarray  # of each protein
    lengths: np.ndarray  # of each protein
    presence: Presence  # of each protein

    def neighbours(self, genes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """For each of these genes, those so many steps downstream; -1 past the contig's end."""
        along = np.flatnonzero(self.contig >= 0)
        if not len(along):
            return np.full((len(genes), len(steps)), -1)
        ranks = np.searchsorted(along, genes)[:, None]
        ranks = ranks + np.where(self.forward[genes, None], steps, -steps)
        around, own = along[ranks % len(along)], self.contig[genes, None]
        inside = (ranks >= 0) & (ranks < len(along)) & (self.contig[around] == own) & (own >= 0)
        return np.where(inside, around, -1)


class _OrderedGenome(NamedTuple):
    digest: str
    rows: np.ndarray
    contig: np.ndarray
    forward: np.ndarray
    isoform_of: np.ndarray


def _set_hashes(hashes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """A hash of each owner's items that does not depend on their order."""
    sums = np.zeros(owners.max() + 1, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _isoform_sets(genes: pa.Table, contig: np.ndarray) -> np.ndarray:
    sets = np.full(len(genes), -1, np.int32)
    if genes["isoform_of"].null_count < len(genes):
        loci = factorize(genes["isoform_of"])[0]
        # Locus tags may be used again on another contig.
        keys = np.column_stack([contig, loci])[loci >= 0]
        sets[loci >= 0] = np.unique(keys, axis=0, return_inverse=True)[1]
    return sets


def _order_genes(read_genes: GeneReader, proteins: np.ndarray) -> _OrderedGenome:
    """`proteins` has each gene's protein digest. The IDs are read only if there are ties."""
    stored = read_genes(_COLUMNS)
    genes, count = stored.table, len(proteins)
    contig, names = factorize(genes["contig"])
    is_placed, isoform_of = contig >= 0, _isoform_sets(genes, contig)
    start, end = (genes[column].fill_null(0).to_numpy() for column in ("start", "end"))
    forward = pc.equal(genes["strand"], "+").fill_null(True).to_numpy()
    known_lengths = {each["name"]: each["length"] for each in stored.summary["contigs"]}
    lengths = np.array([*(known_lengths.get(name) or 1 for name in names.to_pylist()), 1])
    np.maximum.at(lengths, contig, start)  # a record without its sequence may not know it
    length = lengths[contig]

    # A hash of what does not depend on direction: the protein, and its and its contig's length.
    invariants = hashed(proteins, length << 32 | end - start)
    if (has_isoforms := isoform_of >= 0).any():
        sets = isoform_of[has_isoforms]
        isoforms = invariants[has_isoforms]
        invariants[has_isoforms] = hashed(isoforms, _set_hashes(isoforms, sets)[sets])
    # Twice a gene's middle, from either end of its contig. One across the origin wraps round.
    middles = np.stack([start + end - 1, 1 - start - end]) % (2 * length)
    gene_hashes = hashed(invariants, 2 * middles + np.stack([forward, forward != is_placed]))
    # A gene without coordinates is a contig to itself.
    contig_of_gene = np.where(is_placed, contig, len(names) + np.cumsum(~is_placed) - 1)
    # Each contig is read in the direction that gives the lower hash.
    as_given, flipped = (_set_hashes(side, contig_of_gene) for side in gene_hashes)
    is_flipped, contig_hashes = (flipped < as_given)[contig_of_gene], np.minimum(as_given, flipped)
    middle, gene_hash = (np.where(is_flipped, both[1], both[0]) for both in (middles, gene_hashes))

    # Contigs are sorted by their hashes, and genes by their middles.
    distinct, rank = np.unique(contig_hashes, return_inverse=True)
    place = rank[contig_of_gene] << _POSITION_BITS | middle
    rows = np.argsort(place, kind="stable")
    if len(distinct) < len(contig_hashes) or not np.diff(place[rows]).all():
        ids = pc.rank(read_genes(["gene_id"]).table["gene_id"]).to_numpy().astype(np.int64)
        first_id = np.full(len(contig_hashes), count)
        np.minimum.at(first_id, contig_of_gene, ids)
        rows = np.lexsort((ids, gene_hash, middle, first_id[contig_of_gene], rank[contig_of_gene]))
    return _OrderedGenome(
        digest_of(gene_hash[rows] + contig_hashes[contig_of_gene[rows]]),
        rows.astype(np.int32),
        contig[rows],
        (forward != is_flipped)[rows],
        isoform_of[rows],
    )


def in_canonical_order(
    readers: Sequence[GeneReader],
    starts: np.ndarray,
    protein_of_gene: np.ndarray,
    digests: np.ndarray,
    lengths: np.ndarray,
) -> Proteomes:
    """Only one genome's gene table is in memory at a time."""
    by_genome = zip(readers, np.split(protein_of_gene, starts[1:-1]), strict=True)
    genomes = [_order_genes(read_genes, digests[proteins]) for read_genes, proteins in by_genome]
    order = sorted(range(len(genomes)), key=lambda genome: genomes[genome].digest)

    def joined(column: str) -> np.ndarray:
        """Numbers within a genome become numbers across all, and -1 stays."""
        parts = ((getattr(genomes[genome], column), int(starts[genome])) for genome in order)
        return np.concatenate([np.where(own < 0, -1, own + first) for own, first in parts])

    rows, sizes = joined("rows"), np.diff(starts)[order]
    genome_of_gene = np.repeat(np.arange(len(order), dtype=np.int32), sizes)
    protein_of_row = protein_of_gene[rows]
    return Proteomes(
        input_genomes=np.array(order),
        input_genes=rows,
        genome_digests=[genomes[genome].digest for genome in order],
        starts=offsets_of(sizes),
        genome_of_gene=genome_of_gene,
        protein_of_gene=protein_of_row,
        contig=joined("contig"),
        forward=np.concatenate([genomes[genome].forward for genome in order]),
        isoform_of=joined("isoform_of"),
        digests=digests,
        lengths=lengths,
        presence=Presence.of(protein_of_row, genome_of_gene, len(order)),
    )
