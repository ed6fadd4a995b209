"""One genome's genes, read or called, into the store."""

import logging
import sys

from kinloom.errors import DataError
from kinloom.files import remove
from kinloom.genes.ingest import ingest
from kinloom.genes.table import GENE_SCHEMA, Genes, Suspicion
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.work import assembly_work
from kinloom.project.genome import KeyedGenome
from kinloom.store.assemblies import checked_assembly, read_assembly, read_rejection
from kinloom.store.genomes import save_genes
from kinloom.store.layout import Store
from kinloom.store.rejections import rejection

log = logging.getLogger(__name__)


def read_genes(keyed: KeyedGenome, store: Store, threads: int = 1) -> Genes:
    files, mixed = keyed.genome.files, None
    if keyed.assembly_key:
        assembly = checked_assembly(store, keyed.assembly_key)
        if stored := read_rejection(assembly):
            return Genes(GENE_SCHEMA.empty_table(), stored)
        contigs, mixed = read_assembly(assembly)
        files = {"assembly": contigs}
    try:
        genes = ingest(**files, settings=keyed.genome.gene_settings, threads=threads)
    except DataError as error:
        return Genes(GENE_SCHEMA.empty_table(), rejection(str(error), keyed.paths))
    if mixed:
        genes.summary["mixed"] = True
        genes.summary["warnings"].insert(0, str(suspicion := Suspicion("mixed", mixed)))
        genes.summary["suspicions"].insert(0, list(suspicion))
    return genes


def store_genes(keyed: KeyedGenome, threads: int) -> None:
    store, name = Store(), keyed.genome.name
    genes = read_genes(keyed, store, threads)
    if keyed.genome.files:
        keyed.confirm_unchanged()
    if keyed.assembly_key:
        # The last stage leaves its work folder, as a second job of that stage may still read it.
        remove([assembly_work(keyed.assembly_key)])
    save_genes(store, keyed.key, genes)
    if cause := genes.summary.get("rejected"):
        log.warning("%s is rejected: %s", name, cause)
        return
    log.info("%s: %d genes, %d skipped", name, len(genes.table), genes.summary["genes_skipped"])
    for warning in genes.summary["warnings"]:
        log.warning("%s: %s", name, warning)


def run(resources: Resources) -> None:
    for genome in sys.stdin:
        store_genes(KeyedGenome.from_json(genome), resources.threads or 1)
