"""The graph of genes and hits, and the neighbourhood of a gene in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.files import atomic
from kinloom.homology.hits import HitReader
from kinloom.search.hits import Hits, pack, take
from kinloom.search.tabular import format_bitscore, format_evalue
from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store
from kinloom.store.manifest import Manifest

GENE_COLUMNS = ("genome", "gene", "product", "hops")
SCORE_COLUMNS = ("identity", "coverage", "evalue", "bitscore")
COLUMNS = (*GENE_COLUMNS, "from_genome", "from_gene", *SCORE_COLUMNS)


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


def _best(hits: Hits, groups: np.ndarray) -> Hits:
    """The strongest hit of each group, strongest first."""
    ties = hits["target_start"], hits["query_start"], hits["query"], hits["target"]
    order = np.lexsort((*ties, hits["evalue"], -hits["bitscore"]))
    return take(hits, order[np.sort(np.unique(groups[order], return_index=True)[1])])


def _scores(hits: Hits) -> Iterator[tuple[str, ...]]:
    spellings = "{:.1f}".format, "{:.1f}".format, format_evalue, format_bitscore
    columns = zip(spellings, SCORE_COLUMNS, strict=True)
    return zip(*(map(spell, hits[name].tolist()) for spell, name in columns), strict=True)


@dataclass(frozen=True)
class Neighbourhood:
    """The genes within some hops of one. Its hits are read from the store a hop at a time."""

    network: Network
    start: int
    levels: list[Hits]  # for each hop, the hit that led to each new gene

    @classmethod
    def around(cls, network: Network, start: int, hops: int) -> "Neighbourhood":
        unseen = np.ones(len(network.reader.protein_of_gene), bool)
        frontier = np.array([start])
        levels: list[Hits] = []
        while len(frontier) and len(levels) < hops:
            unseen[frontier] = False
            # Genes with the same protein have the same hits, so the first speaks for all.
            frontier = np.sort(frontier)
            speakers = frontier[
                np.unique(network.reader.protein_of_gene[frontier], return_index=True)[1]
            ]
            hits = network.gene_hits(speakers, np.flatnonzero(unseen))
            levels.append(_best(hits, hits["target"]))
            frontier = levels[-1]["target"]
        return cls(network, start, levels)

    def _genes(self) -> dict[int, tuple[str, ...]]:
        by_hop = [[self.start], *(level["target"].tolist() for level in self.levels)]
        hops = {gene: str(hop) for hop, genes in enumerate(by_hop) for gene in genes}
        described = zip(hops, self.network.describe(np.array(list(hops))), strict=True)
        return {gene: (*description, hops[gene]) for gene, description in described}

    def rows(self) -> Iterator[tuple[str, ...]]:
        genes = self._genes()
        yield (*genes[self.start], *[""] * (len(COLUMNS) - len(GENE_COLUMNS)))
        for level in self.levels:
            for gene, origin, scores in zip(
                level["target"], level["query"], _scores(level), strict=True
            ):
                yield (*genes[gene], *genes[origin][:2], *scores)

    def write_graphml(self, path: Path) -> None:
        """These genes, with the best passing hit between each two, as Cytoscape imports them."""
        genes = self._genes()
        root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
        kinds = {"hops": "int", **dict.fromkeys(SCORE_COLUMNS, "double")}
        for name in ("name", *GENE_COLUMNS, *SCORE_COLUMNS):
            owner = "edge" if name in SCORE_COLUMNS else "node"
            about = {"for": owner, "attr.name": name, "attr.type": kinds.get(name, "string")}
            SubElement(root, "key", about, id=name)
        graph = SubElement(root, "graph", edgedefault="undirected")

        def fill(element: Element, names: tuple[str, ...], values: tuple[str, ...]) -> None:
            for name, value in zip(names, values, strict=True):
                SubElement(element, "data", key=name).text = "".join(filter(str.isprintable, value))

        for gene, values in genes.items():
            label = f"{values[0]}:{values[1]}"
            fill(
                SubElement(graph, "node", id=f"n{gene}"), ("name", *GENE_COLUMNS), (label, *values)
            )
        members = np.array(sorted(genes))
        hits = self.network.gene_hits(members, members)
        hits = take(hits, hits["query"] != hits["target"])
        hits = _best(hits, pack(*np.sort([hits["query"], hits["target"]], axis=0)))
        for one, other, scores in zip(hits["query"], hits["target"], _scores(hits), strict=True):
            fill(
                SubElement(graph, "edge", source=f"n{one}", target=f"n{other}"),
                SCORE_COLUMNS,
                scores,
            )
        with atomic(path) as draft:
            ElementTree(root).write(draft, "utf-8", xml_declaration=True)
