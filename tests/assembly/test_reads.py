"""FASTQ as people have it: its forms, its faults, and what is trimmed from it."""

import bz2
import gzip
import lzma

import pytest

from kinloom.assembly.preprocess.fastq import ADAPTERS, batches, find_spans
from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import DataError, UsageError

from support.programs import kinloom
from support.reads import Sequencer, assemble, fastq

INSERT = "ACGTTGCATGCCATACCGATTACGGATCCATTGACCATACAC"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    sequencer = Sequencer(tmp_path_factory.mktemp("clean"), seed=1)
    library = sequencer.library(sequencer.pairs(sequencer.dna(4000)))
    return [path.read_bytes() for path in library], assemble([library], sequencer.folder / "out")


def records_of(text):
    lines = text.splitlines(keepends=True)
    return [b"".join(lines[at : at + 4]) for at in range(0, len(lines), 4)]


def interleaved(one, two):
    return b"".join(a + b for a, b in zip(records_of(one), records_of(two), strict=True))


FORMS = {
    "gzip": gzip.compress,
    "two gzip members": lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "no last newline": lambda text: text[:-1],
    "blank lines at the end": lambda text: text + b"\n\n\n",
    "lower case": lambda text: text.translate(bytes.maketrans(b"ACGT", b"acgt")),
    "names in /f and /r": lambda text: text.replace(b"/1", b"/f").replace(b"/2", b"/r"),
    **{
        f"names in {one} and {two}": lambda text, one=one, two=two: text.replace(
            b"/1", one.encode()
        ).replace(b"/2", two.encode())
        for one, two in [("_forward/1", "_reverse/2"), (".FWD", ".REV"), ("_F3", "_R3")]
    },
    "Casava names": lambda text: text.replace(b"/1", b" 1:N:0:1").replace(b"/2", b" 2:N:0:1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(clean, sequencer, assembled, form):
    texts, expected = clean
    assert assembled([sequencer.write(FORMS[form](text)) for text in texts]).files == expected.files


def test_interleaved_reads_are_pairs(clean, sequencer, assembled):
    texts, expected = clean
    assert assembled([sequencer.write(interleaved(*texts))]).files == expected.files


def test_lanes_add_up(clean, sequencer, assembled):
    texts, expected = clean
    halves = slice(300), slice(300, None)
    lanes = [[sequencer.write(b"".join(records_of(t)[half])) for t in texts] for half in halves]
    result = assembled(*lanes)
    assert result.records() == expected.records() and len(result.stats["libraries"]) == 2


def with_line(text, number, line):
    lines = text.split(b"\n")
    lines[number - 1] = line
    return b"\n".join(lines)


FAULTS = {
    r"reads2.fq: the compressed data is damaged": lambda a, b: [a, gzip.compress(b)[:-9]],
    r"reads1.fq: the compressed data is damaged": lambda a, b: [gzip.compress(a)[:-8] + bytes(8)],
    r"reads1.fq, line 3197: the last record is incomplete": lambda a, b: [a[:-150], b],
    r"reads2.fq, line 3200: the qualities and the sequence differ": lambda a, b: [a, b[:-20]],
    r"reads2.fq has 799 reads, but .*reads1.fq has 800": lambda a, b: [
        a,
        b"".join(records_of(b)[:-1]),
    ],
    r"reads1.fq, line 41: .* mate's at .*reads2.fq, line 41": lambda a, b: [
        a,
        with_line(b, 41, b"@x/2"),
    ],
    r"reads1.fq and .*reads2.fq have the same reads": lambda a, b: [a, a],
    r"one has no mate": lambda a, b: [b"".join(records_of(interleaved(a, b))[:-1])],
    r"line 1: expected a line that starts with '@'": lambda a, b: [b">contig\nACGT\n"],
    r"line 7: expected a line that starts with '\+'": lambda a, b: [with_line(a, 7, b"ACGT")],
    r"line 6: .* no DNA base": lambda a, b: [with_line(a, 6, b"MKLE" * 25)],
    r"line 2: .* short reads only": lambda a, b: [fastq(["ACGT" * 2000] * 3)],
    r"reads1.fq: .* short reads only": lambda a, b: [fastq(["ACGT" * 3_000_000])],
    r"the file has no reads": lambda a, b: [b"", b""],
    r"too little depth": lambda a, b: [b"".join(records_of(a)[:40])],
    r"too short for k = 21": lambda a, b: [fastq([INSERT[:18]] * 50)],
    r"no contig of 200 bases": lambda a, b: [fastq([INSERT] * 50)],
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(clean, sequencer, assembled, message):
    with pytest.raises(DataError, match=message) as raised:
        assembled([sequencer.write(text) for text in FAULTS[message](*clean[0])])
    assert raised.value.on_every_rank


def test_a_missing_or_repeated_file_is_named(clean, sequencer, assembled, tmp_path):
    path = sequencer.write(clean[0][0])
    with pytest.raises(DataError, match="absent: there is no such file"):
        assembled([path, tmp_path / "absent"])
    with pytest.raises(DataError, match="is given 2 times"):
        assembled([path, path])


@pytest.mark.parametrize("bad", [{"k": 13}, {"k": 32}, {"k": 129}, {"min_count": 0}])
def test_settings_out_of_range_are_refused(bad):
    with pytest.raises(UsageError, match=next(iter(bad))):
        AssemblySettings(**bad)


def test_the_command_leaves_other_files_alone(clean, sequencer, tmp_path):
    texts, expected = clean
    output = tmp_path / "out"
    (output / "graph").mkdir(parents=True)
    (output / "graph" / "notes").write_text("mine")
    one, two = map(sequencer.write, texts)
    log = kinloom("assemble", "-1", one, "-2", two, "-o", output).stderr
    assert {path.name for path in output.iterdir()} == {*expected.files, "graph"}
    assert (output / "graph" / "notes").read_text() == "mine"
    assert all(f"(override: {name})" in log for name in ("k", "min_count", "insert_size"))
    for bad in (), ("-1", one, "-1", two, "-2", two):
        assert kinloom("assemble", *bad, "-o", output, check=False).returncode == 2


@pytest.mark.parametrize(
    ("read", "qualities", "kept"),
    [
        (INSERT, "", INSERT),
        *[(INSERT + adapter + "ACACGTCTG", "", INSERT) for adapter in ADAPTERS],
        (INSERT + ADAPTERS[0][:7], "", INSERT),
        (INSERT + ADAPTERS[0][:4], "", INSERT + ADAPTERS[0][:4]),
        (ADAPTERS[0] + INSERT, "", ""),
        (ADAPTERS[0][1:] + INSERT, "", ADAPTERS[0][1:] + INSERT),
        (INSERT + "G" * 12 + "T" + "G" * 9, "", INSERT),
        (INSERT + "G" * 6, "", INSERT + "G" * 6),
        (INSERT + "ACGTACGT", "###5####", INSERT),
        ("ACGTN" + INSERT + "NACGT", "", INSERT),
    ],
)
def test_trimming(sequencer, read, qualities, kept):
    (batch,) = batches(sequencer.write(f"@r\n{read}\n+\n{qualities.rjust(len(read), 'I')}\n"), 1)
    spans = find_spans(batch, True)
    assert batch.text[spans.starts[0] :][: spans.lengths[0]].tobytes().decode() == kept


@pytest.mark.parametrize("shift", [0, 31], ids=["Phred+33", "Phred+64"])
def test_poor_tails_are_trimmed_in_either_encoding(clean, sequencer, assembled, shift):
    texts, expected = clean
    library = []
    for text in texts:
        lines = text.splitlines()
        lines[1::4] = [line + b"ACCA" * 5 for line in lines[1::4]]
        lines[3::4] = [bytes(q + shift for q in line + b"#" * 20) for line in lines[3::4]]
        library.append(sequencer.write(b"\n".join(lines)))
    result = assembled(library)
    assert result.records() == expected.records()
    assert result.files["spectrum.json"] == expected.files["spectrum.json"]
