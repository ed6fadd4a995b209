"""The Python API, asked from another folder than the project's."""

import contextlib
import gzip
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import kinloom
from kinloom.store import checksums

from support.in_process import ask, from_proteins, result, run_steps
from support.programs import run
from support.proteomes import related_proteomes, rows

PROTEOMES = related_proteomes(5, 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("api")):
        Path("bad.faa").write_bytes(gzip.compress(b">a\nMKV\n")[:-9])
        genomes = from_proteins(PROTEOMES) | {"bad": {"proteins": "bad.faa"}}
        run_steps(genomes, two={"genomes": ["g2", "g0"]})
        return Path.cwd()


@pytest.fixture
def lab(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder.parent)
    opened = kinloom.Collection(folder.name)
    monkeypatch.chdir(tmp_path)
    yield opened
    assert not any(tmp_path.iterdir())


def test_genomes_and_genes_are_those_of_the_input(lab):
    assert lab.names == [*PROTEOMES, "bad"] and lab.subsets["two"] == ["g2", "g0"]
    genomes = lab.genomes().to_pandas().set_index("genome")
    assert list(genomes.status) == ["ok", "ok", "ok", "rejected"]
    assert genomes.genes["g1"] == len(PROTEOMES["g1"]) and "cut short" in genomes.notes["bad"][0]
    assert lab.genes(columns=["protein", "gene_id"]).to_pylist() == [
        {"genome": name, "protein": protein, "gene_id": gene}
        for name, genes in PROTEOMES.items()
        for gene, protein in genes.items()
    ]
    assert lab.genes("g1")["gene_id"].to_pylist() == list(PROTEOMES["g1"])
    assert lab.genes([]).schema == lab.genes("bad").schema == lab.genes().schema


def test_hits_are_the_rows_of_the_command(lab, folder):
    with contextlib.chdir(folder):
        printed = rows(ask("hits", "g1", "g0"))
    hits = [list(hit.values()) for hit in lab.hits("g1", "g0").to_pylist()]
    assert len(hits) == len(printed) > 5
    for hit, row in zip(hits, printed, strict=True):
        assert hit[:2] == row[:2]
        assert hit[2:] == pytest.approx(list(map(float, row[2:])), rel=0.011, abs=1e-179)


def test_orthogroups_are_those_of_the_exports(lab, folder):
    def exported(file):
        return pd.read_csv(folder / result(file, "two"), sep="\t", index_col=0)

    genes = lab.orthogroups("two").to_pandas()
    members = genes[genes.assigned].groupby("orthogroup").gene_id.agg(set).to_dict()
    lines = map(str.split, (folder / result("Orthogroups.txt", "two")).read_text().splitlines())
    assert members == {label[:-1]: set(ids) for label, *ids in lines if len(ids) > 1} != {}

    counts = lab.gene_counts("two").to_pandas().set_index("orthogroup")
    expected = exported("Orthogroups.GeneCount.tsv").drop(columns="Total")
    assert counts.loc[expected.index].to_dict() == expected.to_dict()
    assert counts.sum().to_dict() == {name: len(PROTEOMES[name]) for name in ("g0", "g2")}

    identity = lab.identity("two").to_pandas().set_index(["genome", "other"]).identity
    assert identity["g0", "g2"] == pytest.approx(exported("identity.tsv").g2["g0"], abs=0.001)


def test_it_shares_the_workflows_memory_of_digests(lab, folder, monkeypatch):
    monkeypatch.setattr(checksums, "SETTLING_NANOSECONDS", 0)
    with contextlib.chdir(folder):
        ask("hits", "g0", "g1")
    monkeypatch.setattr(
        "kinloom.project.genome.sha256_of", lambda path: pytest.fail(f"{path} was read again")
    )
    assert len(lab.hits("g0", "g1"))


def test_mistakes_and_pending_work_raise_errors_that_say_what_to_do(lab, folder):
    (folder / "new.faa").write_text(">a\nMKVLAW\n")
    (folder / "sheet.tsv").write_text("name\tproteins\nnew\tnew.faa\n")
    (folder / "later.yaml").write_text(json.dumps({"samples": "sheet.tsv"}))
    later = kinloom.Collection(folder, "later.yaml")
    assert later.genomes()["status"].to_pylist() == ["pending"]
    for question, message in [
        (lambda: kinloom.Collection("nowhere"), "Name a project's folder"),
        (lambda: lab.genes("g00"), "Did you mean `g0`"),
        (lambda: lab.genes(columns=["prodcut"]), "Did you mean `product`"),
        (lambda: lab.orthogroups("tow"), "Did you mean `two`"),
        (lambda: lab.hits("g0", "bad"), "bad is rejected"),
        (later.genes, "Run the workflow first"),
        (later.orthogroups, "Run the workflow first"),
        (lambda: later.hits("new", "new"), "Run the workflow first"),
    ]:
        with pytest.raises(kinloom.KinloomError, match=message):
            question()


def test_importing_the_package_loads_no_library():
    code = "import sys; known = set(sys.modules); import kinloom; print(*set(sys.modules) - known)"
    loaded = {name.partition(".")[0] for name in run(sys.executable, "-c", code).stdout.split()}
    assert loaded - sys.stdlib_module_names == {"kinloom"}
