"""Loads a subset's genes, hits and stored groups. `update` loads and saves its label history."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from kinloom.errors import StoreError
from kinloom.genes.table import Genes
from kinloom.homology.hits import ALL, HitReader
from kinloom.orthology.methods.links import LINK_HIT_COLUMNS, Links, merge_links, packed_links
from kinloom.orthology.proteomes import Proteomes, in_canonical_order
from kinloom.orthology.settings import ORTHOLOGY_VERSION, Request
from kinloom.search.hits import Hits, concatenate, renumber
from kinloom.store.catalogue import Catalogue
from kinloom.store.genomes import load_genes
from kinloom.store.labels import Update, newest_update
from kinloom.store.layout import Store, content_key
from kinloom.store.manifest import Manifest


class SubsetInputs:
    """Genomes are sorted by their content digests. Rejected ones have no genes and are left out."""

    def __init__(self, store: Store, request: Request) -> None:
        self.store, self.request = store, request
        self.label_folder = store.labels(request.subset)
        self.manifest = manifest = Manifest.load(store.homology(request.search))
        if unknown := [key for key in request.genomes.values() if key not in manifest.genomes]:
            Catalogue(manifest).searched_genomes(unknown)  # raises an error that says what is wrong
        usable = {name: key for name, key in request.genomes.items() if manifest.genomes[key].rows}
        self.names = sorted(
            usable, key=lambda name: (manifest.contents[usable[name]], usable[name], name)
        )
        self.keys = [usable[name] for name in self.names]
        self.contents = [manifest.contents[key] for key in self.keys]
        # The user's choices, without versions. Labels prefer earlier updates with the same key.
        self.settings_key = content_key(
            request.settings.method, request.settings.min_identity, manifest.homology.name
        )
        search = manifest.homology.name, manifest.tool_version
        self._key_parts = search, asdict(request.settings), self.keys, self.contents
        self.key = content_key(ORTHOLOGY_VERSION, *self._key_parts)

    def stored_update(self) -> Update:
        """After an upgrade, the groups are the earlier version's until the workflow has run."""
        update = newest_update(self.label_folder)
        keys = (content_key(version + 1, *self._key_parts) for version in range(ORTHOLOGY_VERSION))
        if not update or update.key not in keys:
            raise StoreError(
                f"the orthogroups of `{self.request.subset}` have not been worked out for the "
                "present genomes and settings. Run the workflow first."
            )
        return update

    def read_for_clustering(self, threads: int) -> tuple[Proteomes, Links]:
        """Proteins are renumbered by digest, since the store's numbers depend on its history."""
        reader = HitReader(self.manifest, self.keys)
        used = np.flatnonzero(np.bincount(reader.protein_of_gene))
        digests = np.frombuffer(b"".join(Catalogue(self.manifest).digests()), ">u8").reshape(-1, 2)
        used = used[np.lexsort(digests[used].T[::-1])]
        digests, lengths = digests[used, 0].astype(np.uint64), reader.lengths[used]
        protein_of_stored = np.full(self.manifest.protein_count, -1, np.int32)
        protein_of_stored[used] = np.arange(len(used))
        gene_readers = [partial(self.read_genes, key) for key in self.keys]
        proteomes = in_canonical_order(
            gene_readers, reader.starts, protein_of_stored[reader.protein_of_gene], digests, lengths
        )
        summarise = partial(packed_links, protein_of_stored, lengths)
        max_evalue = self.request.search.evalue
        parts = reader.between_proteins(ALL, max_evalue, summarise, LINK_HIT_COLUMNS, threads)
        return proteomes, merge_links(parts)

    def read_genes(self, key: str, columns: Sequence[str]) -> Genes:
        return load_genes(self.store.genes(key), list(columns))

    def read_protein_lengths(self, keys: Iterable[str]) -> np.ndarray:
        """For each gene of these genomes."""
        catalogue = Catalogue(self.manifest)
        return np.concatenate([catalogue.genome(key)["length"].to_numpy() for key in keys])

    def read_hits(
        self, keys: Sequence[str], genomes: np.ndarray, rows: np.ndarray
    ) -> tuple[Hits, np.ndarray]:
        """The hits among some genes' distinct proteins, and each gene's protein.

        A gene is given by its genome's index in `keys` and its row in that genome. A protein's
        number is the index of the first given gene that has it.
        """
        needed, genome_of_gene = np.unique(genomes, return_inverse=True)
        reader = HitReader(self.manifest, [keys[genome] for genome in needed])
        genes = reader.starts[genome_of_gene] + rows
        stored = reader.protein_of_gene[genes]
        distinct, firsts = np.unique(stored, return_index=True)
        protein_of_stored = np.full(len(reader.lengths), -1)
        protein_of_stored[distinct] = firsts
        hits = concatenate(
            reader.between_proteins(genes, self.request.search.evalue, lambda hits: hits)
        )
        return renumber(hits, protein_of_stored, protein_of_stored), protein_of_stored[stored]
