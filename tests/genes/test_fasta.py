import bz2
import gzip
import lzma
import random
import sys

import pytest
from genes.samples import GENBANK, GFF3, PROTEINS, A, B, C, column, proteins, read
from xopen import xopen

from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.readers import text
from kinloom.genes.readers.fasta import read_fasta

from support.programs import run


@pytest.fixture
def parse(tmp_path):
    def parse(content, alphabet=None):
        (tmp_path / "in.fa").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return read_fasta(tmp_path / "in.fa", alphabet)

    return parse


AS_SAVED = {
    "plain": lambda content: content.encode(),
    "crlf": lambda content: content.replace("\n", "\r\n").encode(),
    "cr": lambda content: content.replace("\n", "\r").encode(),
    "bom": lambda content: content.encode("utf-8-sig"),
    "blank lines": lambda content: ("\n" + content.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda content: content.replace("\n", " \t\n").encode(),
    "no final newline": lambda content: content.rstrip().encode(),
    "dos end mark": lambda content: content.encode() + b"\x1a",
    "gzip": lambda content: gzip.compress(content.encode()),
    "gzip members": lambda content: b"".join(
        gzip.compress(line.encode()) for line in content.splitlines(True)
    ),
    "bzip2": lambda content: bz2.compress(content.encode()),
    "xz": lambda content: lzma.compress(content.encode()),
}


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize(
    ("kind", "content"),
    [("proteins", PROTEINS), ("annotation", GFF3), ("annotation", GENBANK)],
    ids=["fasta", "gff3", "genbank"],
)
def test_files_as_people_save_them(tmp_path, kind, content, saved):
    genes = read(tmp_path, **{kind: AS_SAVED[saved](content)})
    assert proteins(genes) == {"a": A, "b": B, "c": C}
    assert column(genes, "product")[0] == ("first" if kind == "proteins" else "one, two; 5%")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("mkvLE*", b"MKVLE"),
        ("MKVLE.", b"MKVLE"),
        ("MK*LE*\n", b"MKXLE"),
        ("--MK-V..LE*--", b"MKVLE"),
        ("MUOBZJX?", b"MUOBZJXX"),
        ("; remark\nMKV\n# another\nLE", b"MKVLE"),
        ("   1 mkvlemkvle mkvlemkvle mkvlemkvle mk\n  33 e\n//", b"MKVLE" * 6 + b"MKE"),
        ("MKV\xa0LE   5", b"MKVLE"),
    ],
)
def test_sequences_are_cleaned(parse, body, expected):
    assert parse(f">p\n{body}").sequences == [expected]


def test_ids_come_back_as_given(parse):
    ids = ["gi|1|sp|P1.2|", "a(b):c,d;'e'", "001", "gène", "x" * 1000, "a>b", "001"]
    fasta = parse("".join(f"\ufeff> {name}\tsome  words \nMKVLE\n" for name in ids))
    assert fasta.ids == ids
    assert set(fasta.descriptions) == {"some  words"}


def test_empty_records_and_stray_dna_are_skipped_by_name(parse):
    fasta = parse(f">none\n>stop\n*\n>dna\n{'ACGT' * 20}\n{PROTEINS}>last")
    assert fasta.ids == ["a", "b", "c"]
    assert dict(fasta.skipped) == {
        **dict.fromkeys(["none", "stop", "last"], "empty sequence"),
        "dna": "not a protein",
    }


def test_the_alphabet_is_judged_over_the_whole_file(parse):
    assert parse(">tiny\nGTGG\n" + PROTEINS, "protein").ids == ["tiny", "a", "b", "c"]
    assert parse(">tiny\nGTGG\n", "protein").alphabet == "protein"
    fasta = parse(">rna\nacguacguRYxn\n")
    assert (fasta.alphabet, fasta.sequences) == ("nucleotide", [b"ACGTACGTRYNN"])


@pytest.mark.parametrize(
    ("content", "alphabet", "message"),
    [
        ("", None, "no sequences"),
        (">a\n>b\n", None, "no sequences"),
        ("\nDear all,\n>a\nMKV", None, "line 2: expected a FASTA header"),
        (">a\nMKV\nThis is not a sequence.\n", None, "line 3: .* reads like words"),
        (">a\nMKV\n\n>b\nMKV\nMK9V\n", None, "line 6: '9' cannot be part"),
        (">a\nMKV>b\nMKV\n", None, "line 2: .* new line"),
        (">a\nMKV\n>\nMKV\n", None, "line 3: the header has no ID"),
        (f">{'x' * 1001}\nMKV\n", None, "limit of 1,000 characters"),
        (">gène\nMKV\n".encode("latin-1"), None, "not UTF-8"),
        (PROTEINS.encode("utf-16"), None, "UTF-16"),
        ("@read\nACGT\n+\nIIII\n", None, "this is FASTQ"),
        (GENBANK, None, "this is GenBank"),
        (GFF3, None, "this is GFF3"),
        (">a\n" + "ACGT" * 5, "protein", "these are nucleotide"),
        (">a\n" + "ACGT" * 50_000, "protein", "these are nucleotide"),
        (PROTEINS, "nucleotide", "these are protein"),
        (f">a\n{'ACGT' * 500}\n>b\nMEEL\n", "nucleotide", "line 3: 'b' holds 'E'"),
        (f">a\n{'E' * 100_001}\n>b\nMKV\n", None, "line 1: .* limit of 100,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(parse, content, alphabet, message):
    with pytest.raises(DataError, match=rf"in\.fa.*{message}"):
        parse(content, alphabet)


def test_a_protein_at_the_limit_is_read(parse):
    assert parse(f">a\n{'E' * 100_000}*\n").sequences == [b"E" * 100_000]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_damaged_compression_is_a_data_error(tmp_path, parse, suffix):
    with xopen(tmp_path / f"whole.{suffix}", "w", threads=0) as file:
        file.write(PROTEINS)
    whole = (tmp_path / f"whole.{suffix}").read_bytes()
    assert parse(whole).ids == ["a", "b", "c"]
    for damaged in (whole[:-1], whole[: len(whole) // 2], whole[:12] + b"\xff" * 9 + whole[21:]):
        with pytest.raises(DataError, match="damaged or cut short"):
            parse(damaged)


def test_the_suffix_does_not_matter(tmp_path):
    (tmp_path / "unpacked.faa.gz").write_text(PROTEINS)
    assert read_fasta(tmp_path / "unpacked.faa.gz").ids == ["a", "b", "c"]


@pytest.mark.parametrize("block", [1, 7, 64])
def test_block_edges_change_neither_records_nor_line_numbers(parse, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 20)
    rng = random.Random(block)
    lines = [["E" * rng.randint(1, 90) for _ in range(rng.randint(1, 3))] for _ in range(50)]
    content = "".join(f">p{at}\n" + "\n".join(record) + "\n" for at, record in enumerate(lines))
    assert parse(content).sequences == ["".join(record).encode() for record in lines]
    last_line = content.count("\n") + 1
    with pytest.raises(DataError, match=f"line {last_line}: '!'"):
        parse(content + "E!")


def test_reading_fasta_imports_nothing_heavy():
    modules = run(
        sys.executable, "-c", "import sys, kinloom.genes.readers.fasta; print(*sys.modules)"
    )
    assert not {"Bio", "pyarrow", "pyrodigal", "numpy"} & set(modules.stdout.split())
