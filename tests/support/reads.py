"""Small genomes and reads for the assembler's tests, and its results read back."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinloom.assembly import stages
from kinloom.assembly.settings import AssemblySettings
from kinloom.parallel.world import start


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def canonical(sequence):
    return min(sequence, reverse_complement(sequence))


def occurs_in(sequence, genome):
    return sequence in genome or reverse_complement(sequence) in genome


def letters(codes):
    return "".join("ACGT"[code] for code in codes)


def fastq(reads, suffix=""):
    return "".join(f"@r{n}{suffix}\n{read}\n+\n{'I' * len(read)}\n" for n, read in enumerate(reads))


class Sequencer:
    def __init__(self, folder, seed):
        self.folder = folder
        self.random = np.random.default_rng(seed)
        self.files = 0

    def dna(self, length):
        return letters(self.random.integers(0, 4, length))

    def mutated(self, sequence, rate):
        bases = list(sequence)
        for place in self.random.integers(0, len(bases), self.random.binomial(len(bases), rate)):
            bases[place] = "ACGT"[("ACGT".index(bases[place]) + self.random.integers(1, 4)) % 4]
        return "".join(bases)

    def pairs(self, genome, depth=40, length=100, insert=300, errors=0.003, circular=False):
        count = int(depth * len(genome) / (2 * length))
        sizes = self.random.normal(insert, insert / 10, count).astype(int)
        starts = self.random.integers(0, len(genome) - (0 if circular else sizes - 1), count)
        doubled = genome * 2
        pairs = []
        for first, size, flip in zip(starts, sizes, self.random.random(count) < 0.5, strict=True):
            fragment = doubled[first : first + size]
            ends = fragment[:length], reverse_complement(fragment[-length:])
            pairs.append([self.mutated(end, errors) for end in ends[:: -1 if flip else 1]])
        return pairs

    def write(self, text):
        self.files += 1
        path = self.folder / f"reads{self.files}.fq"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def library(self, pairs):
        return [self.write(fastq([pair[n] for pair in pairs], f"/{n + 1}")) for n in (0, 1)]


@dataclass(frozen=True)
class Assembly:
    folder: Path

    def records(self, name="contigs.fa"):
        entries = (self.folder / name).read_text().split(">")[1:]
        return {lines[0]: "".join(lines[1:]) for lines in map(str.splitlines, entries)}

    @property
    def contigs(self):
        return list(self.records().values())

    @property
    def scaffolds(self):
        return list(self.records("scaffolds.fa").values())

    @property
    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    @property
    def files(self):
        return {name: (self.folder / name).read_bytes() for name in stages.ASSEMBLY_FILES}


def assemble(libraries, folder, **settings):
    stages.assemble(libraries, folder, AssemblySettings(**settings), start(2))
    return Assembly(folder)
