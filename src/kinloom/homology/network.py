"""The genes of some genomes, and the stored hits that link them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.homology.hits import HitReader
from kinloom.search.hits import Hits, take
from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store
from kinloom.store.manifest import Manifest


@dataclass(frozen=True)
class Thresholds:
    evalue: float
    identity: float = 0  # percent
    coverage: float = 0  # percent of each of the two proteins


class Network:
    """Genes are numbered through the genomes in order of name, so history plays no part."""

    def __init__(
        self, store: Store, manifest: Manifest, keys: Mapping[str, str], thresholds: Thresholds
    ) -> None:
        self._store, self._names, self._keys = store, sorted(keys), keys
        self.thresholds = thresholds
        self.reader = HitReader(manifest, [keys[name] for name in self._names], with_ids=True)

    def find(self, gene_id: str, genome: str | None) -> int:
        matches = np.flatnonzero(pc.equal(self.reader.gene_ids, gene_id).to_numpy())
        by_genome = {self._names[self.reader.genome_of(gene)]: int(gene) for gene in matches}
        names = [name for name in by_genome if genome in (None, name)]
        if not names:
            raise UsageError(
                f"there is no gene `{gene_id}` in {genome or 'these genomes'}. IDs are as in "
                "results/genomes/NAME/proteins.faa."
            )
        if len(names) > 1:
            raise UsageError(
                f"`{gene_id}` is in {', '.join(names[:20])}. Choose one with --genome."
            )
        return by_genome[names[0]]

    def describe(self, genes: np.ndarray) -> list[tuple[str, str, str]]:
        """The genome, ID and product of each."""
        genomes = self.reader.genome_of(genes)
        products = {
            genome: load_genes(self._store.genes(self._keys[self._names[genome]]), ["product"])
            .table["product"]
            .to_pylist()
            for genome in np.unique(genomes).tolist()
        }
        places = (genes - self.reader.starts[genomes]).tolist()
        rows = zip(
            genomes.tolist(), self.reader.gene_ids.take(genes).to_pylist(), places, strict=True
        )
        return [(self._names[g], gene_id, products[g][place] or "") for g, gene_id, place in rows]

    def _coverage(self, hits: Hits, lengths: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The percentage aligned of whichever protein is less covered."""
        spans = (
            100 * (hits[f"{side}_end"] - hits[f"{side}_start"] + 1) / lengths(hits[side])
            for side in ("query", "target")
        )
        return np.minimum(*spans)

    def passing(self, hits: Hits) -> Hits:
        """Of hits between proteins, those with enough identity and coverage."""
        is_covered = self._coverage(hits, self.reader.lengths.take) >= self.thresholds.coverage
        return take(hits, is_covered & (hits["identity"] >= np.float32(self.thresholds.identity)))

    def gene_hits(self, queries: np.ndarray, targets: np.ndarray) -> Hits:
        """The passing hits between these genes, with a `coverage` column."""
        reader = self.reader
        hits = reader.between_genes(queries, targets, self.thresholds.evalue, self.passing)
        coverage = self._coverage(hits, lambda genes: reader.lengths[reader.protein_of_gene[genes]])
        return hits | {"coverage": coverage}
