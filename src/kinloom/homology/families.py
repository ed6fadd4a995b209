"""Gene families by single linkage: the connected components of the stored hits."""

from collections.abc import Iterator

import numpy as np

from kinloom.graph.names import inverse
from kinloom.graph.spread_components import spread_components
from kinloom.homology.network import Network
from kinloom.parallel.exchange import Numbering, share_with_all
from kinloom.parallel.world import World

COLUMNS = ("component", "size", "genome", "gene", "product")


def family_numbers(world: World, network: Network) -> np.ndarray:
    """For each gene its family, counted from 1 by falling size. Identical proteins never part."""
    proteins, everything = network.manifest.protein_count, np.arange(len(network.sequence))
    with world.failing_together():
        found = network.protein_hits(network.manifest.hits[world.rank :: world.size], everything)
        links = [np.stack([hits["query"], hits["target"]]) for hits in found]
    ends = np.concatenate([np.empty((2, 0), np.int32), *links], axis=1)
    numbering = Numbering(world, len(range(world.rank, proteins, world.size)))
    roots = share_with_all(world, spread_components(numbering, np.arange(proteins), ends))
    _, first, family, sizes = np.unique(
        roots[network.sequence], return_index=True, return_inverse=True, return_counts=True
    )
    return inverse(np.lexsort((first, -sizes)))[family] + 1


def family_rows(network: Network, families: np.ndarray) -> Iterator[tuple[str, ...]]:
    genes, sizes = np.argsort(families, kind="stable"), np.bincount(families)
    for family, description in zip(families[genes].tolist(), network.describe(genes), strict=True):
        yield (str(family), str(sizes[family]), *description)
