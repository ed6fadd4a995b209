"""The built-in engine beside DIAMOND, as whole processes, with the kernels already compiled.

    builtin_speed.py all FASTA...         the pooled files, all against all
    builtin_speed.py add NEW OLD...       the workflow's search job, when NEW joins a store of OLD
    builtin_speed.py pair QUERIES TARGETS one direction
    builtin_speed.py scaling FASTA...     all against all on one core, two threads and two ranks
    builtin_speed.py tenfold FASTA...     ten mutated copies of the pool, all against all

Inputs are protein FASTA, plain or compressed, with IDs that differ between files.
"""

import argparse
import json
import os
import shutil
import tempfile
import zlib
from pathlib import Path

import numpy as np
from Bio import SeqIO
from xopen import xopen

from kinloom.genes.ingest import ingest
from kinloom.genes.settings import GeneSettings
from kinloom.store.genomes import save_genes
from kinloom.store.layout import Store

from harness import Timing, header, row, timed

DIAMOND_MODES = {"default": "--very-sensitive", "high": "--ultra-sensitive"}


def pool(name: str, files: list[Path]) -> str:
    with Path(name).open("wb") as pooled:
        for path in files:
            with xopen(path, "rb") as file:
                shutil.copyfileobj(file, pooled)
    return name


def tenfold(pooled: str) -> str:
    """Each copy has three letters in ten redrawn, alike in proteins that were identical."""
    amino_acids = np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", np.uint8)
    with Path("tenfold").open("wb") as file:
        for number, record in enumerate(SeqIO.parse(pooled, "fasta")):
            letters = np.frombuffer(bytes(record.seq), np.uint8)
            rng, shape = np.random.default_rng(zlib.crc32(letters)), (10, len(letters))
            copies = np.where(rng.random(shape) < 0.3, rng.choice(amino_acids, shape), letters)
            for copy, mutated in enumerate(copies):
                file.write(b">%d.%d\n%s\n" % (number, copy, mutated.tobytes()))
    return "tenfold"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", choices=["all", "add", "pair", "scaling", "tenfold"])
    parser.add_argument("files", type=lambda name: Path(name).resolve(), nargs="+")
    parser.add_argument("--sensitivity", choices=DIAMOND_MODES, default="default")
    parser.add_argument("--evalue", type=float, default=1e-4)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    def builtin(queries: str, targets: str, threads: int, ranks: int = 1) -> Timing:
        return timed(
            *(("mpiexec", "-n", ranks) if ranks > 1 else ()),
            *("kinloom", "search", "-q", queries, "-d", targets, "-o", "hits"),
            *("--engine", "builtin", "--sensitivity", options.sensitivity),
            *("--evalue", options.evalue, "--threads", threads),
        )

    def update_store(files: list[Path]) -> Timing:
        store, keys = Store(), [f"genome{options.files.index(path)}" for path in files]
        store.open_for_writing()
        for path, key in zip(files, keys, strict=True):
            save_genes(ingest(proteins=path, settings=GeneSettings()), store.genes(key))
        settings = {
            "engine": "builtin",
            "sensitivity": options.sensitivity,
            "evalue": options.evalue,
        }
        command = "kinloom", "step", "search", json.dumps(settings), *keys
        return timed(*command, "--threads", options.threads)

    def diamond(queries: str, targets: str) -> Timing:
        # The database is made beforehand, in DIAMOND's favour.
        timed("diamond", "makedb", "--in", targets, "-d", "database")
        return timed(
            *("diamond", "blastp", "-q", queries, "-d", "database", "-o", "hits", "-k0", "-c1"),
            *(DIAMOND_MODES[options.sensitivity], "-e", options.evalue, "-p", options.threads),
        )

    def report(program: str, timings: list[Timing], baseline: float | None = None) -> float:
        seconds = sum(timing.seconds for timing in timings)
        cpu_seconds = sum(timing.cpu_seconds for timing in timings)
        peak, speed = max(timing.peak_mb for timing in timings), (baseline or seconds) / seconds
        row(program, f"{seconds:.2f}", f"{cpu_seconds:.1f}", f"{peak:.0f}", f"{speed:.2f}x")
        return seconds

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("warm").write_text(">warm\nMKTAYIWDGHRLFECVNPSDEVLKRHGYTW\n")
        builtin("warm", "warm", 1)
        everything, first = pool("all", options.files), pool("first", options.files[:1])
        others = pool("others", options.files[1:])
        header("Program", "Wall s", "CPU s", "Peak MB", "Speed")
        if options.work == "scaling":
            one = report("one thread", [builtin(everything, everything, 1)])
            report("two threads", [builtin(everything, everything, 2)], one)
            report("two ranks", [builtin(everything, everything, 1, ranks=2)], one)
        elif options.work == "tenfold":
            larger = tenfold(everything)
            report("built-in", [builtin(larger, larger, options.threads)])
        elif options.work == "add":
            peer = report("DIAMOND", [diamond(first, everything), diamond(others, first)])
            update_store(options.files[1:])
            report("built-in", [update_store(options.files)], peer)
        else:
            sides = (first, others) if options.work == "pair" else (everything, everything)
            peer = report("DIAMOND", [diamond(*sides)])
            report("built-in", [builtin(*sides, options.threads)], peer)


if __name__ == "__main__":
    main()
