"""Writes one genome's folder of results/genomes from the store."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kinloom.assembly import ASSEMBLY_FILES
from kinloom.files import atomic
from kinloom.genes.table import write_gff3, write_proteins
from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.results import (
    GENE_FILES,
    GENOME_RESULTS,
    USERS_FILES,
    users_files,
)
from kinloom.store.assemblies import checked_assembly
from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store
from kinloom.store.rejections import with_own_paths


def replaceable_files(name: str, inputs: Sequence[str]) -> list[str]:
    """Those of a genome's files that are not the user's. This also records which ones are.

    Where contigs have become an input, the rest of their assembly stays with them.
    """
    folder = GENOME_RESULTS / name
    if kept := {*users_files(folder), *inputs}:
        with atomic(folder / USERS_FILES) as draft:
            draft.write_text("".join(f"{file}\n" for file in sorted(kept)))
    else:
        (folder / USERS_FILES).unlink(missing_ok=True)
    assembly = () if kept & set(ASSEMBLY_FILES) else ASSEMBLY_FILES
    return [file for file in (*assembly, *GENE_FILES) if file not in kept]


def public_summary(key: str, summary: dict[str, Any]) -> dict[str, Any]:
    return {"key": key} | {name: value for name, value in summary.items() if name != "suspicions"}


def publish_genome(
    fence: Fence,
    name: str,
    key: str,
    assembly_key: str | None,
    files: Sequence[str],
    paths: Sequence[Path] = (),
) -> None:
    """Replace these `files`. A rejected genome gets empty ones, and the cause in genome.json."""
    genes = load_genes(Store().genes(key))
    summary = with_own_paths(genes.summary, paths) if paths else genes.summary
    with fence.replacing(GENOME_RESULTS / name, files) as folder:
        write_proteins(genes, folder / "proteins.faa")
        write_gff3(genes, folder / "genes.gff3")
        if assembly_key:
            assembly = checked_assembly(Store(), assembly_key)
            for file in set(files) & set(ASSEMBLY_FILES):
                with atomic(folder / file) as draft:
                    if (assembly / file).exists():
                        shutil.copyfile(assembly / file, draft)
                    draft.touch()
        with atomic(folder / "genome.json") as draft:
            draft.write_text(json.dumps(public_summary(key, summary), indent=1) + "\n")


def run(resources: Resources, listing: str) -> None:
    name, key, assembly_key, inputs = json.loads(listing)
    publish_genome(Fence(), name, key, assembly_key, replaceable_files(name, inputs))
