"""The one reader of stored hits, which rescales their E-values for the target's genome.

The store holds alignments between distinct proteins, with E-values for a database of a fixed size.
An E-value is proportional to that size, so a hit is rescaled to the residues of the genome that it
points at, and must then pass the threshold again.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from kinloom.errors import StoreError
from kinloom.search.hits import HIT_COLUMNS, Copies, Hits, concatenate, take
from kinloom.store.catalogue import Catalogue
from kinloom.store.manifest import Manifest, Segment
from kinloom.store.segments import Segments

# Every search assumes a database of this many residues, and no genome counts as smaller. So the
# store holds every hit that can pass for any genome.
DATABASE_SIZE = 100_000

Genes = np.ndarray | slice
ALL = slice(None)
Summary = TypeVar("Summary")


def _rescaled(hits: Hits, scale_of_target: np.ndarray, max_evalue: float) -> Hits:
    evalues = hits["evalue"] * scale_of_target
    return take(hits | {"evalue": evalues}, np.flatnonzero(evalues <= max_evalue))


class HitReader:
    """Genes are numbered through the genomes in the order of `keys`, and proteins as stored."""

    def __init__(self, manifest: Manifest, keys: Sequence[str], with_ids: bool = False) -> None:
        genomes = Catalogue(manifest).searched_genomes(keys)
        genes = pa.concat_tables(genomes)
        self.manifest = manifest
        self.gene_ids = genes["gene_id"] if with_ids else pa.array([], pa.string())
        self.starts = np.cumsum([0, *map(len, genomes)])
        self.protein_of_gene = genes["sequence"].to_numpy()
        self.lengths = np.zeros(manifest.protein_count, np.int32)  # of the proteins
        self.lengths[self.protein_of_gene] = genes["length"].to_numpy()
        residues = np.array([genome["length"].to_numpy().sum() for genome in genomes])
        self._scale_of_genome = np.maximum(1.0, residues / DATABASE_SIZE)

    def genome_of(self, genes: Any) -> np.ndarray:
        return np.searchsorted(self.starts, genes, "right") - 1

    def _read(
        self,
        queries: Genes,
        targets: Genes,
        summarise: Callable[[Hits], Summary],
        columns: Sequence[str] = tuple(HIT_COLUMNS),
        threads: int = 1,
        share: slice = ALL,
    ) -> list[Summary]:
        manifest, files = self.manifest, Segments(self.manifest.homology)

        def read(segment: Segment) -> Summary:
            return summarise(files.read_hits(segment, wanted[0], wanted[1], columns))

        while True:
            sides = self.protein_of_gene[queries], self.protein_of_gene[targets]
            wanted = [np.bincount(side, minlength=manifest.protein_count) > 0 for side in sides]
            try:
                with ThreadPoolExecutor(threads) as pool:
                    return list(pool.map(read, manifest.hits[share]))
            except StoreError:
                if manifest.is_newest or share != ALL:
                    raise
                manifest = Manifest.load(manifest.homology)  # a running search merged segments

    def between_proteins(
        self,
        genes: Genes,
        max_evalue: float,
        summarise: Callable[[Hits], Summary],
        columns: Sequence[str] = tuple(HIT_COLUMNS),
        threads: int = 1,
        share: slice = ALL,
    ) -> list[Summary]:
        """The hits among these genes' proteins, summarised segment by segment to save memory.

        A hit counts if it passes for the smallest genome that has its target. `share` picks the
        segments that one of several ranks reads.
        """
        scale = np.full(len(self.lengths), np.inf)
        scale_of_gene = np.repeat(self._scale_of_genome, np.diff(self.starts))
        np.minimum.at(scale, self.protein_of_gene[genes], scale_of_gene[genes])

        def rescale(hits: Hits) -> Summary:
            return summarise(_rescaled(hits, scale[hits["target"]], max_evalue))

        return self._read(genes, genes, rescale, columns, threads, share)

    def between_genes(
        self,
        queries: np.ndarray,
        targets: np.ndarray,
        max_evalue: float,
        choose: Callable[[Hits], Hits] = lambda hits: hits,
    ) -> Hits:
        """A row for each pair of genes. `choose` may drop rows while they are between proteins."""
        hits = concatenate(self._read(queries, targets, choose))
        for column, genes in (("query", queries), ("target", targets)):
            hits = Copies(self.protein_of_gene[genes]).expand(hits, column)
            hits[column] = genes[hits[column]]
        return _rescaled(hits, self._scale_of_genome[self.genome_of(hits["target"])], max_evalue)


@dataclass(frozen=True)
class PairHits:
    query_ids: list[str]
    target_ids: list[str]
    hits: Hits  # queries and targets are positions in the ID lists


def read_pair(homology: Path, query_key: str, target_key: str, max_evalue: float) -> PairHits:
    """One genome's genes against another's."""
    reader = HitReader(Manifest.load(homology), [query_key, target_key], with_ids=True)
    genes, middle = np.arange(reader.starts[-1], dtype=np.int32), int(reader.starts[1])
    hits = reader.between_genes(genes[:middle], genes[middle:], max_evalue)
    ids = reader.gene_ids.to_pylist()
    return PairHits(ids[:middle], ids[middle:], hits | {"target": hits["target"] - middle})
