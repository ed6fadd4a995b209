"""Writes results/report.html, from the summaries in results/ and the tables under work/report/."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from kinloom.errors import KinloomError
from kinloom.files import sha256_of
from kinloom.genes.table import Suspicion
from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.results import GENOME_RESULTS, ORTHOLOGY_RESULTS, OVERVIEW, REPORT, RESULTS
from kinloom.pipeline.work import genome_notes_file, load_tables, subset_tables_file
from kinloom.report.inputs import Genome, Tables, assembly_statistics, genome_statistics
from kinloom.report.page import page_content, write_page
from kinloom.store.runs import read_runs


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, LookupError, TypeError, BadZipFile) as error:
        raise KinloomError(
            f"{path} is not as Kinloom wrote it ({type(error).__name__}: {error}). "
            f"Delete {RESULTS}/ and run again; nothing is searched or assembled anew."
        ) from error


def _read_assembly(folder: Path) -> dict[str, Any]:
    with _reading(folder / "spectrum.json") as path:
        spectrum = json.loads(path.read_bytes())
    with _reading(folder / "stats.json") as path:
        return assembly_statistics(json.loads(path.read_bytes()), spectrum)


def _read_genome(row: dict[str, Any]) -> Genome:
    folder, statistics = GENOME_RESULTS / row["name"], {"input": row["input"]}
    notes = [Suspicion(*note) if isinstance(note, list) else note for note in row["notes"]]
    with _reading(folder / "genome.json") as path:
        summary = json.loads(path.read_bytes())
        if not (rejected := "rejected" in summary):
            statistics |= genome_statistics(summary)
            if row["input"] == "reads":
                statistics["assembly"] = _read_assembly(folder)
        return Genome(row["name"], summary["key"], rejected, notes, statistics)


def _read_genomes() -> list[Genome]:
    with _reading(OVERVIEW):
        path = genome_notes_file(sha256_of(OVERVIEW))
        content = path.read_bytes()  # there is none for a table that has been altered
    with _reading(path):
        return list(map(_read_genome, json.loads(content)))


def _read_subset(name: str) -> tuple[dict[str, Any], Tables]:
    with _reading(ORTHOLOGY_RESULTS / name / "summary.json") as path:
        summary = json.loads(path.read_bytes())
        tables_file, genomes = subset_tables_file(name, summary["key"]), summary["genomes"]
    with _reading(tables_file):
        return summary, load_tables(tables_file) if genomes else {}


def write_report(subsets: list[str], homology: Path) -> None:
    with Fence().replacing(REPORT.parent, [REPORT.name]) as folder:
        genomes, runs = _read_genomes(), read_runs(homology)
        content = page_content(genomes, subsets, _read_subset, homology.name, runs)
        write_page(content, folder / REPORT.name)


def run(resources: Resources, homology: str, *subsets: str) -> None:
    write_report(list(subsets), Path(homology))
