"""Pruning drops all that is not needed and nothing else, wherever it is interrupted."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

from kinloom.pipeline.jobs.genes import store_genes
from kinloom.store.catalogue import Catalogue
from kinloom.store.layout import Store
from kinloom.store.prune import survey
from kinloom.store.verify import verify

from support.programs import kinloom
from support.proteomes import write_fasta


def prunable(project, other_settings):
    with_hits = all(map(project.has_genes, project.genomes.values()))
    return list(survey(project.store, project.needs(), other_settings, with_hits))


def prune(bench, other_settings=False):
    for each in prunable(bench.project, other_settings):
        each.drop()


def content(bench):
    manifest = bench.manifest
    proteins = {protein.decode() for protein in Catalogue(manifest).sequences()} - {""}
    assert {path.name for path in manifest.homology.glob("segments/*")} == manifest.files
    rows = sum(segment.rows for segment in manifest.hits)
    return proteins, rows, sorted(manifest.genomes), sorted(Path("store/genomes").iterdir())


def listing():
    return sorted(Path("store").rglob("*"))


@pytest.fixture
def shrunk(bench):
    bench.run("g0", "g1")
    bench.run("g0", "g1", "g2")
    bench.expected = bench.hits()
    bench.choose("g0", "g2")
    return bench


def test_what_is_left_is_what_a_fresh_store_holds(shrunk):
    prune(shrunk)
    assert (shrunk.run(), prunable(shrunk.project, True)) == ([], [])
    assert shrunk.hits().items() < shrunk.expected.items()
    pruned = content(shrunk)

    assert shrunk.run("g0", "g1", "g2") == sorted(
        shrunk.pairs("g0", "g1", "g2") - shrunk.pairs("g0", "g2")
    )
    assert shrunk.hits() == shrunk.expected

    shutil.rmtree("store")
    shrunk.run("g0", "g2")
    assert content(shrunk) == pruned


def test_label_history_is_kept_and_goes_on_without_the_pruned_genome(bench):
    bench.run("g0", "g1")
    bench.labels()
    bench.run("g0", "g2")
    shutil.copytree("store/orthology", "earlier")
    expected = bench.labels()
    shutil.rmtree("store/orthology")
    shutil.copytree("earlier", "store/orthology")
    shutil.copytree("earlier/all", "store/orthology/gone.damaged-012345")
    prune(bench, other_settings=True)
    assert len(Store().label_histories()) == len(Store().gene_tables()) == 2
    assert bench.labels() == expected


class Killed(BaseException):
    pass


def test_an_interruption_leaves_a_sound_store(shrunk, monkeypatch):
    shutil.copytree("store", "before")
    prune(shrunk)
    pruned, kept = content(shrunk), shrunk.hits()

    def stopping(change):
        def unless_killed(*arguments, **options):
            if next(steps) >= last:  # nor does any clean-up happen afterwards
                raise Killed
            return change(*arguments, **options)

        return unless_killed

    for last in itertools.count(step=3):  # each file takes a rename and an unlink
        shutil.rmtree("store")
        shutil.copytree("before", "store")
        steps = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("link", "replace", "rename", "unlink"):
                patch.setattr(os, name, stopping(getattr(os, name)))
            try:
                prune(shrunk)
                break
            except Killed:
                pass
        assert verify(Store())[0].found == [], last
        if last % 4:
            prune(shrunk)
            assert (content(shrunk), shrunk.hits()) == (pruned, kept), last
        else:
            shrunk.run("g0", "g1", "g2")
            assert shrunk.hits() == shrunk.expected, last
            shrunk.choose("g0", "g2")
    assert last > 20


def test_proteins_of_a_genome_that_waits_to_be_searched_are_kept(shrunk):
    write_fasta(Path("better.faa"), {f"new{n}": p for n, p in shrunk.proteomes["g1"].items()})
    shrunk.choose("g0", "better")
    prune(shrunk)
    store_genes(shrunk.project.genomes["better"], 1)
    prune(shrunk)
    assert len(shrunk.manifest.genomes) == 1
    assert shrunk.run() == []


def test_hits_of_other_settings_go_only_on_request(shrunk):
    first = shrunk.project.homology
    shrunk.settings = shrunk.settings | {"evalue": 1e-9}
    shrunk.run("g0", "g2")
    prune(shrunk)
    assert Store().homologies() == sorted([first, shrunk.project.homology])
    prune(shrunk, other_settings=True)
    assert list(Path("store/homology").iterdir()) == [shrunk.project.homology]


def test_the_command_says_what_and_drops_it_only_when_told(shrunk):
    leftovers = [
        f"assemblies/{'a' * 24}/contigs.fa",
        "genomes/.draft-0",
        "x.damaged-012345",
    ]
    for file in (*leftovers, "genomes/notes.txt"):
        Path("store", file).parent.mkdir(parents=True, exist_ok=True)
        Path("store", file).write_text("1234")
    before = listing()
    said = kinloom("prune", input="y\n").stdout
    for line in (
        "4 bytes  assemblies: 1",
        "gene tables: 1",
        "genomes: 1, proteins: ",
        "Nothing was",
    ):
        assert line in said

    lock = Path(".snakemake/locks/0.output.lock")
    lock.parent.mkdir(parents=True)
    lock.touch()
    assert "the workflow is running" in kinloom("prune", "--yes", check=False).stderr
    assert listing() == before

    lock.unlink()
    kinloom("prune", "--yes")
    assert not any(Path("store", file).exists() for file in leftovers)
    assert Path("store/genomes/notes.txt").exists()
    assert len(Store().gene_tables()) == 2
