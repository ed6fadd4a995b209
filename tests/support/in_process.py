"""A project in the current folder, taken through the workflow's steps in this process."""

import csv
import json
from pathlib import Path

from typer.testing import CliRunner

from kinloom.cli.main import app
from kinloom.collection import DEFAULT_CONFIG
from kinloom.collection.project import Project
from kinloom.homology.update import update_store
from kinloom.parallel.world import start
from kinloom.steps.genes import store_genes
from kinloom.steps.orthology import publish_orthogroups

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


def work_out(genomes, threads=2, **subsets):
    DEFAULT_CONFIG.parent.mkdir(exist_ok=True)
    DEFAULT_CONFIG.write_text(json.dumps({"genomes": genomes, "subsets": subsets}))
    project = Project([DEFAULT_CONFIG])
    for genome in project.genomes.values():
        if not project.has_genes(genome):
            store_genes(genome, 1)
    layout, names = project.layout, list(project.collection.subsets)
    update_store(start(2), layout, project.collection.search, sorted(set(project.keys.values())))
    for request in map(project.request, names):
        request.save(layout, names)
        publish_orthogroups(request.path(layout), threads)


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
