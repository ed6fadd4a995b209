"""What lies in `results/`, whether it is up to date, and which files there are the user's own.

Snakemake uses this while it plans, so it imports no heavy library.
"""

import json
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinloom.assembly import ASSEMBLY_FILES
from kinloom.errors import UsageError
from kinloom.files import sha256_of
from kinloom.orthology.settings import Request
from kinloom.pipeline.work import ASSEMBLY_WORK
from kinloom.store.backups import labels_digest
from kinloom.store.checksums import examine_changed
from kinloom.store.layout import Store, content_key
from kinloom.store.manifest import Manifest

if TYPE_CHECKING:
    from kinloom.project.project import Project

RESULTS = Path("results")
OVERVIEW = RESULTS / "genomes.tsv"
REPORT = RESULTS / "report.html"
GENOME_RESULTS = RESULTS / "genomes"
ORTHOLOGY_RESULTS = RESULTS / "orthology"
# In a genome's folder, this lists the files that have been inputs, and so are the user's for good.
USERS_FILES = ".inputs"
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


def record_of(last_file: Path) -> Path:
    """Where the checksums of the files that were written together with this one are kept."""
    return Path("work/written", content_key(str(last_file)))


def is_as_written(last_file: Path, key: str = "") -> bool:
    """False if one of those files was since deleted, edited or restored from a backup."""
    record = read_summary(path := record_of(last_file))
    paths = {last_file.parent / file: value for file, value in record.get("checksums", {}).items()}
    with suppress(OSError):
        written = path.stat().st_ctime_ns
        touched = [each for each in paths if each.stat().st_ctime_ns > written]
        # A cache for each record, since one for all would be read again for every genome.
        found = examine_changed(touched, sha256_of, path.with_suffix(".seen")) if touched else {}
        return record.get("key") == key and found.items() <= paths.items()
    return False


def genome_summary(name: str) -> dict[str, Any]:
    """Empty unless the genome's files are as they were written."""
    path = GENOME_RESULTS / name / "genome.json"
    return read_summary(path) if is_as_written(path) else {}


def obsolete_folders(genomes: Container[str], subsets: Container[str]) -> list[Path]:
    """The result folders of genomes and subsets that have left the config."""
    ours = (
        (GENOME_RESULTS.glob("*/genome.json"), genomes),
        (ORTHOLOGY_RESULTS.glob("*/summary.json"), subsets),
    )
    return [path.parent for paths, names in ours for path in paths if path.parent.name not in names]


def orthology_key(store: Store, manifest: Manifest, request: Request) -> str:
    """A hash of what a subset's files depend on: the request, tool, genes and label history."""
    contents = [manifest.contents.get(key) for key in sorted(request.genomes.values())]
    labels = labels_digest(store.labels(request.subset))
    return content_key(request.key, manifest.tool_version, contents, labels)


def _spellings(path: Path) -> set[str]:
    """The absolute path as given, with its folders' links resolved, and fully resolved."""
    own = f"{os.path.realpath(path.parent)}/{path.name}"
    return {str(path.absolute()), own, os.path.realpath(own) if path.is_symlink() else own}


def _inputs_in_our_folders(project: "Project") -> Iterator[tuple[Path, Path]]:
    """Each such input as the config has it, and as a path from the project folder."""
    collection = project.collection
    links = [path for path in (*RESULTS.glob("*"), *RESULTS.glob("*/*")) if path.is_symlink()]
    folders = RESULTS, *links, ASSEMBLY_WORK, project.store.assembly("")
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
    return place in (OVERVIEW, REPORT) or not place.is_relative_to(RESULTS)


def users_files(folder: Path) -> list[str]:
    path = folder / USERS_FILES
    listed = path.read_text().split() if path.exists() else []
    return [file for file in listed if (folder / file).exists()]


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
        if place.parent.parent == GENOME_RESULTS and place.name in (*GENE_FILES, *ASSEMBLY_FILES):
            kept[place.parent.name].add(place.name)
    for name in project.collection.genomes:
        for file in users_files(folder := GENOME_RESULTS / name):
            if _may_be_replaced(folder / file, project):
                raise UsageError(
                    f"{folder / file} was an input and may hold your edits, but this run would "
                    "replace it. Move it away first."
                )
    return {name: sorted(files) for name, files in kept.items()}
