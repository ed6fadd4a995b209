"""Counts against KMC's and unitigs against BCALM 2's at k = 31, for equality and for speed.

    python benchmarks/assembly_stages.py R1.fq.gz R2.fq.gz --peers kmc bcalm

Reads are not trimmed. They must have no N, at which the peers split a read and Kinloom cuts it.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import dnaio
import numpy as np

from kinloom.assembly.debruijn import Edges
from kinloom.assembly.scaffold.contigs import letters

from harness import header, row, timed

K, MIN_COUNT = 31, 2
FIRST_STAGES = f"""
import sys
from pathlib import Path
from kinloom.assembly.settings import AssemblySettings
from kinloom.assembly import STAGES
from kinloom.assembly.stages import run_stage
from kinloom.parallel.world import start
count, threads, work, *reads = sys.argv[1:]
settings = AssemblySettings(k={K}, min_count={MIN_COUNT}, max_depth=0, trim=False)
world = start(int(threads))
for stage in STAGES[: int(count)]:
    run_stage(stage, [list(map(Path, reads))], Path(work), settings, world)
"""
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def same_spectrum(work: Path) -> bool:
    timed("kmc_tools", "transform", "kmc", "histogram", "kmc.txt", "-ci2", "-cx65535", cwd=work)
    theirs = {count: kmers for count, kmers in np.loadtxt(work / "kmc.txt", int).tolist() if kmers}
    ours = json.loads((work / "spectrum" / "spectrum.json").read_text())
    pairs = zip(ours["counts"], ours["distinct_kmers"], strict=True)
    return theirs == {count: kmers for count, kmers in pairs if count >= MIN_COUNT}


def same_unitigs(work: Path) -> bool:
    """In sequence, and in the sum of their k-mers' counts."""

    def canonical(sequence: str) -> str:
        return min(sequence, sequence.translate(COMPLEMENT)[::-1])

    edges = Edges.load(work / "graph")
    sequences = map(letters, np.split(edges.bases, edges.offsets[1:-1]))
    ours = zip(map(canonical, sequences), edges.counts.tolist(), strict=True)
    with dnaio.open(work / "bcalm.unitigs.fa") as records:
        theirs = [
            (canonical(r.sequence), int(r.name.split("KC:i:")[1].split()[0])) for r in records
        ]
    return sorted(ours) == sorted(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reads", nargs=2, type=lambda name: Path(name).resolve())
    parser.add_argument("--peers", nargs="+", default=["kmc", "bcalm"], choices=["kmc", "bcalm"])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    threads = options.threads
    kmc = f"-k{K}", f"-ci{MIN_COUNT}", "-cs65535", f"-t{threads}", "@reads.txt", "kmc", "."
    bcalm = "-in", "reads.txt", "-kmer-size", K, "-abundance-min", MIN_COUNT, "-nb-cores", threads
    peers = {"kmc": (2, kmc, same_spectrum), "bcalm": (3, (*bcalm, "-out", "bcalm"), same_unitigs)}

    header("Peer", "Its wall s", "Kinloom's", "Ratio", "Same result")
    agreements = []
    for peer in options.peers:
        stages, arguments, agrees = peers[peer]
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            (work / "reads.txt").write_text("".join(f"{path}\n" for path in options.reads))
            ours = timed(sys.executable, "-c", FIRST_STAGES, stages, threads, work, *options.reads)
            theirs = timed(peer, *arguments, cwd=work)
            agreements.append(agrees(work))
        times = theirs.seconds, ours.seconds, theirs.seconds / ours.seconds
        row(peer, *(f"{figure:.1f}" for figure in times), "yes" if agreements[-1] else "NO")
    sys.exit(not all(agreements))


if __name__ == "__main__":
    main()
