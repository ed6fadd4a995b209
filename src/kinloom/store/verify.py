"""Reading the whole store: every checksum, and whether the ledger and done markers are true."""

from pathlib import Path

from kinloom.errors import StoreError
from kinloom.store.backups import label_versions, manifest_versions, source_versions
from kinloom.store.catalogue import Catalogue
from kinloom.store.genomes import claimed_content
from kinloom.store.inspection import SEGMENT_REMEDIES, Inspection
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers, Ledger
from kinloom.store.manifest import Manifest


def _check_ledger(inspection: Inspection, homology: Path, contents: dict[str, str | None]) -> None:
    done, manifest = DoneMarkers(homology).read(), Manifest.load(homology)
    if manifest.missing_files():  # the next search takes their pairs out of the ledger
        return
    ledger, catalogue = manifest.ledger, Catalogue(manifest)
    for targets, queries in ledger.queries_by_targets.items():
        if (targets | queries) >> manifest.protein_count:
            cause = "is damaged: its ledger names proteins that do not exist"
            raise manifest_versions(homology).lost(f"{homology / 'manifests'} {cause}")
    for segment in manifest.hits:
        unrecorded = Ledger.from_json(segment.covers)
        unrecorded.subtract(ledger)
        if unrecorded.queries_by_targets:  # they would be searched, and then be there twice
            inspection.discard(*done)
            cause = "it holds pairs that the ledger lacks"
            inspection.quarantine(manifest.path_of(segment), cause, SEGMENT_REMEDIES["hits"])
    for path, keys in done.items():
        if any(contents.get(key, held) != held for key in keys if (held := manifest.contents[key])):
            inspection.invalidate(path, "a gene table is not the one that was searched")
        elif catalogue.unsearched(catalogue.carried_by(map(catalogue.genome, keys))):
            inspection.invalidate(path, "it promises pairs that the ledger lacks")


def verify(store: Store) -> tuple[Inspection, list[StoreError]]:
    """The damage that was found and quarantined, and that which no run can repair."""
    inspection, beyond_repair = Inspection(repairs=True), []
    inspection.assemblies(store.assemblies())
    inspection.gene_tables(store.gene_tables())
    contents = {path.stem: claimed_content(path) for path in store.gene_tables()}
    for homology in store.homologies():
        try:
            inspection.homology(homology)
            _check_ledger(inspection, homology, contents)
        except StoreError as error:
            beyond_repair.append(error)
    histories = map(label_versions, store.label_histories())
    inspection.backups([source_versions(store.sources), *histories])
    return inspection, beyond_repair
