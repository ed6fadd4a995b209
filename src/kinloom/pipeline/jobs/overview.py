"""Writes results/genomes.tsv, and brings every folder of results/genomes up to date."""

import json
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from kinloom.files import sha256_of
from kinloom.genes.table import Suspicion
from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.jobs.publish import public_summary, publish_genome, replaceable_files
from kinloom.pipeline.results import (
    GENE_FILES,
    GENOME_RESULTS,
    ORTHOLOGY_FILES,
    OVERVIEW,
    is_as_written,
    obsolete_folders,
    read_summary,
)
from kinloom.pipeline.work import (
    SUBSET_TABLES,
    clear_away,
    genome_notes_file,
    superseding,
    take_request,
)
from kinloom.project.genome import KeyedGenome, sources_of
from kinloom.store.genomes import load_summary, status_of
from kinloom.store.layout import Store
from kinloom.store.rejections import with_own_paths
from kinloom.tables import save_table

COLUMNS = ("name", "status", "input", "genes", "genes_skipped", "residues", "subsets", "notes")


def _earlier_twin(name: str, summary: dict[str, Any], first_with: dict[object, str]) -> str | None:
    """Genomes are compared by their DNA, or by their proteins where either has no DNA."""
    dna = summary.get("sequence_digest")
    proteins = summary.get("protein_digest", summary["content"])
    without_dna = (proteins, "without DNA")
    sought = (dna, without_dna) if dna else (proteins,)
    twin = next(filter(None, map(first_with.get, sought)), None)
    for mark in (dna or without_dna, proteins):
        first_with.setdefault(mark, name)
    return twin


def _typed_warnings(summary: dict[str, Any]) -> list[str | Suspicion]:
    warnings: list[str] = summary["warnings"]
    suspicions = summary.get("suspicions")
    if suspicions is None:  # a table of reader version 1, which an archived genome keeps
        likely = (warning for warning in warnings if warning.startswith("Likely "))
        suspicions = [warning.removeprefix("Likely ").split(": ", 1) for warning in likely]
    typed = {str(suspicion): suspicion for suspicion in map(Suspicion._make, suspicions)}
    return [typed.get(warning, warning) for warning in warnings]


def _on_one_line(note: str | Suspicion) -> str | Suspicion:
    if isinstance(note, Suspicion):
        return Suspicion(note.kind, " ".join(note.text.split()))
    return " ".join(note.split())


def _notes(
    keyed: KeyedGenome, summary: dict[str, Any], first_with: dict[object, str]
) -> list[str | Suspicion]:
    if "rejected" in summary:
        notes = [summary["rejected"]]
    else:
        notes = _typed_warnings(summary)
        if twin := _earlier_twin(keyed.genome.name, summary, first_with):
            text = f"its sequence is that of {twin}. Check the paths."
            notes.append(Suspicion("duplicated", text))
    if keyed.archived:
        gone = ", ".join(map(str, keyed.archived))
        notes.append(f"The stored genome is used, since its input is gone: {gone}.")
    return list(map(_on_one_line, notes))


def _published_summary(fence: Fence, keyed: KeyedGenome, inputs: Sequence[str]) -> dict[str, Any]:
    """The genome's summary, once its folder is up to date."""
    name, key = keyed.genome.name, keyed.key
    summary = with_own_paths(load_summary(Store().genes(key)), keyed.paths)
    files, path = replaceable_files(name, inputs), GENOME_RESULTS / name / "genome.json"
    is_current = read_summary(path) == public_summary(key, summary)
    if not (is_current and is_as_written(path)):
        # Contigs that are current stay, as someone may be curating them.
        files = list(GENE_FILES) if is_current else files
        publish_genome(fence, name, key, keyed.assembly_key, files, keyed.paths)
    return summary


def _overview_rows(
    fence: Fence, genomes: list[KeyedGenome], listing: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    first_with: dict[object, str] = {}
    for keyed in genomes:
        name = keyed.genome.name
        summary = _published_summary(fence, keyed, listing["inputs"].get(name, []))
        yield {
            "name": name,
            "status": status_of(summary),
            "input": keyed.genome.kind,
            "genes": summary.get("genes_out", 0),
            "genes_skipped": summary.get("genes_skipped", 0),
            "residues": summary.get("residues", 0),
            "subsets": ",".join(listing["subsets"][name]),
            "notes": _notes(keyed, summary, first_with),
        }


def _withdraw_others(fence: Fence, listing: dict[str, Any]) -> None:
    """Remove the files of what has left the config, but none that the user added."""
    subsets = {subset for own in listing["subsets"].values() for subset in own}
    for folder in obsolete_folders(listing["subsets"], subsets):
        files: Sequence[str] = ORTHOLOGY_FILES
        if folder.parent == GENOME_RESULTS:
            files = replaceable_files(folder.name, listing["inputs"].get(folder.name, []))
        with fence.replacing(folder, files):
            pass
    clear_away((path for path in SUBSET_TABLES.glob("*") if path.name not in subsets), fence)


def run(resources: Resources, request: str) -> None:
    fence, saved = Fence(), Path(request)
    listing = take_request(saved, fence)
    genomes = list(map(KeyedGenome.from_json, listing["genomes"]))
    sources_of(genomes).add_to(Store())
    _withdraw_others(fence, listing)
    rows = list(_overview_rows(fence, genomes, listing))
    with fence.replacing(OVERVIEW.parent, [OVERVIEW.name], saved.name) as folder:
        as_text = (row | {"notes": " ".join(map(str, row["notes"]))} for row in rows)
        save_table(folder / OVERVIEW.name, COLUMNS, map(itemgetter(*COLUMNS), as_text))
        checksum = sha256_of(folder / OVERVIEW.name)
        with superseding(genome_notes_file(checksum), fence) as draft:
            draft.write_text(json.dumps(rows))
