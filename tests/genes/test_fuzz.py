"""Damaged input gives genes or a DataError, and oversized input is refused in little memory."""

import gzip
import random
import re
import sys

import pytest
from genes.samples import (
    CONTIG,
    EMBL,
    GENBANK,
    GFF3,
    GTF,
    PROTEINS,
    column,
    fasta,
    genbank,
    gff3,
    read,
    read_back,
)

from kinloom.errors import DataError
from kinloom.genes import limits

from support.fuzz import ROUNDS, damaged
from support.programs import run

WORDS = """
    0 1 -1 419 421 500 99999999999999999999 // ##FASTA ORIGIN LOCUS CDS gene bp %0A %FF
    join( order( complement( one-of( c: Parent=c ID=a part=1 pseudo isoform_of=x
"""
TRICKY_GFF3 = gff3(
    [
        "c region 1 420 + . ID=c;Is_circular=true",
        "c CDS 400 450 - 0 ID=x;start_range=.,400;transl_except=(pos:403..405%2Caa:Sec)",
        "c CDS 1 30 + 0 ID=y;part=1;transl_table=4;translation=MK",
        "c CDS 200 260 - 1 ID=y;part=2",
        "c gene 1 123 + . ID=g",
        "c CDS 1 123 + 0 ID=a;Parent=g,t",
        "c CDS 31 123 + 0 ID=b;Parent=g",
    ],
    c=CONTIG,
)
TRICKY_GENBANK = genbank(
    [
        'CDS complement(join(<400..420,1..>30)) /locus_tag="x" /codon_start=2',
        'CDS 1..123 /gene="y" /transl_except=(pos:4..6,aa:Sec)',
        'CDS join(31..60,c:61..123) /gene="y" /translation="MK"',
    ],
    CONTIG,
    topology="circular",
)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("proteins", PROTEINS),
        *(("annotation", text) for text in (GFF3, TRICKY_GFF3, GENBANK, TRICKY_GENBANK)),
        ("annotation", EMBL),
        ("annotation", f"{GTF}##FASTA\n{fasta(c=CONTIG)}"),
        ("annotation", GFF3.replace("\t+\t", "\t.\t").replace("\nc\t", "\nother\t")),
    ],
    ids=["fasta", "gff3", "tricky gff3", "genbank", "tricky genbank", "embl", "gtf", "vague gff3"],
)
def test_damage_never_crashes_a_reader(tmp_path, kind, content):
    accepted = 0
    for seed in range(ROUNDS):
        try:
            genes = read(tmp_path, **{kind: damaged(content, random.Random(seed), WORDS)})
        except DataError as error:
            assert str(error).startswith(str(tmp_path)), seed
            continue
        accepted += 1
        ids = column(genes, "gene_id")
        assert len(set(ids)) == len(ids) and all(len(name.split()) == 1 for name in ids), seed
        assert all(re.fullmatch("[A-Z]+", letters) for letters in column(genes, "protein")), seed
        if seed % 5 == 0 and is_intact(genes, (tmp_path / kind).read_bytes(), content):
            assert (
                read_back(tmp_path, genes, fasta(c=CONTIG)).table.to_pylist()
                == genes.table.to_pylist()
            ), seed
    assert 0.1 * ROUNDS < accepted < ROUNDS


def is_intact(genes, damaged_content, content):
    """Whether the damage has spared the sequence, so that the export can be read back."""
    sequence = re.search(r"(?s)(##FASTA|ORIGIN|SQ   ).*|$", content)[0].encode()
    return sequence and damaged_content.endswith(sequence) and set(column(genes, "contig")) == {"c"}


REFUSE_UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from kinloom.errors import DataError
from kinloom.genes.readers import genbank, gff_genes
from kinloom.genes.settings import GeneSettings
from kinloom.genes.ingest import ingest

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100_000_000,) * 2)
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        ingest(**{path.stem: path}, settings=GeneSettings())
    except DataError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_gigabytes_of_one_record_are_refused_in_100_megabytes(tmp_path):
    in_a_feature = genbank(['CDS 1..9 /note="x'], "ACGT", with_sequence=False).removesuffix("//\n")
    cases = [
        ("proteins", ">p\n", "E"),
        ("proteins", ">p\n", "MKVLE\n"),
        ("proteins", ">p ", "x"),
        ("assembly", ">c\n", "E"),
        ("annotation", "##gff-version 3\nc\t", "x"),
        ("annotation", "LOCUS ", "x"),
        ("annotation", in_a_feature, " " * 21 + "words\n"),
    ]
    for number, (kind, head, filler) in enumerate(cases):
        megabyte = gzip.compress(filler.encode() * (1_000_000 // len(filler)))
        (tmp_path / f"{kind}.{number}").write_bytes(gzip.compress(head.encode()) + megabyte * 2000)
    refusals = run(sys.executable, "-c", REFUSE_UNDER_A_CAP, tmp_path).stdout.splitlines()
    assert len(refusals) == len(cases)
    assert all(re.search("over the limit|these are protein", line) for line in refusals)


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_RECORDS", 2, {"proteins": PROTEINS}),
        ("MAX_RECORDS", 2, {"annotation": GFF3}),
        ("MAX_RECORDS", 2, {"annotation": GENBANK}),
        ("MAX_FILE_LETTERS", 100, {"proteins": PROTEINS}),
        ("MAX_FILE_LETTERS", 100, {"annotation": GENBANK}),
        ("MAX_CONTIG_BASES", 100, {"annotation": GENBANK}),
        ("MAX_CONTIG_BASES", 150_000, {"assembly": fasta(c=CONTIG * 400)}),
        ("MAX_ANNOTATED_RESIDUES", 100, {"annotation": GFF3}),
        ("MAX_CALLED_CONTIG_BASES", 100, {"assembly": fasta(c=CONTIG)}),
    ],
)
def test_the_larger_limits_hold_when_lowered(tmp_path, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match=f"limit of .*{value:,} "):
        read(tmp_path, **content)
