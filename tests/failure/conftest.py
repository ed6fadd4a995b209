import os
from pathlib import Path

import pytest
import yaml

from kinloom.homology.hits import read_pair
from kinloom.homology.update import update_store
from kinloom.orthology.inputs import SubsetInputs
from kinloom.orthology.update import update_groups
from kinloom.parallel.world import start
from kinloom.pipeline.jobs.genes import store_genes
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project
from kinloom.search.tabular import TabularFormat
from kinloom.store import segments, writer
from kinloom.store.inspection import inspect as inspect_store
from kinloom.store.manifest import Manifest

from support.projects import Matcher, all_pairs
from support.proteomes import related_proteomes, write_fasta


class Bench:
    """A project in the current folder. Its runs take the workflow's steps, without Snakemake."""

    def __init__(self, folder):
        self.proteomes, self.matcher = related_proteomes(5, 4, 8), Matcher(folder / "matcher")
        self.settings = self.matcher.config
        DEFAULT_CONFIG.parent.mkdir()
        for name, genes in self.proteomes.items():
            write_fasta(Path(f"{name}.faa"), genes)

    def choose(self, *names):
        genomes = {name: {"proteins": f"{name}.faa"} for name in names}
        DEFAULT_CONFIG.write_text(yaml.safe_dump({"genomes": genomes, "homology": self.settings}))

    @property
    def project(self):
        return Project([DEFAULT_CONFIG])

    @property
    def manifest(self):
        return Manifest.load(self.project.homology)

    def run(self, *names, inspect=True):
        """Returns the pairs of proteins that were searched."""
        if names:
            self.choose(*names)
        if inspect:
            inspect_store(self.project.store, self.project.needs(), repairs=True)
        project = self.project
        for genome in project.genomes.values():
            if not project.has_genes(genome):
                store_genes(genome, 1)
        if not self.project.done_marker_for(project.genomes.values()):
            search, keys = project.collection.search, list(project.keys.values())
            update_store(start(2), project.store, search, keys, block_residues=700)
        return self.matcher.take_pairs()

    def hits(self):
        project = self.project
        keys = project.searched_keys(list(project.keys))

        def text(query, target):
            pair = read_pair(project.homology, keys[query], keys[target], 1e-5)
            return b"".join(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))

        return {(query, target): text(query, target) for query in keys for target in keys}

    def labels(self):
        project = self.project
        update = update_groups(SubsetInputs(project.store, project.request("all")), ["all"], 1)
        return update.number, update.partition.groups.tolist(), update.changes.to_pylist()

    def pairs(self, *names):
        return all_pairs(self.proteomes[name] for name in names)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Segments are kept small, so that a store has several, and nothing waits for the disk."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(segments, "ROWS_PER_GROUP", 16)
    monkeypatch.setattr(writer, "LARGE_SEGMENT_ROWS", 15)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return Bench(tmp_path)
