"""What the report says needs attention, and has changed. None of it needs a browser."""

import html
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinloom.errors import KinloomError
from kinloom.genes.table import Suspicion
from kinloom.pipeline.jobs.genes import read_genes
from kinloom.pipeline.jobs.report import write_report
from kinloom.pipeline.results import REPORT
from kinloom.pipeline.targets import Targets
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project
from kinloom.report.history import RECORD

from support.in_process import from_proteins, run_steps, write_overview
from support.proteomes import related_proteomes
from support.results import HOMOLOGY, Collection, write_benchmark, write_search


def section(page, name):
    markup = re.search(rf'<section id="{name}">(.*?)</section>', page.read_text(), re.S)[1]
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def flagged(page):
    """Each genome's titles, in the page's order."""
    cards = re.findall(r'<li class="card.*?data-genome="(.*?)"(.*?)</li>', page.read_text(), re.S)
    return {name: re.findall(r'class="badge \w+">(.*?)<', rest) for name, rest in cards}


@pytest.fixture
def strains():
    collection = Collection.simulate(genomes=12, core=400, accessory=100)
    collection.names = [f"s{number:02}" for number in range(12)]
    return collection


def set_apart(collection, genomes, identity):
    others = np.setdiff1d(np.arange(len(collection.names)), genomes)
    collection.identity[np.ix_(genomes, others)] = identity
    collection.identity[np.ix_(others, genomes)] = identity


def test_sound_strains_and_a_mix_of_two_species_need_no_attention(strains, report_of):
    assert "No genome is rejected, and none shows" in section(report_of(strains), "attention")
    set_apart(strains, [0, 1, 2, 3], 70)
    strains.presence[:200, :4] = False
    assert flagged(report_of(strains)) == {}


def test_each_kind_of_trouble_is_named_once_and_the_worst_first(strains, report_of):
    set_apart(strains, [0], 61.5)
    strains.presence[:150, 3] = False
    strains.presence = np.vstack([strains.presence, np.tile(np.arange(12) == 5, (200, 1))])
    strains.products += [""] * 200
    fragmented = Suspicion("fragmented", "in 9 bits.")
    strains.warnings = {"s07": ["Empty contigs were left out: c.", fragmented]}
    strains.rejected = {"s11": "s11.fq, line 4: the file ends early."}
    page = report_of(strains, {"half": strains.names[:6]})

    assert list(flagged(page).items()) == [
        ("s11", ["Rejected"]),
        ("s03", ["Too few genes", "Shrinks the core"]),
        ("s00", ["Outlier"]),
        ("s05", ["Too many genes"]),
        ("s07", ["Likely fragmented"]),
    ]
    text, kept = section(page, "attention"), strains.presence[:, :11]
    with_it, without = kept.all(axis=1).sum(), np.delete(kept, 3, axis=1).all(axis=1).sum()
    assert (
        f"the strict core would be {without}, not {with_it}. Likewise in the subset half." in text
    )
    assert "1 genome is rejected" in text
    assert "4 genomes are included" in text
    assert "s11.fq, line 4: the file ends early." in text
    assert "61.5% identical" in text
    assert "1 note from reading the files s07 : Empty contigs were left out: c." in text


def test_two_strays_of_one_kind_do_not_hide_each_other(strains, report_of):
    set_apart(strains, [0, 1], np.nan)
    page = report_of(strains)
    assert flagged(page) == {"s00": ["Outlier"], "s01": ["Outlier"]}
    assert "no hit in most genomes" in section(page, "attention")


def test_changes_are_those_since_the_last_report_that_differed(strains, report_of):
    write_benchmark("genes/old", 70)
    os.utime("logs/genes/old.tsv", (1e9, 1e9))
    first = report_of(strains, {"gone": strains.names[:2], "same": strains.names[4:6]})
    assert "no earlier report" in section(first, "changes")

    strains.names[:2] = "fresh", "renamed"
    strains.keys = {"renamed": "s01", "s02": "a better assembly"}
    strains.presence[np.flatnonzero(strains.presence.all(axis=1))[:3], 0] = False
    page = report_of(strains, {"same": strains.names[4:6], "new": strains.names[:3]})
    text, strict = section(page, "changes"), strains.presence.all(axis=1).sum()
    assert "Added fresh Replaced s02 Renamed s01 → renamed Removed s00" in text
    assert f" {strict} −3 " in text  # noqa: RUF001
    assert re.search(r"new 3 [\d ]+A new subset. gone 2 [\d ]+Removed from the config.$", text)

    strains.update, strains.keys["s03"] = 2, "other reads"
    strains.label_changes = [
        (2, "split", "OG0000001", "OG0000900", 5),
        (2, "born", "OG0000900", "", 5),
    ]
    write_benchmark("search/new", 3)
    write_benchmark("orthogroups/all", 1)
    for _ in range(2):
        shutil.rmtree("results")
        page = report_of(strains)
        text = section(page, "changes")
        assert "1 genome replaced. Replaced s03 Subset" in text
        assert "1 born, 1 split." in text
        assert "split OG0000001 OG0000900 5" in text
        assert "2 jobs took 4.0 s in all since the report before, 75%" in section(page, "run")
        assert "Genes 0 – – 70.0 s" in section(page, "run")  # noqa: RUF001


def test_damaged_logs_cost_only_their_part_of_the_page(strains, report_of):
    report_of(strains)
    write_search(workers=2, blocks_each=2)
    (record,) = HOMOLOGY.glob("runs/*")
    record.write_text(record.read_text().replace("timeline", "timelime"))
    RECORD.write_text(RECORD.read_text().replace("s01", "s91"))
    write_benchmark("genes/whole", 2)
    Path("logs/genes/cut.tsv").write_text("s\th:m")
    page = report_of(strains)
    assert "no earlier report" in section(page, "changes")
    assert "1 job took 2.0 s" in section(page, "run")


@pytest.mark.parametrize(
    "file",
    [
        "results/genomes.tsv",
        "results/genomes/s03/genome.json",
        "results/orthology/all/summary.json",
        "work/report/notes/*",
        "work/report/subsets/all/*",
    ],
)
def test_a_result_that_was_cut_short_is_named(strains, report_of, file):
    report_of(strains)
    (path,) = Path().glob(file)
    path.write_bytes(path.read_bytes()[:-27])
    with pytest.raises(KinloomError, match=f"{path} is not as Kinloom wrote it.*Delete results/"):
        write_report(["all"], HOMOLOGY)


def run_and_report(genomes, **subsets):
    run_steps(genomes, **subsets)
    write_overview()
    write_report(["all", *subsets], HOMOLOGY)


@pytest.fixture
def proteomes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return related_proteomes(4, 2)


@pytest.mark.parametrize("has_suspicions", [True, False], ids=["today's table", "reader version 1"])
def test_the_jobs_warnings_reach_the_page_each_as_its_kind(proteomes, monkeypatch, has_suspicions):
    def read_with_warnings(*arguments):
        found = read_genes(*arguments)
        suspicion = Suspicion("fragmented", "in 9\nbits: see below.")
        found.summary["warnings"] = ["A plain  note.", str(suspicion)]
        found.summary["suspicions"] = [suspicion]
        if not has_suspicions:
            del found.summary["suspicions"]
        return found

    monkeypatch.setattr("kinloom.pipeline.jobs.genes.read_genes", read_with_warnings)
    genomes = from_proteins({"a": proteomes["g0"], "b": proteomes["g0"]})
    run_and_report(genomes)
    Path("b.faa").unlink()
    run_and_report(genomes)
    assert flagged(REPORT) == {
        "b": ["Likely fragmented", "Likely duplicated"],
        "a": ["Likely fragmented"],
    }
    text = section(REPORT, "attention")
    assert "In 9 bits: see below. Likely duplicated Its sequence is that of a." in text
    assert (
        "b : A plain note. b : The stored genome is used, since its input is gone: b.faa." in text
    )


def test_results_are_stale_without_the_reports_tables_and_old_ones_are_removed(proteomes):
    def stale():
        targets = Targets(Project([DEFAULT_CONFIG]))
        return targets.to_request, not targets.overview_file.exists()

    genomes = from_proteins(proteomes)
    run_and_report({"g0": genomes["g0"]}, gone={"genomes": ["g0"]})
    run_and_report(genomes)
    assert stale() == ([], False)
    notes, tables = sorted(path for path in Path("work/report").rglob("*") if path.is_file())
    tables.unlink()
    assert stale() == (["all"], False)
    notes.unlink()
    assert stale() == (["all"], True)
