"""Reading the whole store: every checksum, and whether the ledger and receipts tell the truth."""

from pathlib import Path

from kinloom.errors import DamageError, StoreError
from kinloom.homology.catalogue import Catalogue
from kinloom.homology.genomes import load_genes
from kinloom.homology.layout import Layout, Receipts
from kinloom.homology.ledger import Ledger
from kinloom.homology.manifest import Manifest
from kinloom.homology.mending import missing_files
from kinloom.homology.segments import Segments
from kinloom.orthology.spare import UPDATE_NAME, copies_of_newest, update_fault
from kinloom.upkeep.inspection import REMEDIES, Inspection


def _gene_contents(inspection: Inspection, layout: Layout) -> dict[str, str]:
    """Reads every page too, which is the only check of a table that has no seal."""
    inspection.gene_tables(layout.gene_tables())
    contents = {}
    for path in layout.gene_tables():
        try:
            contents[path.stem] = load_genes(path).summary["content"]
        except DamageError:
            inspection.condemn(path, "it cannot be read", REMEDIES["genes"])
    return contents


def _check_ledger(inspection: Inspection, homology: Path, contents: dict[str, str]) -> None:
    promised, manifest = Receipts(homology).read(), Manifest.load(homology)
    if missing_files(manifest):  # its receipts are void, and its ledger is about to be cut
        return
    ledger, catalogue = manifest.ledger, Catalogue(manifest)
    for targets, queries in ledger.queries_by_targets.items():
        if (targets | queries) >> manifest.protein_count:
            raise StoreError(
                f"{homology / 'manifests'} is damaged: its ledger names proteins that do not "
                f"exist. Restore it from a backup, or delete {homology} to search again."
            )
    for segment in manifest.hits:
        unrecorded = Ledger.from_json(segment.covers)
        unrecorded.subtract(ledger)
        if unrecorded.queries_by_targets:  # they would be searched, and then be there twice
            Receipts(homology).void()
            path = Segments(homology).folder / segment.file
            inspection.condemn(path, "it holds pairs that the ledger lacks", REMEDIES["hits"])
    for path, keys in promised.items():
        if any(contents.get(key, held) != held for key in keys if (held := manifest.contents[key])):
            inspection.refute(path, "a gene table is not the one that was searched")
        elif catalogue.unsearched(catalogue.carried_by(map(catalogue.genome, keys))):
            inspection.refute(path, "it promises pairs that the ledger lacks")


def _check_labels(inspection: Inspection, histories: list[Path]) -> None:
    inspection.labels(histories)
    for history in histories:
        for folder in sorted(set(history.glob(UPDATE_NAME)) - set(copies_of_newest(history))):
            if fault := update_fault(folder, inspection.digests_in([folder])):
                inspection.condemn(folder, fault, "A later update has taken its place.")


def verify(layout: Layout) -> tuple[Inspection, list[StoreError]]:
    """What was found and marked, and the damage that no run can mend."""
    inspection, unmendable = Inspection(repairs=True), []
    inspection.assemblies(layout.assemblies())
    contents = _gene_contents(inspection, layout)
    for homology in layout.homologies():
        try:
            inspection.homology(homology)
            _check_ledger(inspection, homology, contents)
        except StoreError as error:
            unmendable.append(error)
    _check_labels(inspection, layout.label_histories())
    return inspection, unmendable
