"""Assemble seeded tandem arrays from ART's reads, and compare each result with the truth.

python benchmarks/assembly_tandems.py --first 5000 --count 200
python benchmarks/assembly_tandems.py --genome GENOME.fa --array 23558 24008 --count 20
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinloom.assembly import stages
from kinloom.assembly.settings import AssemblySettings
from kinloom.parallel.world import start

from harness import header, row, timed

FLANK_BASES = 4000
MARGIN_BASES = 50  # beside the array, which are judged with it
WORD_BASES = 20
OUTCOMES = "crossed", "broken", "wrong"


@dataclass(frozen=True)
class Case:
    kind: str
    genome: str
    start: int
    end: int
    depth: int


def random_case(seed: int) -> Case:
    """Two to eight copies, and part of another, of 20 to 300 bases. Odd seeds' copies differ."""
    random = np.random.default_rng(seed)
    period = round(20 * 15 ** random.random())
    length = int(period * (random.integers(2, 9) + random.random() * random.integers(2)))
    array = np.resize(random.integers(0, 4, period), length)
    if seed % 2:
        places = random.choice(length, max(1, round(length * random.uniform(0.002, 0.03))), False)
        array[places] = (array[places] + random.integers(1, 4, len(places))) % 4
    before, after = random.integers(0, 4, (2, FLANK_BASES))
    genome = "".join("ACGT"[base] for base in np.concatenate([before, array, after]))
    kind = "nearly exact" if seed % 2 else "exact"
    return Case(kind, genome, FLANK_BASES, FLANK_BASES + length, round(20 * 5 ** random.random()))


def reverse_complement(sequence: str) -> str:
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def judge(case: Case, sequences: list[str]) -> str:
    """`wrong` if a stretch without N has any of the array and is not the truth there."""
    truth = case.genome[case.start - MARGIN_BASES : case.end + MARGIN_BASES]
    words = {truth[at : at + WORD_BASES] for at in range(len(truth) - WORD_BASES + 1)}
    outcome = "broken"
    for piece in (piece for sequence in sequences for piece in re.split("N+", sequence)):
        for strand in piece, reverse_complement(piece):
            hits = [at for at in range(len(strand)) if strand[at : at + WORD_BASES] in words]
            if not hits:
                continue
            stretch = strand[max(0, hits[0] - WORD_BASES) : hits[-1] + 2 * WORD_BASES]
            # A word that is its own reverse complement is found on the wrong strand too.
            if stretch not in case.genome and reverse_complement(stretch) not in case.genome:
                return "wrong"
            if truth in strand:
                outcome = "crossed"
    return outcome


def read_fasta(path: Path) -> list[str]:
    return ["".join(entry.splitlines()[1:]) for entry in path.read_text().split(">")[1:]]


def assemble(case: Case, seed: int, folder: Path) -> list[str]:
    (folder / "genome.fa").write_text(f">genome\n{case.genome}\n")
    reads = "-ss", "HS25", "-p", "-l", 150, "-m", 400, "-s", 60, "-f", case.depth, "-rs", seed
    timed("art_illumina", *reads, "-na", "-i", "genome.fa", "-o", "reads", cwd=folder)
    library = folder / "reads1.fq", folder / "reads2.fq"
    stages.assemble([library], folder, AssemblySettings(), start(1))
    return read_fasta(folder / "contigs.fa") + read_fasta(folder / "scaffolds.fa")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--genome", type=Path, help="read this at 30x and 50x in turn instead")
    parser.add_argument("--array", type=int, nargs=2, help="where its array starts and ends")
    options = parser.parse_args()
    if bool(options.genome) != bool(options.array):
        parser.error("give --genome and --array together")

    tally: Counter[tuple[str, str]] = Counter()
    for seed in range(options.first, options.first + options.count):
        if options.genome:
            genome, (first, end) = read_fasta(options.genome)[0], options.array
            case = Case(options.genome.stem, genome, first, end, 30 if seed % 2 else 50)
        else:
            case = random_case(seed)
        with tempfile.TemporaryDirectory() as folder:
            outcome = judge(case, assemble(case, seed, Path(folder)))
        tally[case.kind, outcome] += 1
        if outcome == "wrong":
            print(f"Seed {seed} is wrong: {case.end - case.start} bases at {case.depth}x")
    header("Arrays", *map(str.capitalize, OUTCOMES))
    for kind in sorted({kind for kind, _ in tally}):
        row(kind, *(tally[kind, outcome] for outcome in OUTCOMES))
    sys.exit(any(outcome == "wrong" for _, outcome in tally))


if __name__ == "__main__":
    main()
