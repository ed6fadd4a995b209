"""Damaged configs, sheets, reads, edge lists and hit tables give a result or one of our errors."""

import gzip
import io
import random
import re
import sys
from pathlib import Path

import pytest

from kinloom.errors import DataError, ToolError, UsageError
from kinloom.graph.commands import write_components
from kinloom.parallel.world import start
from kinloom.project.config import load_collection
from kinloom.search.tabular import parse_tabular

from support.fuzz import ROUNDS, damaged
from support.programs import run
from support.reads import Sequencer, assemble

CONFIG = """\
genomes:
  one: &one {reads: [[a, b], c], k: 31}
  001:
    <<: *one
    trim: no
  two: {annotation: a, assembly: ~/b, genetic_code: 4}
defaults: {min_contig_length: 500}
homology:
  engine: command
  command: sh a {targets}
  evalue: 1e-5
subsets:
  some: {genomes: [one, 001], method: strains}
"""
SHEET = 'name,reads_1,reads_2,proteins,k,note\none,a;c,b;d,,31,"x, y"\n# a comment\n001,,,a,,\n'
SETTINGS = "[ ] { } [] {} &x *one ! !!binary ? | ~ ~nobody null .nan 1e999 -1 0 name reads all ' <<"
HITS = "# a comment\nq0\tt1\t90.5\t10\t1\t0\t1\t10\t1\t10\t1e-9\t50\n" * 2
NUMBERS = "nan inf -1 1e999 99999999999999999999 0x1 1_0 q t 1.5"


def accepted(file, content, words, read, error, rounds=ROUNDS):
    """The share of damaged copies that could be read."""
    count = 0
    for seed in range(rounds):
        file.write_bytes(damaged(content, random.Random(seed), words))
        try:
            read(file)
            count += 1
        except error:
            pass
        except Exception as crash:
            raise AssertionError(f"seed {seed}: {file.read_bytes()[:600]}") from crash
    return count / rounds


@pytest.mark.parametrize("content", [CONFIG, SHEET], ids=["config", "sheet"])
def test_configs_and_sheets(tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "abcd":
        Path(name).touch()

    def read(file):
        load_collection(*([[file], {}] if content is CONFIG else [[], {"samples": str(file)}]))

    assert 0.02 < accepted(Path("file"), content, SETTINGS, read, UsageError) < 0.9


def test_reads(tmp_path):
    sequencer = Sequencer(tmp_path, seed=1)
    first, second = sequencer.library(sequencer.pairs(sequencer.dna(600)))

    def read(file):
        assemble([[file, second]], tmp_path / "out", k=21)

    assert 0 < accepted(first, first.read_text(), "@ + N ~ !", read, DataError, ROUNDS // 15) < 1


def test_edge_lists(tmp_path):
    def read(file):
        write_components(start(1), file, io.BytesIO(), None)

    edges = '# edges\nfrom,to,weight\n1,2,0.5\n"a b",2,1\n7,007,2\n'
    assert 0.1 < accepted(tmp_path / "edges", edges, NUMBERS, read, DataError, ROUNDS // 3) < 1


def test_a_tools_hits(tmp_path):
    def read(file):
        parse_tabular(file.read_bytes(), "tool", 2, 2)

    assert 0.05 < accepted(tmp_path / "hits", HITS, NUMBERS, read, ToolError) < 0.9


REFUSE_UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from kinloom.assembly.preprocess.fastq import batches
from kinloom.project.config import load_collection
from kinloom.errors import KinloomError

readers = {
    "config": lambda path: load_collection([path], {}),
    "sheet": lambda path: load_collection([], {"samples": str(path)}),
    "reads": lambda path: list(batches(path, 1000)),
}
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100_000_000,) * 2)
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        readers[path.stem](path)
    except KinloomError as error:
        print(repr(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_oversized_files_are_refused_in_100_megabytes(tmp_path):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    cases = {
        "config.deep": b"[" * 1_000_000,
        "config.long": b"[" + b"a," * 5_000_000,
        "config.aliases": f"a0: &a0 x\n{aliases}".encode(),
        "sheet.long": b"name\n" + b"a\n" * 5_000_000,
        "sheet.wide": b"name," * 2_000_000,
        "reads.line": gzip.compress(b"@r\n") + gzip.compress(b"A" * 1_000_000) * 2000,
    }
    for name, content in cases.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "config.huge").open("wb") as file:
        file.truncate(10**10)
    refusals = run(sys.executable, "-c", REFUSE_UNDER_A_CAP, tmp_path).stdout.splitlines()
    assert len(refusals) == len(cases) + 1
    assert all(re.search("over the limit|nest|short reads only", line) for line in refusals)
