"""How the assembler's time and memory follow ranks, threads and the amount of reads.

    python benchmarks/assembly_scaling.py --layouts 1x2 2x1 4x1 -- -1 R1.fq.gz -2 R2.fq.gz

What follows `--` goes to `kinloom assemble`.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from harness import header, row, timed

IDLE = """
import kinloom.cli.main, numpy
from kinloom.kernels.radix import bucket_order
from kinloom.parallel.world import start
start(1)
bucket_order(numpy.zeros(1, int), 1)  # the first kernel brings in the compiler's libraries
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", nargs="+", default=["1x2", "2x1"], metavar="RANKSxTHREADS")
    parser.add_argument("arguments", nargs="+")
    options = parser.parse_args()

    header("Ranks x threads", "Mbp", "Wall s", "CPU s", "Peak MB a rank", "Above idle")
    results = set()
    for layout in options.layouts:
        ranks, threads = layout.split("x")
        launcher = "mpiexec", "-n", ranks
        idle = timed(*launcher, sys.executable, "-c", IDLE)
        with tempfile.TemporaryDirectory() as out:
            arguments = *options.arguments, "-o", out, "--threads", threads, "--ranks", ranks
            run = timed(*launcher, "kinloom", "assemble", *arguments)
            bases = json.loads(Path(out, "stats.json").read_text())["reads"]["bases"]
            results.add(tuple(path.read_bytes() for path in sorted(Path(out).iterdir())))
        seconds = f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}"
        row(
            layout,
            round(bases / 1e6),
            *seconds,
            round(run.peak_mb),
            round(run.peak_mb - idle.peak_mb),
        )
    if len(results) > 1:
        sys.exit("The layouts gave different results.")


if __name__ == "__main__":
    main()
