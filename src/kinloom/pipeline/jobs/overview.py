"""Writes results/genomes.tsv, and brings every folder of results/genomes up to date."""

import json
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from kinloom.files import atomic, remove, sha256_of
from kinloom.genes.table import Suspicion
from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.jobs.publish import our_files, published_summary, users_own_files
from kinloom.pipeline.results import (
    GENOME_RESULTS,
    ORTHOLOGY_FILES,
    ORTHOLOGY_RESULTS,
    OVERVIEW,
)
from kinloom.pipeline.work import (
    OVERVIEW_DIGEST,
    SUBSET_TABLES,
    clear_away,
    genome_notes_file,
    superseding,
    take_request,
)
from kinloom.project.genome import Keyed
from kinloom.store.genomes import status_of
from kinloom.store.layout import Store
from kinloom.store.sources import Sources
from kinloom.tables import save_table

COLUMNS = ("name", "status", "input", "genes", "genes_skipped", "residues", "subsets", "notes")


class _Twins:
    """Genomes are compared by their DNA, or by their proteins where either has no DNA."""

    def __init__(self) -> None:
        self._first_with: dict[tuple[str, str], str] = {}

    def earlier_twin(self, name: str, summary: dict[str, Any]) -> str | None:
        dna, proteins = (
            summary.get("sequence_digest"),
            summary.get("protein_digest", summary["content"]),
        )
        own = [("dna", dna) if dna else ("proteins alone", proteins), ("proteins", proteins)]
        sought = [own[0], ("proteins alone", proteins)] if dna else [own[1]]
        twin = next((self._first_with[each] for each in sought if each in self._first_with), None)
        for each in own:
            self._first_with.setdefault(each, name)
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


def _notes(keyed: Keyed, summary: dict[str, Any], twins: _Twins) -> list[str | Suspicion]:
    if "rejected" in summary:
        notes = [summary["rejected"]]
    else:
        notes = _typed_warnings(summary)
        if twin := twins.earlier_twin(keyed.genome.name, summary):
            text = f"its sequence is that of {twin}. Check the paths."
            notes.append(Suspicion("duplicated", text))
    if keyed.archived:
        gone = ", ".join(map(str, keyed.archived))
        notes.append(f"The stored genome is used, since its input is gone: {gone}.")
    return list(map(_on_one_line, notes))


def _overview_rows(
    fence: Fence, genomes: list[Keyed], listing: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    twins = _Twins()
    for keyed in genomes:
        name = keyed.genome.name
        summary = published_summary(fence, keyed, listing["inputs"].get(name, []))
        yield {
            "name": name,
            "status": status_of(summary),
            "input": keyed.genome.kind,
            "genes": summary.get("genes_out", 0),
            "genes_skipped": summary.get("genes_skipped", 0),
            "residues": summary.get("residues", 0),
            "subsets": ",".join(listing["subsets"][name]),
            "notes": _notes(keyed, summary, twins),
        }


def _withdraw_others(fence: Fence, listing: dict[str, Any]) -> None:
    """Remove the files of what has left the config, but none that the user added."""
    subsets = {subset for own in listing["subsets"].values() for subset in own}
    gone: dict[Path, Sequence[str]] = {
        path.parent: ORTHOLOGY_FILES
        for path in ORTHOLOGY_RESULTS.glob("*/summary.json")
        if path.parent.name not in subsets
    }
    for path in GENOME_RESULTS.glob("*/genome.json"):
        if (name := path.parent.name) not in listing["subsets"]:
            gone[path.parent] = our_files(users_own_files(name, listing["inputs"].get(name, [])))
    for folder, files in gone.items():
        with fence.replacing(folder, files):
            pass
    clear_away((path for path in SUBSET_TABLES.glob("*") if path.name not in subsets), fence)


def write_overview(saved: Path) -> None:
    fence = Fence()
    listing = take_request(saved, fence)
    genomes = list(map(Keyed.from_json, listing["genomes"]))
    digests = {str(path): digest for each in genomes for path, digest in each.digests.items()}
    Sources(digests, {each.source_key: each.key for each in genomes}).add_to(Store())
    remove([OVERVIEW_DIGEST])
    _withdraw_others(fence, listing)
    rows = list(_overview_rows(fence, genomes, listing))
    with fence.replacing(OVERVIEW.parent, [OVERVIEW.name]) as folder:
        as_text = (row | {"notes": " ".join(map(str, row["notes"]))} for row in rows)
        save_table(folder / OVERVIEW.name, COLUMNS, map(itemgetter(*COLUMNS), as_text))
        checksum = sha256_of(folder / OVERVIEW.name)
        with superseding(genome_notes_file(checksum), fence) as draft:
            draft.write_text(json.dumps(rows))
    with atomic(OVERVIEW_DIGEST) as draft:
        draft.write_text(f"{saved.name} {checksum}")


def run(resources: Resources, request: str) -> None:
    write_overview(Path(request))
