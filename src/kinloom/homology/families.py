"""Gene families by single linkage: the connected components of the hits."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from kinloom.graph.components import components
from kinloom.homology.hits import ALL
from kinloom.homology.network import Network
from kinloom.search.hits import Hits

if TYPE_CHECKING:
    from kinloom.parallel.world import World

COLUMNS = ("component", "size", "genome", "gene", "product")

Links = tuple[np.ndarray, np.ndarray]


def single_linkage(protein_count: int, links: Iterable[Links]) -> np.ndarray:
    """For each protein, the lowest protein that a chain of these links leads to."""
    ones, others = zip((np.empty(0, np.int64),) * 2, *links, strict=True)
    return components(protein_count, np.concatenate(ones), np.concatenate(others))


def family_numbers(world: "World", network: Network) -> np.ndarray:
    """For each gene its family, counted from 1 by falling size. Identical proteins never part."""
    reader, count = network.reader, len(network.reader.lengths)

    def links_of(hits: Hits) -> Links:
        hits = network.passing(hits)
        return hits["query"], hits["target"]

    with world.failing_together():
        share = slice(world.rank, None, world.size)
        links = reader.between_proteins(ALL, network.thresholds.evalue, links_of, share=share)
    # Each rank's families, as a link from every protein to its lowest relative, are joined in turn.
    partial = world.comm.allgather(single_linkage(count, links))
    roots = single_linkage(count, ((np.arange(count), lowest) for lowest in partial))
    _, first, family, sizes = np.unique(
        roots[reader.protein_of_gene], return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[family] + 1


def family_rows(network: Network, families: np.ndarray) -> Iterator[tuple[str, ...]]:
    genes, sizes = np.argsort(families, kind="stable"), np.bincount(families)
    for family, description in zip(families[genes].tolist(), network.describe(genes), strict=True):
        yield (str(family), str(sizes[family]), *description)
