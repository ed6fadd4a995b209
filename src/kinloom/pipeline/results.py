"""What lies in `results/`, whether it is up to date, and which files there are the user's own.

Snakemake uses this while it plans, so it imports no heavy library.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinloom.assembly import ASSEMBLY_FILES
from kinloom.errors import UsageError
from kinloom.orthology.settings import Request
from kinloom.pipeline.work import ASSEMBLY_WORK
from kinloom.store.backups import labels_digest
from kinloom.store.layout import Store, content_key
from kinloom.store.manifest import Manifest

if TYPE_CHECKING:
    from kinloom.project.project import Project

RESULTS = Path("results")
OVERVIEW = RESULTS / "genomes.tsv"
REPORT = RESULTS / "report.html"
GENOME_RESULTS = RESULTS / "genomes"
ORTHOLOGY_RESULTS = RESULTS / "orthology"
# In each list, the last file is written last.
GENE_FILES = ("proteins.faa", "genes.gff3", "genome.json")
ORTHOLOGY_FILES = (
    "Orthogroups.tsv",
    "Orthogroups.txt",
    "Orthogroups.GeneCount.tsv",
    "Orthogroups_UnassignedGenes.tsv",
    "Orthogroups_SingleCopyOrthologues.txt",
    "Comparative_Genomics_Statistics/Statistics_Overall.tsv",
    "Comparative_Genomics_Statistics/Statistics_PerSpecies.tsv",
    "Comparative_Genomics_Statistics/Orthogroups_SpeciesOverlaps.tsv",
    "gene_presence_absence.csv",
    "gene_presence_absence.Rtab",
    "summary_statistics.txt",
    "cafe_counts.tsv",
    "genes.parquet",
    "groups.tsv",
    "genomes.tsv",
    "label_changes.tsv",
    "identity.tsv",
    "tree.nwk",
    "summary.json",
)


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


def orthology_key(store: Store, manifest: Manifest, request: Request) -> str:
    """Of all that a subset's files are made from: also its genes and its label history."""
    contents = [manifest.contents.get(key) for key in sorted(request.genomes.values())]
    labels = labels_digest(store.labels(request.subset))
    return content_key(request.key, manifest.tool_version, contents, labels)


def _spellings(path: Path) -> set[str]:
    """With no link followed, with those among its folders, and with all."""
    own = f"{os.path.realpath(path.parent)}/{path.name}"
    return {str(path.absolute()), own, os.path.realpath(own) if path.is_symlink() else own}


def _inputs_in_our_folders(project: "Project") -> Iterator[tuple[Path, Path]]:
    """Each such input as the config has it, and as a path from the project folder."""
    collection = project.collection
    folders = RESULTS, ASSEMBLY_WORK, project.store.root
    roots = {f"{spelling}/": folder for folder in folders for spelling in _spellings(folder)}
    for path in (*collection.files, *(p for one in collection.genomes.values() for p in one.paths)):
        for spelling in _spellings(path):
            for root, folder in roots.items():
                if spelling.startswith(root):
                    yield path, folder / spelling.removeprefix(root)


def _may_be_replaced(place: Path, project: "Project") -> bool:
    match place.parts:
        case "results", "genomes", name, file if name in project.collection.genomes:
            is_assembled = project.collection.genomes[name].libraries
            return file in (*GENE_FILES, *(ASSEMBLY_FILES if is_assembled else ()))
        case "results", "orthology", _, *file:
            return "/".join(file) in ORTHOLOGY_FILES
        case ("store", "assemblies", *_) | ("work", *_):
            return True
    return place in (OVERVIEW, REPORT)


def inputs_among_results(project: "Project") -> dict[str, list[str]]:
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
