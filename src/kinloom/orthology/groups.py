"""A subset's labelled groups under the user's genome names, as exports and queries read them."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.errors import DataError, UsageError, suggest
from kinloom.kernels.radix import offsets_of, ragged_indices
from kinloom.orthology.arrays import distinct, renumbered
from kinloom.orthology.inputs import SubsetInputs
from kinloom.orthology.labels import label_text
from kinloom.orthology.naming import Vote, vote_on_names
from kinloom.orthology.presence import Presence
from kinloom.orthology.settings import CLASSES, Request
from kinloom.search.hits import pack
from kinloom.store.labels import Update
from kinloom.store.layout import Store

STORED_COLUMNS = "gene_id", "name", "product", "contig", "start", "end", "strand"


class Orthogroups:
    """Genomes are in the order of their names, and groups in that of their labels.

    A gene that is unassigned has a group, and a label, of its own.
    """

    def __init__(self, inputs: SubsetInputs, update: Update) -> None:
        self.inputs, self.update = inputs, update
        order = np.array(sorted(range(len(inputs.names)), key=inputs.names.__getitem__))
        self.names = [inputs.names[at] for at in order]
        self.keys = [inputs.keys[at] for at in order]
        self.identity = update.identity[np.ix_(order, order)]
        partition = update.partition
        self.starts = offsets_of(np.diff(partition.starts)[order])
        self.genome_of_gene = np.repeat(np.arange(len(order), dtype=np.int32), np.diff(self.starts))
        self._order = order
        labels = partition.groups[ragged_indices(partition.starts, order)]
        self.labels = list(map(label_text, distinct(labels).tolist()))
        self.group_of_gene = renumbered(labels)
        self.sizes = np.bincount(self.group_of_gene)
        self.is_assigned = self.sizes > 1

    @classmethod
    def open(cls, store: Store, request: Request) -> "Orthogroups":
        inputs = SubsetInputs(store, request)
        if not inputs.names:
            raise DataError(
                f"every genome of `{request.subset}` is rejected. See results/genomes.tsv."
            )
        return cls(inputs, inputs.stored_update())

    def genome(self, name: str) -> int:
        request = self.inputs.request
        if name not in request.genomes:
            hint = suggest(name, self.names)
            raise UsageError(f"`{request.subset}` has no genome `{name}`.{hint}")
        if name not in self.names:
            raise DataError(f"{name} is rejected, so it has no genes. See results/genomes.tsv.")
        return self.names.index(name)

    def by_sequence(self, genes: np.ndarray) -> np.ndarray:
        """These genes sorted by protein digest, so that the files' order does not matter."""
        partition, genomes = self.update.partition, self.genome_of_gene[genes]
        rows = genes - self.starts[genomes] + partition.starts[self._order[genomes]]
        return genes[np.argsort(partition.proteins[rows], kind="stable")]

    def read(self, *columns: str) -> pa.Table:
        """These columns of every gene."""
        return pa.concat_tables(self.inputs.read_genes(key, columns).table for key in self.keys)

    def read_some(self, genes: np.ndarray, *columns: str) -> pa.Table:
        """These columns of the given genes, in their order, reading only their genomes."""
        order = np.argsort(genes)
        bounds = np.searchsorted(genes[order], self.starts)
        tables = []
        for genome in np.flatnonzero(np.diff(bounds)).tolist() or [0]:
            rows = genes[order[bounds[genome] : bounds[genome + 1]]] - self.starts[genome]
            tables.append(self.inputs.read_genes(self.keys[genome], columns).table.take(rows))
        return pa.concat_tables(tables).take(np.argsort(order)).select(columns)

    @cached_property
    def genes(self) -> pa.Table:
        return self.read(*STORED_COLUMNS)

    @cached_property
    def _sorted_ids(self) -> pa.Array:
        ids = self.genes["gene_id"].cast(pa.large_string())
        keys = pa.table({"group": self.group_of_gene, "genome": self.genome_of_gene, "id": ids})
        order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
        return ids.take(order).combine_chunks()

    def joined_ids(self, counts: np.ndarray, separator: str) -> np.ndarray:
        """Sorted gene IDs, joined by group (pass `sizes`) or by group and genome (`copies`)."""
        lists = pa.LargeListArray.from_arrays(offsets_of(counts), self._sorted_ids)
        joined = pc.binary_join(lists, pa.scalar(separator, pa.large_string()))
        return joined.to_numpy(zero_copy_only=False)

    @cached_property
    def presence(self) -> Presence:
        return Presence.of(self.group_of_gene, self.genome_of_gene, len(self.names))

    @cached_property
    def copies(self) -> np.ndarray:
        """The copy number of a group in a genome, for each entry of `presence`."""
        return np.unique(pack(self.group_of_gene, self.genome_of_gene), return_counts=True)[1]

    @cached_property
    def is_single_copy(self) -> np.ndarray:
        """Assigned, and with one gene in every genome."""
        is_everywhere = self.presence.counts == len(self.names)
        return self.is_assigned & is_everywhere & (self.sizes == len(self.names))

    @cached_property
    def classes(self) -> np.ndarray:
        percentages = 100 * self.presence.counts
        reached = [percentages >= minimum * len(self.names) for minimum in CLASSES.values()]
        return np.select(reached, list(CLASSES), "")

    @cached_property
    def votes(self) -> dict[str, Vote]:
        """The votes on each group's `name` and `product`."""
        return vote_on_names(self.genes, self.group_of_gene, self.genome_of_gene, self.presence)

    @property
    def gene_names(self) -> list[str]:
        return self.votes["name"].texts

    @property
    def products(self) -> list[str]:
        return self.votes["product"].texts

    def long_table(self) -> pa.Table:
        """A row for each gene."""
        groups = self.group_of_gene

        def repeated(texts: list[str], places: np.ndarray) -> pa.Array:
            return pa.array([text or None for text in texts], pa.string()).take(places)

        return pa.table(
            {
                "orthogroup": repeated(self.labels, groups),
                "assigned": self.is_assigned[groups],
                "class": repeated(self.classes.tolist(), groups),
                "group_product": repeated(self.products, groups),
                "genome": repeated(self.names, self.genome_of_gene),
                **{name: self.genes[name] for name in STORED_COLUMNS},
            }
        )
