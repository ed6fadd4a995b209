"""Taking lost segments out of a manifest, so that an ordinary update redoes just their work."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from kinloom.errors import DamageError
from kinloom.store.catalogue import Catalogue
from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store
from kinloom.store.ledger import Ledger
from kinloom.store.manifest import Manifest


def _forget_hits(manifest: Manifest, lost: Collection[str]) -> None:
    for segment in manifest.hits:
        if segment.file in lost:
            manifest.ledger.subtract(Ledger.from_json(segment.covers))
    manifest.hits = [segment for segment in manifest.hits if segment.file not in lost]


def _recover_proteins(catalogue: Catalogue, store: Store, lost: Collection[str]) -> None:
    """Rebuild lost protein segments from the gene tables.

    A protein that no table has any more is dropped, and counts as new when it is next seen.
    """
    manifest = catalogue.manifest
    sizes = [segment.rows for segment in manifest.proteins]
    is_lost = [segment.file in lost for segment in manifest.proteins]
    wanted = np.repeat(np.array(is_lost, bool), sizes)
    if not wanted.any():
        return
    found: dict[int, str] = {}
    numbers = {key: catalogue.genome(key)["sequence"].to_numpy() for key in manifest.genomes}
    for key, carried in numbers.items():
        if len(rows := np.flatnonzero(wanted[carried])):
            with suppress(DamageError):
                genes = load_genes(store.genes(key), ["protein"])
                if genes.summary["content"] == manifest.contents[key]:
                    proteins = genes.table["protein"].take(rows).to_pylist()
                    found.update(zip(carried[rows].tolist(), proteins, strict=True))
                    wanted[carried] = False
    for key, carried in numbers.items():
        if wanted[carried].any():
            catalogue.forget(key)
    for position in np.flatnonzero(is_lost).tolist():
        catalogue.rewrite(position, [found.get(n, "") for n in catalogue.numbers_in(position)])


def repaired(manifest: Manifest, store: Store, damaged: Collection[str] = ()) -> Catalogue:
    """Take the missing and `damaged` segments out of the manifest, without publishing it."""
    lost, catalogue = manifest.missing_files() | set(damaged), Catalogue(manifest)
    _forget_hits(manifest, lost)
    for key in [key for key, segment in manifest.genomes.items() if segment.file in lost]:
        catalogue.forget(key)
    _recover_proteins(catalogue, store, lost)
    return catalogue
