"""Breadth-first search on R-MAT graphs, on two cores.

graph.py speed SCALE...          beside the GAP Benchmark Suite's `bfs`, if that is on PATH
graph.py whole SCALE PYTHON      from text to answer, beside NetworKit under that Python
graph.py traffic SCALE           bytes, messages and balance on 4, 8 and 16 ranks
graph.py store PROTEOME...       queries on a store of these, given by absolute paths
"""

import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from kinloom.graph.partition import PEAK_BYTES_PER_EDGE

from harness import header, row, run_workflow, timed

EDGES = "graph.el"
NETWORKIT = """
import sys, networkit
reader = networkit.graphio.EdgeListReader("\\t", 0, continuous=True, directed=False)
search = networkit.distance.BFS(reader.read(sys.argv[1]), int(sys.argv[2]), storePaths=False)
search.run()
with open("networkit.tsv", "w") as file:
    file.writelines(f"{v}\\t{d:.0f}\\n" for v, d in enumerate(search.getDistances()) if d < 1e300)
"""


def generate(scale: str, count: int) -> list[str]:
    """Write the graph. Like Graph500, draw sources evenly from the vertices of its main part."""
    timed("kinloom", "graph", "generate", "--scale", scale, "-o", EDGES)
    timed("kinloom", "graph", "components", EDGES, "-o", "components.tsv")
    labelled = [line.split() for line in Path("components.tsv").read_text().splitlines()[1:]]
    giant = statistics.mode(component for _, component in labelled)
    return random.Random(1).sample([v for v, component in labelled if component == giant], count)


def bfs(sources: list[str], *options: object, ranks: int = 1) -> tuple[float, dict]:
    starts = [word for source in sources for word in ("--source", source)]
    command = "kinloom", "graph", "bfs", EDGES, *starts, "-o", "bfs.tsv", "--stats", "stats.json"
    timing = timed(*(("mpiexec", "-n", ranks) if ranks > 1 else ()), *command, *options)
    return timing.seconds, json.loads(Path("stats.json").read_text())


def speed(*scales: str) -> None:
    header("Scale", "Edges", "Reorder s", "Build s", "Search ms", "GTEPS", "GAP ms", "GAP / ours")
    for scale in scales:
        _, stats = bfs(generate(scale, 17), "--threads", 2)
        seconds, (edges,) = stats["seconds"], stats["edges_per_rank"]
        ours = statistics.fmean(seconds["search"][1:])  # the first loads the kernels
        peer = "", ""
        if shutil.which("bfs"):
            text = subprocess.check_output(["bfs", "-f", EDGES, "-s", "-n", "32"], text=True)
            gap = statistics.fmean(map(float, re.findall(r"Trial Time: +(\S+)", text)))
            peer = f"{1000 * gap:.1f}", f"{gap / ours:.2f}"
        built = seconds["partition"][0] + seconds["build"][0]
        times = f"{seconds['reorder'][0]:.2f}", f"{built:.2f}", f"{1000 * ours:.1f}"
        row(scale, f"{edges:,}", *times, f"{edges / ours / 1e9:.2f}", *peer)


def whole(scale: str, python: str) -> None:
    sources = generate(scale, 1)
    ours, stats = bfs(sources, "--threads", 2)
    peer = timed(python, "-c", NETWORKIT, EDGES, *sources).seconds
    depths = [line.rpartition("\t")[0] for line in Path("bfs.tsv").read_text().splitlines()[1:]]
    same = depths == Path("networkit.tsv").read_text().splitlines()
    header("Scale", "Kinloom s", "Of which reading", "NetworKit s", "Ratio", "Same depths")
    row(
        scale,
        f"{ours:.1f}",
        f"{stats['seconds']['read'][0]:.1f}",
        f"{peer:.1f}",
        f"{peer / ours:.1f}",
        same,
    )


def traffic(scale: str) -> None:
    sources = generate(scale, 8)
    header(
        "Ranks",
        "Partitioning",
        "kB a search",
        "Of block's",
        "Messages",
        "Edges held",
        "Most / mean",
    )
    for ranks in (4, 8, 16):
        # Room for two ranks' shares in one, which halves the parts.
        budget = (16 << int(scale)) * 2 * PEAK_BYTES_PER_EDGE // ranks // 2**20 + 1
        baseline = 0
        for options in (["block"], ["shuffle"], ["hybrid"], ["hybrid", "--memory-mb", budget]):
            _, stats = bfs(sources, "--threads", 1, "--partition", *options, ranks=ranks)
            sent, messages = (stats["sent"][name] / len(sources) for name in ("bytes", "messages"))
            baseline, held = baseline or sent, stats["edges_per_rank"]
            label = options[0] + f", {stats['replicas']} replicas" * (stats["replicas"] > 1)
            counts = f"{sent / 1000:,.1f}", f"{sent / baseline:.2f}", f"{messages:.0f}"
            row(
                ranks, label, *counts, f"{max(held):,}", f"{max(held) / statistics.fmean(held):.2f}"
            )


def store(*proteomes: str) -> None:
    built = run_workflow(proteomes, "builtin")
    components = timed("kinloom", "graph", "components", "-o", "families.tsv").seconds
    genes = [line.split("\t") for line in Path("families.tsv").read_text().splitlines()[1:]]
    header("Command", "Genes printed", "Seconds")
    row(f"kinloom run, {len(proteomes)} genomes", "", f"{built:.1f}")
    row("components", f"{len(genes):,}", f"{components:.2f}")
    found = []
    for _, _, genome, gene, _ in random.Random(1).sample(genes, 12):
        query = "neighbours", gene, "--genome", genome, "--hops", 2, "-o", "near.tsv"
        seconds = timed("kinloom", "graph", *query).seconds
        found.append((seconds, len(Path("near.tsv").read_text().splitlines()) - 1))
    for label, (seconds, count) in (("median", sorted(found)[6]), ("slowest", max(found))):
        row(f"neighbours --hops 2, {label} of 12 genes", f"{count:,}", f"{seconds:.2f}")


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (speed, whole, traffic, store)}
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        benchmarks[sys.argv[1]](*sys.argv[2:])
