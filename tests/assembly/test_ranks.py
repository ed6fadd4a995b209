"""Ranks, threads, buffers and memory change no byte of the results."""

import gzip
import os
import sys

import pytest

from kinloom.assembly import ASSEMBLY_FILES, STAGES

from support.programs import kinloom, run
from support.reads import Assembly, Sequencer, assemble, fastq, reverse_complement

TINY_BUFFERS = {"KINLOOM_BUFFER_BYTES": "3000"}
ONE_STAGE = """
import sys
from pathlib import Path
from kinloom.assembly.settings import AssemblySettings
from kinloom.assembly.stages import run_stage
from kinloom.parallel.world import start
stage, work, one, two, single = sys.argv[1], *map(Path, sys.argv[2:])
run_stage(stage, [(one, two), (single,)], work, AssemblySettings(), start(1))
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Repeats, a thin stretch, a hole, a plasmid and two libraries: every path of the code."""
    sequencer = Sequencer(tmp_path_factory.mktemp("sample"), seed=3)
    dna = sequencer.dna
    short, long, thin, hole = dna(130), dna(900), dna(30), dna(30)
    repeats = [short, long, thin, short, sequencer.mutated(long, 0.01), hole, short, long, "A" * 50]
    genome = "".join(dna(3000) + repeat for repeat in repeats) + dna(3000)
    pairs = [
        pair
        for pair in sequencer.pairs(genome, errors=0.01)
        if not any(genome_part in read for read in pair for genome_part in marks(thin, hole))
    ]
    middle = genome.index(thin)
    pairs += sequencer.pairs(dna(2500), 120, circular=True)
    singles = [pair[0] for pair in sequencer.pairs(dna(2000))] + [genome[middle - 35 : middle + 65]]
    libraries = [sequencer.library(pairs), [sequencer.write(fastq(singles))]]
    return libraries, assemble(libraries, sequencer.folder / "expected")


def marks(*stretches):
    pieces = [stretch[start : start + 10] for stretch in stretches for start in (0, 10, 20)]
    return pieces + [reverse_complement(piece) for piece in pieces]


def options(libraries, output):
    (one, two), (single,) = libraries
    return "assemble", "-1", one, "-2", two, "--single", single, "-o", output


def test_the_sample_needs_every_kind_of_join(sample):
    stats = sample[1].stats
    assert all(stats["joins"].values()) and stats["contigs"]["circular"] == 1
    assert stats["graph"]["removed"]["tips"] and stats["graph"]["removed"]["bubbles"]


@pytest.mark.parametrize(
    ("ranks", "threads", "tiny"), [(1, 1, False), (1, 2, True), (2, 2, False), (3, 1, True)]
)
def test_results_are_identical(sample, tmp_path, ranks, threads, tiny):
    libraries, expected = sample
    limits = ("--memory-mb", 1) if tiny else ()
    finished = kinloom(
        *options(libraries, tmp_path),
        *("--threads", threads, "--ranks", ranks, *limits),
        ranks=ranks,
        env=TINY_BUFFERS if tiny else {},
    )
    assert ("Counting in" in finished.stderr) == ("on the graph in" in finished.stderr) == tiny
    assert Assembly(tmp_path).files == expected.files


def test_each_stage_may_have_another_number_of_ranks(sample, tmp_path):
    libraries, expected = sample
    paths = [path for library in libraries for path in library]
    for stage, ranks in zip(STAGES, (3, 2, 3, 1, 2), strict=True):
        run(sys.executable, "-c", ONE_STAGE, stage, tmp_path, *paths, ranks=ranks)
    assert sorted(path.name for path in (tmp_path / "scaffold").iterdir()) == sorted(ASSEMBLY_FILES)
    assert Assembly(tmp_path / "scaffold").files == expected.files


def test_a_fault_on_one_rank_ends_all_with_one_message(sample, tmp_path):
    (one, two), singles = sample[0]
    cut = tmp_path / "cut.fq.gz"
    cut.write_bytes(gzip.compress(two.read_bytes())[:-200])
    output = tmp_path / "out"
    finished = kinloom(*options([(one, cut), singles], output), ranks=2, check=False)
    assert finished.returncode == 1
    assert finished.stderr.count("cut.fq.gz: the compressed data is damaged") == 1
    assert "Traceback" not in finished.stderr and not list(output.iterdir())


def test_ranks_refuse_to_share_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    finished = kinloom("assemble", "--single", pipe, "-o", tmp_path, ranks=2, check=False)
    assert finished.returncode == 2 and "is a pipe" in finished.stderr
