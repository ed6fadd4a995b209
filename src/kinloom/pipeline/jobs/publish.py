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
    genome_summary,
    read_summary,
)
from kinloom.project.genome import Keyed
from kinloom.store.assemblies import checked_assembly
from kinloom.store.genomes import load_genes, load_summary
from kinloom.store.layout import Store
from kinloom.store.rejections import with_own_paths


def users_own_files(name: str, configured: Sequence[str]) -> list[str]:
    """A file that has once been an input stays the user's, also when the config drops it."""
    folder = GENOME_RESULTS / name
    earlier = read_summary(folder / "genome.json").get("inputs", [])
    return sorted(file for file in {*configured, *earlier} if (folder / file).exists())


def our_files(users_files: Sequence[str]) -> list[str]:
    """Where contigs have become an input, the rest of their assembly stays with them."""
    assembly = () if set(users_files) & set(ASSEMBLY_FILES) else ASSEMBLY_FILES
    return [file for file in (*assembly, *GENE_FILES) if file not in users_files]


def _described(key: str, summary: dict[str, Any], users_files: list[str]) -> dict[str, Any]:
    shown = {name: value for name, value in summary.items() if name != "suspicions"}
    return {"key": key, **shown, **({"inputs": users_files} if users_files else {})}


def publish_genome(
    fence: Fence,
    name: str,
    key: str,
    assembly_key: str | None,
    inputs: Sequence[str],
    paths: Sequence[Path] = (),
) -> None:
    """A rejected genome gets empty files, and the cause in genome.json."""
    store, users_files = Store(), [] if assembly_key else users_own_files(name, inputs)
    genes = load_genes(store.genes(key))
    summary = with_own_paths(genes.summary, paths) if paths else genes.summary
    with fence.replacing(GENOME_RESULTS / name, our_files(users_files)) as folder:
        write_proteins(genes, folder / "proteins.faa")
        write_gff3(genes, folder / "genes.gff3")
        if assembly_key:
            assembly = checked_assembly(store, assembly_key)
            for file in ASSEMBLY_FILES:
                with atomic(folder / file) as draft:
                    if "rejected" in summary and not (assembly / file).exists():
                        draft.touch()
                    else:
                        shutil.copyfile(assembly / file, draft)
        with atomic(folder / "genome.json") as draft:
            draft.write_text(json.dumps(_described(key, summary, users_files), indent=1) + "\n")


def published_summary(fence: Fence, keyed: Keyed, inputs: Sequence[str]) -> dict[str, Any]:
    name, key = keyed.genome.name, keyed.key
    summary = with_own_paths(load_summary(Store().genes(key)), keyed.paths)
    users_files = [] if keyed.assembly_key else users_own_files(name, inputs)
    if genome_summary(name) != _described(key, summary, users_files):
        publish_genome(fence, name, key, keyed.assembly_key, inputs, keyed.paths)
    return summary


def run(resources: Resources, listing: str) -> None:
    publish_genome(Fence(), *json.loads(listing))
