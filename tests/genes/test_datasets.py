import json
import zipfile

import pytest

from kinloom.errors import DataError
from kinloom.genes.datasets import Packaged, genomes_in
from kinloom.genes.text import format_of


def package(folder, members, method=zipfile.ZIP_DEFLATED):
    path = folder / "ncbi_dataset.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(f"ncbi_dataset/data/{name}", content)
    return path


def test_twins_count_once_and_the_annotated_one_wins(tmp_path):
    organism = {"organismName": "Escherichia coli", "infraspecificNames": {"strain": "K-12"}}
    report = json.dumps({"accession": "GCF_000000001.2", "organism": organism})
    members = {
        "assembly_data_report.jsonl": report + "\nnot JSON\n",
        "GCA_000000001.1/a_genomic.fna": "",
        "GCF_000000001.2/a_genomic.fna": "",
        "GCA_000000002.1/b_genomic.fna": "",
        "GCA_000000002.1/genomic.gff": "",
        "GCF_000000002.1/b_genomic.fna": "",
        "GCA_000000003.1/c_genomic.fna": "",
        "GCA_000000003.1/genomic.gbff": "LOCUS       unannotated\n//\n",
        "GCF_000000004.1/protein.faa": "",
        "GCF_000000004.1/cds_from_genomic.fna": "",
    }
    assert genomes_in(package(tmp_path, members)) == [
        Packaged("GCA_000000002.1", None, "annotation"),
        Packaged("GCA_000000003.1", None, "assembly"),
        Packaged("GCF_000000001.2", "Escherichia coli K-12", "assembly"),
        Packaged("GCF_000000004.1", None, "proteins"),
    ]


def test_another_zip_is_refused(tmp_path):
    with pytest.raises(DataError, match="no NCBI Datasets genome package"):
        genomes_in(package(tmp_path, {"notes.txt": "text"}))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("ID   X56734; SV 1; linear; DNA; STD; PRO; 1859 BP.", "EMBL"),
        ("#gtf-version 2.2", "GTF"),
        ('c\ts\tCDS\t1\t9\t.\t+\t0\tgene_id "g"; transcript_id "t";', "GTF"),
        ("c\ts\tCDS\t1\t9\t.\t+\t0\tID=a;Note=x; gene_id g", "GFF3"),
    ],
)
def test_formats_are_told_by_their_first_line(line, name):
    assert format_of(line) == name
