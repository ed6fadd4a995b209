"""Orthogroups of protein FASTA files, beside the searches that OrthoFinder makes for them.

The truth file has a line for each gene: its group, its ID, and `member` or `uncertain`.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from orthology_runs import groups_of, name_of, run_project

from harness import header, row, timed
from support.evolution import score


def diamond_seconds(proteomes: list[Path]) -> float:
    """Every ordered pair, two at a time. Making the databases is not timed."""
    for file in proteomes:
        timed("diamond", "makedb", "--in", file, "-d", name_of(file))

    def search(pair: tuple[Path, Path]) -> None:
        timed(
            *("diamond", "blastp", "-q", pair[0], "-d", name_of(pair[1])),
            *("-o", "-".join(map(name_of, pair)), "--more-sensitive", "-p", 1, "-e", 0.001),
        )

    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(search, product(proteomes, repeat=2)))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path)
    parser.add_argument("proteomes", type=lambda name: Path(name).resolve(), nargs="+")
    parser.add_argument("--keep", type=Path, help="a new folder to run the project in")
    options = parser.parse_args()
    truth, uncertain = {}, defaultdict(set)
    for group, gene, kind in map(str.split, options.truth.read_text().splitlines()):
        if kind == "member":
            truth[gene] = group
        else:
            uncertain[group].add(gene)

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch, "project")
        folder.mkdir()
        os.chdir(folder)
        ours = run_project({name_of(file): {"proteins": file} for file in options.proteomes})
        accuracy = (f"{value:.1f}" for value in score(groups_of(), truth, uncertain))
        os.chdir(scratch)
        theirs = diamond_seconds(options.proteomes)
    header("Precision", "Recall", "F", "Kinloom's whole run, s", "DIAMOND's searches, s", "Speed")
    row(*accuracy, f"{ours.seconds:.1f}", f"{theirs:.1f}", f"{theirs / ours.seconds:.1f}x")


if __name__ == "__main__":
    main()
