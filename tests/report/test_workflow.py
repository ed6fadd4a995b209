"""The report as the workflow makes it, from annotations whose text holds markup."""

import re
from urllib.parse import quote
from zipfile import ZipFile

from support.projects import Checkout
from support.strains import simulate_strains, write_annotation

PRODUCT = "<b>kinase</b> & <img src=x onerror=alert(1)></script>"
GENE = "<i>gene</i>"


def test_the_report_follows_the_runs_and_exists_despite_a_rejection(page, tmp_path):
    lab, genomes = Checkout(tmp_path / "a <b> lab"), {}
    for name, genes in simulate_strains(1, strains=3, founder=30):
        path = write_annotation(lab / f"{name}.gff", name, genes, contigs=3)
        text = re.sub("protein of family 0\n", quote(PRODUCT) + "\n", path.read_text())
        path.write_text(re.sub("ID=([^;]*@0;)", rf"ID={quote(GENE)}\1", text))
        genomes[name] = {"annotation": path.name}
    (lab / "<u>letter.faa").write_text("Dear colleague,\n")
    late = {"strain2": genomes.pop("strain2")}
    lab.configure(genomes=genomes | {"letter": {"proteins": "<u>letter.faa"}})
    assert "these genomes are rejected" in lab.snakemake(check=False).text
    page.open(lab / "results/report.html")
    assert page.texts("#attention dd")[0].startswith("<u>letter.faa, line 1")
    assert page.texts("h1") == ["a <b> lab"]

    lab.configure(genomes=genomes | late)
    lab.snakemake()
    assert lab.planned_rules() == set()
    page.open(lab / "results/report.html").draw_all()
    assert page.texts("#changes .events > *") == ["Added", "strain2", "Removed", "letter"]
    jobs = dict(zip(page.texts("#run tbody th"), page.texts("#run th + td"), strict=True))
    assert (jobs["Genes"], jobs["Search"], jobs["Orthogroups"]) == ("1", "1", "1")
    assert len(page.texts("#timeline option")) == 2
    page.find("#group-table input").send_keys(f"{GENE}strain2")
    assert page.texts("#group-table td.wide") == [PRODUCT]
    assert page.faults() == []

    lab.snakemake("--report", "report.zip")
    with ZipFile(lab / "report.zip") as archive:
        files = {name.rpartition("/")[2]: name for name in archive.namelist()}
        index = archive.read("report/report.html").decode()
    assert files.keys() >= {"genomes.tsv", "groups.tsv", "tree.nwk", "label_changes.tsv"}
    for text in ("Overview", "Orthogroups", "Genomes that need attention", "neighbour-joining"):
        assert text in index
