"""A store of format 1, as commit 488c0ed wrote it: g0 and g2 first, then g0, g1 and iso."""

import shutil

import pytest

import kinloom

from support.programs import REPOSITORY
from support.projects import Checkout


@pytest.fixture
def lab(tmp_path):
    lab = Checkout(tmp_path)
    shutil.copytree(REPOSITORY / "tests/data/format1", tmp_path, dirs_exist_ok=True)
    return lab


def test_it_is_sound_and_answers_before_any_run(lab):
    assert "no damage" in lab.kinloom("verify").stdout
    assert lab.kinloom("hits", "g0", "g1").stdout == (lab / "expected/g0_g1.tsv").read_text() != ""
    assert kinloom.Collection(lab.folder).genomes()["genes"].to_pylist() == [3, 6, 7]
    groups = kinloom.Collection(lab.folder).orthogroups().to_pylist()
    stored = [line.split() for line in (lab / "expected/Orthogroups.txt").read_text().splitlines()]
    expected = {(label[:-1], gene) for label, *genes in stored for gene in genes}
    assert {(gene["orthogroup"], gene["gene_id"]) for gene in groups} == expected


def test_a_run_keeps_its_assembly_hits_and_labels(lab):
    text = lab.snakemake().text
    assert "Assembling" not in text and "0 blocks are left to search" in text
    (assembly,) = lab.folder.glob("store/assemblies/*/contigs.fa")
    assert (lab / "results/genomes/iso/contigs.fa").read_bytes() == assembly.read_bytes()
    for file in ("orthology/all/Orthogroups.txt", "orthology/all/label_changes.tsv"):
        path = lab / f"results/{file}"
        assert path.read_text() == (lab / f"expected/{path.name}").read_text()
    assert lab.kinloom("hits", "g0", "g1").stdout == (lab / "expected/g0_g1.tsv").read_text()
