"""Writing what the store holds by content into `results/` by name."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinloom.files import atomic
from kinloom.genes.export import write_gff3, write_proteins
from kinloom.homology.genomes import load_genes, load_summary
from kinloom.homology.layout import Layout
from kinloom.homology.seals import confirm_folder
from kinloom.orthology import request
from kinloom.steps.ending import OVERVIEW
from kinloom.steps.targets import ASSEMBLY_FILES, GENE_FILES, GENOME_RESULTS
from kinloom.tables import save_table

COLUMNS = ("name", "status", "input", "genes", "genes_skipped", "residues", "subsets", "notes")


def _folder(name: str) -> Path:
    return GENOME_RESULTS / name


def publish_genome(name: str, key: str, assembly_key: str | None) -> dict[str, Any]:
    """A rejected genome gets empty files, and the cause in genome.json."""
    layout, folder = Layout(), _folder(name)
    genes = load_genes(layout.genes(key))
    if assembly_key:
        confirm_folder(layout.assembly(assembly_key))
    (folder / "genome.json").unlink(missing_ok=True)
    write_proteins(genes, folder / "proteins.faa")
    write_gff3(genes, folder / "genes.gff3")
    for file in ASSEMBLY_FILES:
        if assembly_key is None:
            (folder / file).unlink(missing_ok=True)  # left from when this name stood for reads
            continue
        with atomic(folder / file) as draft:
            stored = layout.assembly(assembly_key) / file
            if "rejected" in genes.summary and not stored.exists():
                draft.touch()
            else:
                shutil.copyfile(stored, draft)
    summary = {"key": key, **genes.summary}
    with atomic(folder / "genome.json") as draft:
        draft.write_text(json.dumps(summary, indent=1) + "\n")
    return summary


def _current_summary(name: str, key: str, assembly_key: str | None) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        summary = json.loads((_folder(name) / "genome.json").read_bytes())
        is_whole = all((_folder(name) / file).exists() for file in GENE_FILES)
        if is_whole and summary == {"key": key, **load_summary(Layout().genes(key))}:
            return summary
    return publish_genome(name, key, assembly_key)


def _overview_rows(genomes: list[list[Any]]) -> Iterator[list[object]]:
    first_with: dict[str, str] = {}
    for name, key, assembly_key, kind, subsets in genomes:
        summary = _current_summary(name, key, assembly_key)
        counts = (summary.get(count, 0) for count in ("genes_out", "genes_skipped", "residues"))
        if "rejected" in summary:
            status, notes = "rejected", [summary["rejected"]]
        else:
            status, notes = "ok", list(summary["warnings"])
            if (twin := first_with.setdefault(summary["content"], name)) != name:
                notes.append(f"Likely duplicated: its genes are those of {twin}. Check the paths.")
        yield [name, status, kind, *counts, ",".join(subsets), " ".join(" ".join(notes).split())]


def _withdraw_others(parent: Path, files: Sequence[str], names: set[str]) -> None:
    """Remove the files of what has left the config, but none that the user added.

    The last of `files` tells a folder of ours.
    """
    for summary in list(parent.glob(f"*/{files[-1]}")):
        if summary.parent.name not in names:
            for path in map(summary.parent.joinpath, files):
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()


def write_overview(genomes: list[list[Any]], marker: Path) -> None:
    """`marker` is named after the content of the table, which tells Snakemake when it is stale."""
    for outdated in marker.parent.glob("*"):
        outdated.unlink()
    names, subsets = {row[0] for row in genomes}, {name for row in genomes for name in row[-1]}
    _withdraw_others(GENOME_RESULTS, (*ASSEMBLY_FILES, *GENE_FILES), names)
    _withdraw_others(request.RESULTS, request.RESULT_FILES, subsets)
    save_table(OVERVIEW, COLUMNS, _overview_rows(genomes))
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
