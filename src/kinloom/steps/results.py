"""What lies in `results/`, whether it is up to date, and which files there are the user's own.

Snakemake uses this while it plans, so it imports no heavy library.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinloom.assembly import RESULTS as ASSEMBLY_FILES
from kinloom.collection.project import Project
from kinloom.errors import UsageError
from kinloom.homology.layout import ASSEMBLY_WORK
from kinloom.orthology.request import RESULT_FILES
from kinloom.steps.fence import RESULTS

OVERVIEW = RESULTS / "genomes.tsv"
REPORT = RESULTS / "report.html"
GENOME_RESULTS = RESULTS / "genomes"
GENE_FILES = ("proteins.faa", "genes.gff3", "genome.json")


def read_summary(path: Path) -> dict[str, Any]:
    """A folder's genome.json or summary.json, whose `key` says what the folder was made from."""
    with suppress(OSError, ValueError):
        if isinstance(summary := json.loads(path.read_bytes()), dict):
            return summary
    return {}


def genome_summary(name: str) -> dict[str, Any]:
    """Empty unless the genome's folder is complete."""
    folder = GENOME_RESULTS / name
    is_whole = all((folder / file).exists() for file in GENE_FILES)
    return read_summary(folder / "genome.json") if is_whole else {}


def _spellings(path: Path) -> set[str]:
    """With no link followed, with those among its folders, and with all."""
    own = f"{os.path.realpath(path.parent)}/{path.name}"
    return {str(path.absolute()), own, os.path.realpath(own) if path.is_symlink() else own}


def _inputs_in_our_folders(project: Project) -> Iterator[tuple[Path, Path]]:
    """Each such input as the config has it, and as a path from the project folder."""
    collection = project.collection
    folders = RESULTS, ASSEMBLY_WORK, project.layout.root
    roots = {f"{spelling}/": folder for folder in folders for spelling in _spellings(folder)}
    for path in (*collection.files, *(p for one in collection.genomes.values() for p in one.paths)):
        for spelling in _spellings(path):
            for root, folder in roots.items():
                if spelling.startswith(root):
                    yield path, folder / spelling.removeprefix(root)


def _may_be_replaced(place: Path, project: Project) -> bool:
    match place.parts:
        case "results", "genomes", name, file if name in project.collection.genomes:
            is_assembled = project.collection.genomes[name].libraries
            return file in (*GENE_FILES, *(ASSEMBLY_FILES if is_assembled else ()))
        case "results", "orthology", _, *file:
            return "/".join(file) in RESULT_FILES
        case ("store", "assemblies", *_) | ("work", *_):
            return True
    return place in (OVERVIEW, REPORT)


def inputs_among_results(project: Project) -> dict[str, list[str]]:
    """The configured inputs in each folder of results/genomes, such as curated contigs.

    No run removes these. An input that a run would have to write over is refused.
    """
    kept = defaultdict(set)
    for path, place in _inputs_in_our_folders(project):
        if _may_be_replaced(place, project):
            raise UsageError(
                f"{path} is an input, but a run may replace that file. Copy it to a folder of "
                "your own, and name the copy in the config."
            )
        if place.parent.parent == GENOME_RESULTS:
            kept[place.parent.name].add(place.name)
    assembled = (name for name, genome in project.collection.genomes.items() if genome.libraries)
    for folder in map(GENOME_RESULTS.joinpath, assembled):
        for file in read_summary(folder / "genome.json").get("inputs", ()):
            if file in ASSEMBLY_FILES and (folder / file).exists():
                raise UsageError(
                    f"{folder / file} was an input and may hold your edits, but the assembly of "
                    f"{folder.name}'s reads would replace it. Move it away first."
                )
    return {name: sorted(files) for name, files in kept.items()}
