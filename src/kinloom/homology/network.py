"""The genes of some genomes, and the stored hits that link them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.homology.catalogue import Catalogue
from kinloom.homology.genomes import load_genes
from kinloom.homology.layout import Layout
from kinloom.homology.manifest import Manifest
from kinloom.homology.pairs import evalue_scale
from kinloom.homology.segments import Segment, Segments
from kinloom.search.engine import Hits
from kinloom.search.hits import Copies, concatenate, take


@dataclass(frozen=True)
class Thresholds:
    evalue: float
    identity: float = 0  # percent
    coverage: float = 0  # percent of each of the two proteins


class Network:
    """Genes are numbered through the genomes in order of name, so history plays no part."""

    def __init__(
        self, layout: Layout, manifest: Manifest, keys: Mapping[str, str], thresholds: Thresholds
    ) -> None:
        self._layout, self.manifest, self._thresholds = layout, manifest, thresholds
        self._names, self._keys = sorted(keys), keys
        tables = Catalogue(manifest).searched_genomes([keys[name] for name in self._names])
        sizes = list(map(len, tables))
        genes = pa.concat_tables(tables)
        self._ids, self._starts = genes["gene_id"], np.cumsum([0, *sizes])
        self._genome = np.repeat(np.arange(len(tables)), sizes)
        self.sequence = genes["sequence"].to_numpy()
        self._scale = np.repeat(list(map(evalue_scale, tables)), sizes)
        self._length = np.zeros(manifest.protein_count, np.int32)
        self._length[self.sequence] = genes["length"].to_numpy()
        # A hit links two proteins if it passes for the smallest genome that has its target.
        self._least_scale = np.full(manifest.protein_count, np.inf)
        np.minimum.at(self._least_scale, self.sequence, self._scale)

    def find(self, gene_id: str, genome: str | None) -> int:
        matches = np.flatnonzero(pc.equal(self._ids, gene_id).to_numpy())
        by_genome = {self._names[self._genome[gene]]: int(gene) for gene in matches}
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
        genomes = self._genome[genes]
        products = {
            genome: load_genes(self._layout.genes(self._keys[self._names[genome]]), ["product"])
            .table["product"]
            .to_pylist()
            for genome in np.unique(genomes).tolist()
        }
        places = (genes - self._starts[genomes]).tolist()
        rows = zip(genomes.tolist(), self._ids.take(genes).to_pylist(), places, strict=True)
        return [(self._names[g], gene_id, products[g][place] or "") for g, gene_id, place in rows]

    def _coverage(self, hits: Hits) -> np.ndarray:
        """Of hits between proteins: the percentage aligned of the one less covered."""
        spans = (
            100 * (hits[f"{side}_end"] - hits[f"{side}_start"] + 1) / self._length[hits[side]]
            for side in ("query", "target")
        )
        return np.minimum(*spans)

    def protein_hits(self, segments: list[Segment], queries: np.ndarray) -> Iterator[Hits]:
        """Per segment, the passing hits of these genes' proteins, with a `coverage` column."""
        flags = np.bincount(self.sequence[queries], minlength=len(self._length)) > 0
        files, limits = Segments(self.manifest.homology), self._thresholds
        for segment in segments:
            hits = files.read_hits(segment, flags, self._length > 0)
            hits["coverage"] = self._coverage(hits)
            passing = hits["evalue"] * self._least_scale[hits["target"]] <= limits.evalue
            passing &= hits["identity"] >= np.float32(limits.identity)
            yield take(hits, passing & (hits["coverage"] >= limits.coverage))

    def gene_hits(self, queries: np.ndarray, targets: np.ndarray) -> Hits:
        """The passing hits between these genes, with E-values for the target's genome."""
        nothing = concatenate([]) | {"coverage": np.empty(0)}
        parts = [nothing, *self.protein_hits(self.manifest.hits, queries)]
        hits = {name: np.concatenate([part[name] for part in parts]) for name in nothing}
        hits = take(hits, np.isin(hits["target"], self.sequence[targets]))
        for column, genes in (("query", queries), ("target", targets)):
            hits = Copies(self.sequence[genes]).expand(hits, column)
            hits[column] = genes[hits[column]]
        hits["evalue"] *= self._scale[hits["target"]]
        return take(hits, hits["evalue"] <= self._thresholds.evalue)
