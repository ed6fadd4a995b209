"""The files and commands, on a collection small enough to work out by hand."""

import csv
import io
import json
import os
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from Bio import Phylo, SeqIO

from kinloom.errors import StoreError, UsageError
from kinloom.pipeline.results import ORTHOLOGY_FILES

from support.in_process import ask, from_proteins, labelled, result, run_steps, table
from support.programs import needs, run
from support.proteomes import AMINO_ACIDS, mutate, rows

FORMULA = "=HYPERLINK(A1)"


def proteomes():
    """All have `one` to `three`, and a has `three` twice. a and b have `pair`; d has two alone."""
    rng = random.Random(5)

    def protein():
        return "".join(rng.choices(AMINO_ACIDS, k=200))

    ancestor = {gene: protein() for gene in ("one", "two", "three")}
    found = {}
    for clade in ("ab", "cd"):
        shared = {gene: mutate(rng, text, 0.1) for gene, text in ancestor.items()}
        for name in clade:
            found[name] = {
                f"{name}_{gene}": mutate(rng, text, 0.04) for gene, text in shared.items()
            }
    found["a"]["a_one hypothetical protein"] = found["a"].pop("a_one")
    found["c"]["c_one DNA ligase"] = found["c"].pop("c_one")
    found["a"]["a_copy"] = found["a"]["a_three"]
    found["a"][f"@a,(pair) {FORMULA}"] = found["b"]["0"] = protein()
    found["d"] |= {"d_alone": protein(), '"=1+1"': protein()}
    return found


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("bad.faa").write_text("no sequence")
        genomes = from_proteins(proteomes()) | {"bad": {"proteins": "bad.faa"}}
        run_steps(genomes, ab={"genomes": ["a", "b"]}, cd={"genomes": ["c", "d"]})
    return folder


@pytest.fixture(autouse=True)
def project_folder(finished, monkeypatch):
    monkeypatch.chdir(finished)


def label_of(gene):
    return next(label for label, group in labelled().items() if gene in group)


def test_orthofinder_layouts():
    assert result("Orthogroups.tsv").read_bytes().decode().split("\r\n") == [
        "Orthogroup\ta\tb\tc\td",
        "OG0000000\ta_copy, a_three\tb_three\tc_three\td_three",
        *sorted(f"{label_of(f'a_{g}')}\ta_{g}\tb_{g}\tc_{g}\td_{g}" for g in ("one", "two")),
        "OG0000003\t'@a,(pair)\t0\t\t",
        "",
    ]
    counts = table("Orthogroups.GeneCount.tsv")
    assert counts[:2] == [["Orthogroup", *"abcd", "Total"], ["OG0000000", *"21115"]]
    alone = table("Orthogroups_UnassignedGenes.tsv")[1:]
    assert sorted(row[1:] for row in alone) == [["", "", "", '"=1+1"'], ["", "", "", "d_alone"]]
    assert result("Orthogroups_SingleCopyOrthologues.txt").read_text() == "OG0000001\nOG0000002\n"
    overall = dict(table("Comparative_Genomics_Statistics/Statistics_Overall.tsv"))
    assert overall.items() >= {
        ("Number of species", "4"),
        ("Number of genes", "17"),
        ("Percentage of genes in orthogroups", "88.2"),
        ("Number of orthogroups", "4"),
        ("G50 (assigned genes)", "4"),
        ("O50 (assigned genes)", "2"),
        ("Number of orthogroups with all species present", "3"),
        ("Number of single-copy orthogroups", "2"),
    }
    each = table("Comparative_Genomics_Statistics/Statistics_PerSpecies.tsv")
    assert each[0] == ["", *"abcd"]
    assert ["Number of genes in orthogroups", *"5433"] in each
    assert ["a", *"4433"] in table(
        "Comparative_Genomics_Statistics/Orthogroups_SpeciesOverlaps.tsv"
    )
    cafe = table("cafe_counts.tsv")
    assert cafe[:2] == [["Desc", "Family ID", *"abcd"], ["(null)", "OG0000000", *"2111"]]


def test_roary_layouts():
    lines = result("gene_presence_absence.csv").read_bytes().decode().split("\r\n")
    assert lines[0].startswith('"Gene","Non-unique Gene name","Annotation","No. isolates",')
    header, first, *others = table("gene_presence_absence.csv", delimiter=",")
    assert header[13:] == ["Avg group size nuc", *"abcd"]
    assert first[3:6] == ["4", "5", "1.25"]
    assert first[11:15] == ["603", "603", "603", "a_copy\ta_three"]
    assert [row[3] for row in others] == list("44211")
    assert all(row[6].isdecimal() for row in others)
    assert table("gene_presence_absence.Rtab")[4] == ["OG0000003", *"1100"]
    assert [row[2] for row in table("summary_statistics.txt")] == list("30306")


def test_own_tables():
    genes = pq.read_table(result("genes.parquet")).to_pylist()
    given = {(name, header.split()[0]) for name, own in proteomes().items() for header in own}
    assert sorted((gene["genome"], gene["gene_id"]) for gene in genes) == sorted(given)
    assert all(gene["gene_id"] in labelled()[gene["orthogroup"]] for gene in genes)
    assert {gene["gene_id"] for gene in genes if not gene["assigned"]} == {"d_alone", '"=1+1"'}
    assert [label_of("a_one"), "", "DNA ligase", "core", *"440212"] in table("groups.tsv")
    assert table("genomes.tsv")[4] == ["d", *"552200"]
    assert table("genomes.tsv", "cd")[1] == ["c", *"330020"]
    summary = json.loads(result("summary.json").read_text())
    assert "bad.faa" in summary["left_out"]["bad"]
    assert (summary["genomes"], summary["strict_core"]) == (list("abcd"), 3)


def test_identity_and_its_tree():
    identity = {row[0]: list(map(float, row[1:])) for row in table("identity.tsv")[1:]}
    best = {}
    for query, _, percent, *_ in rows(ask("hits", "c", "d")):
        best.setdefault(query, float(percent))
    assert identity["c"][3] == identity["d"][2] == pytest.approx(sum(best.values()) / 3, abs=0.01)
    tree = Phylo.read(result("tree.nwk"), "newick")
    assert tree.distance("a", "b") == pytest.approx(1 - identity["a"][1] / 100, abs=1e-4)
    assert tree.distance("a", "c") > 2 * tree.distance("a", "b")
    pair = Phylo.read(result("tree.nwk", "cd"), "newick")
    assert pair.distance("c", "d") == pytest.approx(1 - identity["c"][3] / 100, abs=1e-4)


def test_no_cell_is_a_formula():
    texts = [(result(file).read_text(), "\t") for file in ORTHOLOGY_FILES if file.endswith("tsv")]
    texts.append((result("gene_presence_absence.csv").read_text(), ","))
    questions = (
        ("compare", "ab", "cd"),
        ("orthologues", "a", "b"),
        ("group", "0", "--only", "genes"),
    )
    texts += [(ask(*question), "\t") for question in questions]
    cells = {
        cell
        for text, mark in texts
        for row in csv.reader(io.StringIO(text), delimiter=mark)
        for cell in row
    }
    assert f"'{FORMULA}" in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_compare():
    found = [row[:6] for row in rows(ask("compare", "ab", "cd"))[1:]]
    assert found[0] == ["OG0000003", "ab", "2", "2", "0", "2"]
    assert [row[1:] for row in found[1:]] == [["cd", "1", "2", "0", "2"]] * 2
    _, core = rows(ask("compare", "ab", "cd", "--present", 100))
    assert core[-1] == proteomes()["b"]["0"]
    assert [row[1:6] for row in rows(ask("compare", "d", "all", "--present", 100))[1:]] == [
        ["d", "1", "1", "0", "3"]
    ] * 2
    with pytest.raises(UsageError, match="Did you mean `ab`"):
        ask("compare", "abb", "cd")
    with pytest.raises(UsageError, match="`c` of `cd` is not in `ab`"):
        ask("compare", "a", "cd", "--subset", "ab")


def test_group():
    assert ask("group", "a_copy") == ask("group", "OG0000000")
    records = SeqIO.parse(io.StringIO(ask("group", "a_copy", "--only", "sequences")), "fasta")
    assert {record.id: str(record.seq) for record in records} == {
        f"{gene[0]}|{gene}": proteomes()[gene[0]][gene] for gene in labelled()["OG0000000"]
    }
    _, *hits, twins = rows(ask("group", "a_copy", "--only", "hits"))
    assert twins[:5] == ["a", "a_three", "a", "a_copy", "identical"]
    assert len(hits) == 3
    assert [{hit[0], hit[2]} for hit in hits[:2]] in (
        [{"a", "b"}, {"c", "d"}],
        [{"c", "d"}, {"a", "b"}],
    )
    assert len(rows(ask("group", "a_copy", "--only", "hits", "--all-hits"))) == 1 + 6 + 1
    assert "d_alone" in ask("group", "d_alone")
    with pytest.raises(UsageError, match="no group or gene `nothing`"):
        ask("group", "nothing")
    with pytest.raises(UsageError, match="no group or gene"):
        ask("group", os.fsdecode(b"\xff"))
    with pytest.raises(UsageError, match="`all` has no genome `e`"):
        ask("group", "d_alone", "--genome", "e")


def test_orthologues():
    assert rows(ask("orthologues", "c", "a"))[:2] == [
        ["Orthogroup", "c", "a"],
        ["OG0000000", "c_three", "a_copy, a_three"],
    ]


def test_orthologues_with_many_copies_and_without_a_hit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(6)
    mobile = "".join(rng.choices(AMINO_ACIDS, k=100))
    copies = {name: sorted(f"{name}{number}" for number in range(3000)) for name in "ab"}
    genomes = {
        name: dict.fromkeys(ids, mutate(rng, mobile, 0.05)) | {f"{name}_leader": "MKRISTTW"}
        for name, ids in copies.items()
    }
    run_steps(from_proteins(genomes))
    assert rows(ask("orthologues", "a", "b"))[1:] == [
        ["OG0000000", *map(", ".join, copies.values())],
        ["OG0000001", "a_leader", "b_leader"],
    ]


def test_stale_groups_are_refused(tmp_path):
    config = json.loads(Path("config/config.yaml").read_text())
    config["subsets"]["ab"]["method"] = "rbh"
    (tmp_path / "other.yaml").write_text(json.dumps(config))
    with pytest.raises(StoreError, match="Run the workflow first"):
        ask("group", "a_one", "--subset", "ab", "--configfile", tmp_path / "other.yaml")


@needs("iqtree2")
def test_alignments_and_iqtree(tmp_path):
    ask("alignments", "-o", tmp_path / "strict")
    assert {path.stem for path in tmp_path.glob("strict/groups/*")} == {"OG0000001", "OG0000002"}
    with pytest.raises(UsageError, match="has files in it"):
        ask("alignments", "-o", tmp_path / "strict")

    ask("alignments", "-o", tmp_path / "loose", "--occupancy", 75)
    joined = SeqIO.to_dict(SeqIO.parse(tmp_path / "loose/concatenated.faa", "fasta"))
    assert str(joined["a"].seq).startswith("-" * 200)
    assert str(joined["b"].seq).replace("-", "").startswith(proteomes()["b"]["b_three"])
    for given in (["-s", "concatenated.faa", "-p", "partitions.nex"], ["-p", "groups"]):
        run(
            "iqtree2", *given, "-m", "LG", "-fast", "-redo", "--prefix", "t", cwd=tmp_path / "loose"
        )
        tree = Phylo.read(tmp_path / "loose/t.treefile", "newick")
        assert tree.distance("a", "c") > 2 * tree.distance("a", "b")


@needs("scoary")
def test_scoary_finds_the_gene_of_a_trait(tmp_path):
    (tmp_path / "traits.csv").write_text(",trait\na,1\nb,1\nc,0\nd,0\n")
    given = "-g", result("gene_presence_absence.csv"), "-t", tmp_path / "traits.csv"
    run("scoary", *given, "-o", tmp_path, "-p", 1.0, "--no-time")
    with (tmp_path / "trait.results.csv").open() as file:
        best = next(csv.DictReader(file))
    assert (best["Gene"], best["Sensitivity"], best["Specificity"]) == (
        "OG0000003",
        "100.0",
        "100.0",
    )
