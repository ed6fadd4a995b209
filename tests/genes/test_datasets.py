import gzip
import zipfile

import pytest
from genes.samples import CONTIG, GENBANK, GFF3, GTF, PROTEINS, A, B, C, fasta, proteins

from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.ingest import ingest
from kinloom.genes.readers.datasets import genomes_in
from kinloom.genes.readers.text import format_of
from kinloom.genes.settings import GeneSettings


def package(folder, members, method=zipfile.ZIP_DEFLATED):
    path = folder / "ncbi_dataset.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(f"ncbi_dataset/data/{name}", content)
    return path


def test_twins_count_once_and_the_annotated_one_wins(tmp_path):
    members = {
        "assembly_data_report.jsonl": "{}\n",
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
    assert list(genomes_in(package(tmp_path, members)).items()) == [
        ("GCA_000000002.1", "annotation"),
        ("GCA_000000003.1", "assembly"),
        ("GCF_000000001.2", "assembly"),
        ("GCF_000000004.1", "proteins"),
    ]


ONE, TWO = "GCF_000000001.1", "GCF_000000002.1"
DNA = {f"{ONE}/{ONE}_x_genomic.fna": fasta(c=CONTIG), f"{ONE}/cds_from_genomic.fna": ">c\nATG\n"}


@pytest.mark.parametrize(
    ("kind", "members", "source"),
    [
        ("annotation", {f"{ONE}/genomic.gbff": GENBANK}, "genbank"),
        (
            "annotation",
            {f"{ONE}/genomic.gbff.gz": gzip.compress(GENBANK.encode())} | DNA,
            "genbank",
        ),
        ("annotation", {f"{ONE}/genomic.gff": GFF3.partition("##FASTA")[0]} | DNA, "gff3"),
        ("annotation", {f"{ONE}/genomic.gtf": GTF} | DNA, "gtf"),
        ("annotation", {"GCA_000000001.3/genomic.gbff": GENBANK} | DNA, "genbank"),
        ("proteins", {f"{ONE}/protein.faa": PROTEINS} | DNA, "proteins"),
    ],
)
def test_the_right_members_are_read(tmp_path, kind, members, source):
    path = package(tmp_path, members)
    genes = ingest(**{kind: path}, settings=GeneSettings())
    assert (proteins(genes), genes.summary["source"]) == ({"a": A, "b": B, "c": C}, source)
    assert list(tmp_path.iterdir()) == [path]


def test_an_assembly_is_all_its_chromosomes_and_no_more(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "kinloom.genes.calling.call_genes", lambda _, genome, *rest: seen.extend(genome.contigs)
    )
    members = {f"{ONE}/{name}.fna": fasta(**{name: CONTIG}) for name in ("chr1", "chr2", "rna")}
    with pytest.raises(DataError, match="no genes were found in its 840 bases"):
        ingest(assembly=package(tmp_path, members), settings=GeneSettings())
    assert seen == ["chr1", "chr2"]


def test_the_accession_chooses_among_several(tmp_path):
    path = package(tmp_path, {f"{ONE}/protein.faa": PROTEINS, f"{TWO}/protein.faa": fasta(x=B)})
    for accession in (TWO, TWO[:-2]):
        assert proteins(ingest(proteins=path, settings=GeneSettings(accession=accession))) == {
            "x": B
        }
    for kind, accession, message in [
        ("proteins", None, f"{ONE}, {TWO}.*`accession`"),
        ("proteins", "GCF_9", f"GCF_9 is not in .*{ONE}, {TWO}"),
        ("annotation", ONE, "no annotation .* under `proteins`"),
    ]:
        with pytest.raises(DataError, match=message):
            ingest(**{kind: path}, settings=GeneSettings(accession=accession))


def test_faulty_packages_are_named(tmp_path, monkeypatch):
    def refused(path, message):
        with pytest.raises(DataError, match=f"ncbi_dataset.zip.*{message}"):
            ingest(proteins=path, settings=GeneSettings())

    member = f"{ONE}/protein.faa"
    refused(package(tmp_path, {member: ">a\nMK!\n"}), "protein.faa, line 2")
    refused(package(tmp_path, {member: "\n" * 3_000_000}), "200 times its packed size")
    refused(package(tmp_path, {member: PROTEINS}, zipfile.ZIP_BZIP2), "another method")
    path = package(tmp_path, {member: PROTEINS}, zipfile.ZIP_STORED)
    whole = path.read_bytes()
    for damaged in (whole[:-30], whole.replace(B.encode(), C.encode())):
        path.write_bytes(damaged)
        refused(path, "damaged or cut short")
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 100)
    refused(package(tmp_path, {member: PROTEINS}), "limit of 100 bytes")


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
