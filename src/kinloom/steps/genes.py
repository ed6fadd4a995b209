"""One genome's genes, read or called, into the store."""

import json
import logging

from kinloom.collection.genome import Keyed
from kinloom.errors import DataError
from kinloom.files import remove
from kinloom.genes.ingest import ingest
from kinloom.genes.table import Genes
from kinloom.homology.genomes import rejected, save_genes
from kinloom.homology.layout import Layout, assembly_work
from kinloom.homology.rejections import REJECTED_FILE, rejection
from kinloom.homology.seals import confirm_folder
from kinloom.steps.inputs import confirm_unchanged

log = logging.getLogger(__name__)


def read_genes(keyed: Keyed, layout: Layout, threads: int = 1) -> Genes:
    files, mixed = keyed.genome.files, None
    if keyed.assembly_key:
        assembly = layout.assembly(keyed.assembly_key)
        confirm_folder(assembly)
        if (assembly / REJECTED_FILE).exists():
            return rejected(json.loads((assembly / REJECTED_FILE).read_bytes()))
        files = {"assembly": assembly / "contigs.fa"}
        mixed = json.loads((assembly / "stats.json").read_bytes()).get("mixed_culture")
    try:
        genes = ingest(**files, settings=keyed.genome.gene_settings, threads=threads)
    except DataError as error:
        return rejected(rejection(str(error), keyed.paths))
    if mixed:
        genes.summary["mixed"] = True
        genes.summary["warnings"].insert(0, f"Likely mixed: {mixed}")
    return genes


def store_genes(keyed: Keyed, threads: int) -> None:
    layout, name = Layout(), keyed.genome.name
    genes = read_genes(keyed, layout, threads)
    if keyed.genome.files:
        confirm_unchanged(keyed)
    if keyed.assembly_key:
        # Not by the last stage: if that is run twice, the second still needs these.
        remove([assembly_work(keyed.assembly_key)])
    layout.create()
    layout.void_receipts(keyed.key)
    save_genes(genes, layout.genes(keyed.key))
    if cause := genes.summary.get("rejected"):
        log.warning("%s is rejected: %s", name, cause)
        return
    log.info("%s: %d genes, %d skipped", name, len(genes.table), genes.summary["genes_skipped"])
    for warning in genes.summary["warnings"]:
        log.warning("%s: %s", name, warning)
