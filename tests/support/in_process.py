"""A project in the current folder, taken through the workflow's steps in this process."""

import csv
import json
from pathlib import Path

from typer.testing import CliRunner

from kinloom.cli.main import app
from kinloom.homology.update import update_store
from kinloom.parallel.world import start
from kinloom.pipeline.jobs import Resources, overview
from kinloom.pipeline.jobs.genes import store_genes
from kinloom.pipeline.jobs.orthogroups import publish_orthogroups
from kinloom.pipeline.targets import Targets
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project

from support.proteomes import write_fasta
from support.strains import write_annotation


def from_proteins(proteomes):
    return {
        name: {"proteins": str(write_fasta(Path(f"{name}.faa"), genes))}
        for name, genes in proteomes.items()
    }


def from_strains(strains, contigs=1):
    return {
        name: {"annotation": str(write_annotation(Path(f"{name}.gff"), name, genes, contigs))}
        for name, genes in strains.items()
    }


def run_steps(genomes, threads=2, **subsets):
    DEFAULT_CONFIG.parent.mkdir(exist_ok=True)
    DEFAULT_CONFIG.write_text(json.dumps({"genomes": genomes, "subsets": subsets}))
    project = Project([DEFAULT_CONFIG])
    for genome in project.genomes.values():
        if not project.has_genes(genome):
            store_genes(genome, 1)
    keys = sorted(set(project.keys.values()))
    update_store(start(2), project.store, project.collection.search, keys)
    for subset in project.collection.subsets:
        publish_orthogroups(subset_request(subset), threads)


def _saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def subset_request(subset="all"):
    targets = Targets(Project([DEFAULT_CONFIG]))
    return _saved(targets.request_files[subset], targets.request_json(subset))


def write_overview():
    targets = Targets(Project([DEFAULT_CONFIG]))
    overview.run(Resources(), _saved(targets.overview_file, targets.overview_json()))


def result(file, subset="all"):
    return Path("results/orthology", subset, file)


def table(file, subset="all", delimiter="\t"):
    with result(file, subset).open(newline="", encoding="utf-8") as text:
        return list(csv.reader(text, delimiter=delimiter))


def labelled(subset="all"):
    lines = result("Orthogroups.txt", subset).read_text("utf-8").splitlines()
    return {line.split()[0].removesuffix(":"): frozenset(line.split()[1:]) for line in lines}


def ask(*arguments):
    """A command's output. Its errors are raised."""
    finished = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert finished.exit_code == 0, finished.output
    return finished.stdout
