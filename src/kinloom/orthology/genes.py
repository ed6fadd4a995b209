"""What the gene tables say of a subset's genes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.homology.genomes import load_genes
from kinloom.homology.layout import Layout
from kinloom.orthology.loci import Positions


def read_columns(layout: Layout, keys: Iterable[str], columns: list[str]) -> pa.Table:
    """The genes of these genomes in a row, with the genome's place among them as `genome`."""
    tables = (load_genes(layout.genes(key), columns).table for key in keys)
    return pa.concat_tables(
        table.append_column("genome", pa.array(np.full(len(table), number, np.int32)))
        for number, table in enumerate(tables)
    )


def as_numbers(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """For each text its place among the distinct ones, or -1 for none, and those texts."""
    distinct = pc.unique(texts).drop_null()
    return pc.index_in(texts, distinct).fill_null(-1).to_numpy(), distinct


def positions_of(genes: pa.Table) -> Positions:
    contigs, names = as_numbers(genes["contig"])
    in_genome = genes["genome"].to_numpy().astype(np.int64) * len(names) + contigs
    return Positions(
        np.where(contigs < 0, -1, in_genome),
        genes["start"].fill_null(0).to_numpy(),
        pc.equal(genes["strand"], "+").fill_null(True).to_numpy(),
    )


def longest_isoforms(genes: pa.Table, lengths: np.ndarray) -> np.ndarray:
    """For each row, that of its gene's longest isoform: itself, unless several were kept."""
    loci, longest = as_numbers(genes["isoform_of"])[0], np.arange(len(genes))
    rows = np.flatnonzero(loci >= 0)
    rows = rows[np.argsort(-lengths[rows], kind="stable")]
    # Locus tags may be used again on another contig.
    contigs = as_numbers(genes["contig"].take(rows))[0]
    keys = np.column_stack([genes["genome"].to_numpy()[rows], contigs, loci[rows]])
    _, firsts, gene = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    longest[rows] = rows[firsts][gene]
    return longest
