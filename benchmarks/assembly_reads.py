"""Simulated Illumina pairs for the assembly benchmarks, with ART's instrument profiles."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import dnaio
import numpy as np
from xopen import xopen

from harness import timed

# ART's profile, the read length, and the mean and deviation of the fragment length.
INSTRUMENTS = {"hiseq": ("HS25", 150, 400, 50), "miseq": ("MSv3", 250, 550, 70)}
ORIGIN_TO_TERMINUS = 2.0  # the depth ratio in a fast-growing culture
GC_TOLERANCE = 0.10  # depth falls to 61% at this distance from the genome's mean GC


@dataclass(frozen=True)
class Sample:
    genome: Path
    instrument: str
    depth: float
    uneven: bool = False


def _uneven_fragments(sample: Sample, fasta: Path, seed: int) -> None:
    """Fragments whose abundance follows replication and falls with unusual GC content."""
    _, read_length, mean, deviation = INSTRUMENTS[sample.instrument]
    random = np.random.default_rng(seed)
    with dnaio.open(sample.genome) as records, fasta.open("w") as out:
        for number, record in enumerate(records):
            sequence = record.sequence.upper()
            strong = np.cumsum(np.isin(np.frombuffer(sequence.encode(), np.uint8), list(b"GC")))
            wanted = round(sample.depth * len(sequence) / (2 * read_length))
            lengths = random.normal(mean, deviation, 4 * wanted).astype(int).clip(read_length + 20)
            starts = random.integers(0, len(sequence) - lengths)
            gc = (strong[starts + lengths] - strong[starts]) / lengths
            weights = np.exp(-(((gc - gc.mean()) / GC_TOLERANCE) ** 2) / 2)
            weights *= ORIGIN_TO_TERMINUS ** abs(2 * starts / len(sequence) - 1)
            for index, at in enumerate(random.choice(len(gc), wanted, p=weights / weights.sum())):
                out.write(
                    f">f{number}_{index}\n{sequence[starts[at] : starts[at] + lengths[at]]}\n"
                )


def decompress(source: Path, target: Path) -> None:
    with xopen(source, "rb") as packed, target.open("wb") as plain:
        shutil.copyfileobj(packed, plain)


def simulate(samples: list[Sample], prefix: Path, seed: int = 1) -> list[Path]:
    """Two gzipped files with the reads of all the samples. Files already there are kept."""
    mates = [Path(f"{prefix}_{mate}.fq.gz") for mate in (1, 2)]
    if all(path.exists() for path in mates):
        return mates
    fasta, drafts = Path(f"{prefix}.source.fa"), [path.with_suffix(".part.gz") for path in mates]
    with xopen(drafts[0], "wb") as first, xopen(drafts[1], "wb") as second:
        for number, sample in enumerate(samples):
            profile, length, mean, deviation = INSTRUMENTS[sample.instrument]
            if sample.uneven:
                _uneven_fragments(sample, fasta, seed + number)
                amount = ["-amp", "-c", 1]
            else:
                decompress(sample.genome, fasta)
                amount = ["-f", sample.depth, "-m", mean, "-s", deviation]
            common = ["-ss", profile, "-i", fasta, "-p", "-l", length, "-rs", seed + number, "-na"]
            timed("art_illumina", *common, *amount, "-o", f"{prefix}.art")
            for mate, out in ((1, first), (2, second)):
                made = Path(f"{prefix}.art{mate}.fq")
                with made.open("rb") as reads:
                    shutil.copyfileobj(reads, out)
                made.unlink()
    fasta.unlink()
    for draft, path in zip(drafts, mates, strict=True):
        draft.rename(path)
    return mates
