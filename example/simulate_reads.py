"""Seeded paired reads from a circular genome: simulate_reads.py GENOME.fna R1.fq.gz R2.fq.gz"""

import sys
from pathlib import Path

import numpy as np
from xopen import xopen

from kinloom.files import atomic
from kinloom.genes.readers.fasta import read_fasta

BASES = np.frombuffer(b"ACGT", np.uint8)
DEPTH = 40
READ_LENGTH = 150
FRAGMENT_MEAN, FRAGMENT_SD = 400, 40
# Quality falls along the read, and each base is wrong as often as its quality says.
QUALITIES = np.linspace(36, 22, READ_LENGTH).round().astype(np.uint8)


def simulate(genome: bytes, outputs: list[Path], seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    codes = np.searchsorted(BASES, np.frombuffer(genome, np.uint8)).clip(0, 3).astype(np.uint8)
    pairs = DEPTH * len(codes) // (2 * READ_LENGTH)
    starts = random.integers(len(codes), size=pairs)
    ends = starts + random.normal(FRAGMENT_MEAN, FRAGMENT_SD, pairs).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(np.append(codes, codes), READ_LENGTH)
    forward, reverse = windows[starts], 3 - windows[ends - READ_LENGTH][:, ::-1]
    flipped = random.random((pairs, 1)) < 0.5
    mates = np.where(flipped, reverse, forward), np.where(flipped, forward, reverse)
    quality_line = (QUALITIES + 33).tobytes()
    for reads, output in zip(mates, outputs, strict=True):
        wrong = random.random(reads.shape, np.float32) < 10 ** (QUALITIES / -10)
        reads[wrong] = (reads[wrong] + random.integers(1, 4, wrong.sum())) % 4
        with atomic(output) as draft, xopen(draft, "wb", threads=0) as file:
            for number, read in enumerate(BASES[reads]):
                file.write(b"@pair%d\n%s\n+\n%s\n" % (number, read.tobytes(), quality_line))


if __name__ == "__main__":
    source, *destinations = map(Path, sys.argv[1:])
    simulate(read_fasta(source, "nucleotide").sequences[0], destinations)
