"""The genes and distinct proteins of a subset, numbered so that names and history play no part."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinloom.homology.hits import HitReader
from kinloom.kernels.radix import offsets_of, ragged_indices
from kinloom.orthology.arrangement import arrange
from kinloom.search.hits import pack
from kinloom.store.catalogue import Catalogue
from kinloom.store.layout import Store
from kinloom.store.manifest import Manifest


@dataclass(frozen=True)
class Carriers:
    """For each of some items, the genomes that have it, ascending."""

    offsets: np.ndarray
    genomes: np.ndarray
    genome_count: int

    @classmethod
    def of(cls, items: np.ndarray, genomes: np.ndarray, genome_count: int) -> "Carriers":
        pairs = distinct(pack(items, genomes))
        return cls(offsets_of(np.bincount(pairs >> 32)), pairs.astype(np.int32), genome_count)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def merged(self, groups: np.ndarray) -> "Carriers":
        return Carriers.of(np.repeat(groups, self.counts), self.genomes, self.genome_count)

    def per_genome(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """How many of the chosen items each genome has, or the sum of their entries' weights."""
        entries = np.repeat(chosen, self.counts)
        weights = None if weights is None else weights[entries]
        return np.bincount(self.genomes[entries], weights, self.genome_count).astype(np.int64)

    def table(self, items: np.ndarray) -> np.ndarray:
        """Presence, with a row for each of these items and a column for each genome."""
        present = np.zeros((len(items), self.genome_count), bool)
        rows = np.repeat(np.arange(len(items)), self.counts[items])
        present[rows, self.genomes[ragged_indices(self.offsets, items)]] = True
        return present


def distinct(values: np.ndarray) -> np.ndarray:
    """As np.unique, whose hash table is several times slower than a sort on millions."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same partition, numbered from 0 without gaps and in the same order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels].astype(np.int32)


def copy_numbers(keys: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """Each item's place among those with its key: by the `ties`, and then in their order."""
    order = np.lexsort((*ties[::-1], keys))
    copy = np.empty_like(order)
    copy[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return copy


def in_content_order(manifest: Manifest, keys: Mapping[str, str]) -> list[str]:
    return sorted(keys, key=lambda name: (manifest.contents[keys[name]], keys[name], name))


class Members:
    """Genomes and genes are in their `arrangement`, and proteins in the order of their digests."""

    def __init__(self, store: Store, manifest: Manifest, keys: list[str]) -> None:
        self.reader = reader = HitReader(manifest, keys)
        stored, sizes = reader.protein_of_gene, np.diff(reader.starts)
        used = np.flatnonzero(np.bincount(stored))
        digests = np.frombuffer(b"".join(Catalogue(manifest).digests()), ">u8").reshape(-1, 2)[used]
        order = np.lexsort(digests.T[::-1])

        self.digests = digests[order, 0].astype(np.uint64)
        self.protein_of_stored = np.full(manifest.protein_count, -1, np.int32)
        self.protein_of_stored[used[order]] = np.arange(len(used))
        proteins = self.protein_of_stored[stored]
        self.lengths = reader.lengths[used[order]]

        paths = list(map(store.genes, keys))
        self.arrangement = arrange(paths, offsets_of(sizes), self.digests[proteins])
        sizes = sizes[self.arrangement.genomes]
        self.genome_count = len(keys)
        self.starts = offsets_of(sizes)
        self.genome_of_gene = np.repeat(np.arange(len(keys), dtype=np.int32), sizes)
        self.protein_of_gene = proteins[self.arrangement.rows]
        self.carriers = Carriers.of(self.protein_of_gene, self.genome_of_gene, len(keys))
