"""Faults that comparable pipelines have had, where no other test covers them."""

import random
import tempfile
from pathlib import Path

import pytest
from xopen import xopen

from kinloom.errors import ToolError
from kinloom.parallel.world import start
from kinloom.pipeline.results import OVERVIEW
from kinloom.search.settings import SearchSettings
from kinloom.search.standalone import search_files
from kinloom.store.ledger import DoneMarkers

from support.in_process import write_overview
from support.programs import needs
from support.proteomes import AMINO_ACIDS, mutate, rows, write_fasta
from support.reads import Sequencer, assemble

ENGINES = [
    "builtin",
    pytest.param("blast", marks=needs("blastp")),
    pytest.param("diamond", marks=needs("diamond")),
]


@pytest.mark.parametrize("engine", ENGINES)
def test_tools_cap_no_hits_and_choke_on_no_id_or_path(bench, engine, monkeypatch):
    """BLAST reports 500 targets and DIAMOND 25 unless told otherwise; makeblastdb takes neither
    long IDs nor a space in a path."""
    Path("scratch é folder").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch é folder").absolute()))
    rng = random.Random(0)
    ancestor = "".join(rng.choices(AMINO_ACIDS, k=50))
    long_id = f"sp|P1|{'x' * 200}(a):[b],c;d"
    family = {f"lcl|{number}|": mutate(rng, ancestor, 0.08) for number in range(520)}
    write_fasta(Path("one.faa"), {long_id: ancestor})
    write_fasta(Path("many.faa"), family)
    search_files(start(2), Path("one.faa"), Path("many.faa"), Path("hits"), SearchSettings(engine))
    found = Path("hits").read_text()
    assert {(row[0], row[1]) for row in rows(found)} == {(long_id, target) for target in family}


def test_a_tool_that_dies_of_a_signal_after_some_hits_commits_nothing(bench):
    line = "q0 t0 90 9 0 0 1 9 1 9 1e-9 50".replace(" ", "\t")
    Path("tool.sh").write_text(f"printf '{line}\\n'; kill -ILL $$")
    bench.settings = {"engine": "command", "command": "sh tool.sh {targets}"}
    with pytest.raises(ToolError, match="signal 4"):
        bench.run("g0")
    assert (bench.manifest.hits, DoneMarkers(bench.project.homology).read()) == ([], {})


def test_one_genome_under_two_names_is_warned_of_whatever_its_ids(bench):
    proteins = reversed(bench.proteomes["g0"].values())
    write_fasta(Path("twin.faa"), {f"other{n}": protein for n, protein in enumerate(proteins)})
    bench.run("g0", "g1", "twin")
    write_overview()
    notes = [row[-1] for row in rows(OVERVIEW.read_text())[1:]]
    assert notes == ["", "", "Likely duplicated: its sequence is that of g0. Check the paths."]


def with_qualities(text, change):
    lines = text.split(b"\n")
    lines[3::4] = map(change, lines[3::4])
    return b"\n".join(lines)


QUALITIES = {
    "Phred+64": lambda line: bytes(letter + 31 for letter in line),
    "all 40, which is also 9 in Phred+64": lambda line: b"I" * len(line),
    "all 30, as SRA Lite has them": lambda line: b"?" * len(line),
    "all 93": lambda line: b"~" * len(line),
}


@pytest.mark.parametrize("form", QUALITIES)
def test_any_quality_encoding_in_zstd_gives_the_genome(tmp_path, form):
    sequencer = Sequencer(tmp_path, seed=1)
    library = sequencer.library(sequencer.pairs(sequencer.dna(3000)))
    expected = assemble([library], tmp_path / "plain").records()
    for path in library:
        text = with_qualities(path.read_bytes(), QUALITIES[form])
        with xopen(path, "wb", format="zst", threads=0) as file:
            file.write(text)
    assert assemble([library], tmp_path / "out").records() == expected
