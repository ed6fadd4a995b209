"""One order for a subset's genomes and genes, however their files name, order and turn them.

The methods break their ties by this order. It comes from hashes of the proteins and of their
places, so only genes that no sequence or place tells apart fall back on their IDs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.kernels.hashing import mix
from kinloom.orthology.genes import as_numbers
from kinloom.orthology.loci import Positions
from kinloom.store.genomes import load_genes
from kinloom.store.labels import digest_of

_COLUMNS = ["contig", "start", "end", "strand", "isoform_of"]


@dataclass(frozen=True)
class Arrangement:
    genomes: np.ndarray  # for each genome in this order, its place among those given
    digests: list[str]  # of each, equal only for genomes that differ in nothing that counts
    rows: np.ndarray  # for each gene in this order, its place among those given
    positions: Positions
    isoform_of: np.ndarray  # for each gene, a number that its isoforms share, or -1


class _Genome(NamedTuple):
    digest: str
    rows: np.ndarray
    contig: np.ndarray
    forward: np.ndarray
    isoform_of: np.ndarray


def hashed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A hash of each hash in `first` with its number in `second`."""
    return mix.py_func(first ^ mix.py_func(second.astype(np.uint64)))  # type: ignore[attr-defined]


def _sums(hashes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """A hash of each owner's items, whatever their order."""
    sums = np.zeros(owners.max() + 1, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _isoform_sets(genes: pa.Table, contig: np.ndarray) -> np.ndarray:
    sets = np.full(len(genes), -1, np.int32)
    if genes["isoform_of"].null_count < len(genes):
        loci = as_numbers(genes["isoform_of"])[0]
        # Locus tags may be used again on another contig.
        keys = np.column_stack([contig, loci])[loci >= 0]
        sets[loci >= 0] = np.unique(keys, axis=0, return_inverse=True)[1]
    return sets


def _arrange_genome(path: Path, proteins: np.ndarray) -> _Genome:
    stored = load_genes(path, _COLUMNS)
    genes, count = stored.table, len(proteins)
    contig, names = as_numbers(genes["contig"])
    is_placed, isoform_of = contig >= 0, _isoform_sets(genes, contig)
    start, end = (genes[column].fill_null(0).to_numpy() for column in ("start", "end"))
    forward = pc.equal(genes["strand"], "+").fill_null(True).to_numpy()
    given = {each["name"]: each["length"] for each in stored.summary["contigs"]}
    lengths = np.array([*(given.get(name) or 1 for name in names.to_pylist()), 1])
    np.maximum.at(lengths, contig, start)  # a record without its sequence may not know it
    length = lengths[contig]

    own = hashed(proteins, length << 32 | end - start)
    if (has_others := isoform_of >= 0).any():
        sets = isoform_of[has_others]
        own[has_others] = hashed(own[has_others], _sums(own[has_others], sets)[sets])
    # Twice a gene's middle, from either end of its contig. One across the origin wraps round.
    middles = np.stack([start + end - 1, 1 - start - end]) % (2 * length)
    marks = hashed(own, 2 * middles + np.stack([forward, forward != is_placed]))
    # A gene without coordinates is a contig to itself.
    piece = np.where(is_placed, contig, len(names) + np.cumsum(~is_placed) - 1)
    as_given, turned = (_sums(side, piece) for side in marks)
    is_turned, keys = (turned < as_given)[piece], np.minimum(as_given, turned)
    middle, mark = (np.where(is_turned, both[1], both[0]) for both in (middles, marks))

    distinct, rank = np.unique(keys, return_inverse=True)
    place = rank[piece] << 34 | middle
    rows = np.argsort(place, kind="stable")
    if len(distinct) < len(keys) or not np.diff(place[rows]).all():
        ids = pc.rank(load_genes(path, ["gene_id"]).table["gene_id"]).to_numpy().astype(np.int64)
        first_id = np.full(len(keys), count)
        np.minimum.at(first_id, piece, ids)
        rows = np.lexsort((ids, mark, middle, first_id[piece], rank[piece]))
    return _Genome(
        digest_of(mark[rows] + keys[piece[rows]]),
        rows.astype(np.int32),
        contig[rows],
        (forward != is_turned)[rows],
        isoform_of[rows],
    )


def arrange(tables: list[Path], starts: np.ndarray, proteins: np.ndarray) -> Arrangement:
    """From each genome's gene table, where its genes start, and a digest for each gene."""
    found = list(map(_arrange_genome, tables, np.split(proteins, starts[1:-1])))
    order = sorted(range(len(found)), key=lambda genome: found[genome].digest)

    def joined(column: str) -> np.ndarray:
        """Numbers within a genome become numbers across all, and -1 stays."""
        parts = ((getattr(found[genome], column), int(starts[genome])) for genome in order)
        return np.concatenate([np.where(own < 0, -1, own + first) for own, first in parts])

    return Arrangement(
        np.array(order),
        [found[genome].digest for genome in order],
        joined("rows"),
        Positions(joined("contig"), np.concatenate([found[genome].forward for genome in order])),
        joined("isoform_of"),
    )
