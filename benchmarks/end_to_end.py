"""From reads and finished genomes to orthogroups, beside MEGAHIT, Prodigal and Proteinortho.

Reads are simulated from the isolates' genomes. Every program has two cores.
"""

import argparse
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from assembly_reads import Sample, decompress, simulate
from orthology_runs import groups_of, name_of, run_project

from harness import header, row, timed


def run_peers(reads: dict[str, list[Path]], finished: list[Path]) -> dict[str, float]:
    contigs, seconds = {name_of(file): Path(f"{name_of(file)}.fna") for file in finished}, {}
    for file in finished:
        decompress(file, contigs[name_of(file)])
    seconds["MEGAHIT"] = sum(
        timed("megahit", "-1", first, "-2", second, "-t", 2, "-o", name).seconds
        for name, (first, second) in reads.items()
    )
    contigs |= {name: Path(name, "final.contigs.fa") for name in reads}

    def call(name: str) -> None:
        timed("prodigal", "-q", "-i", contigs[name], "-a", f"{name}.faa", "-o", f"{name}.gbk")

    started = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(call, contigs))
    seconds["Prodigal"] = time.perf_counter() - started
    for proteins in Path().glob("*.faa"):  # Proteinortho refuses Prodigal's stop signs
        proteins.write_text(proteins.read_text().replace("*", ""))
    seconds["Proteinortho"] = timed(
        "proteinortho", "-cpus=2", *sorted(Path().glob("*.faa"))
    ).seconds
    return seconds


def main() -> None:
    def resolved(name: str) -> Path:
        return Path(name).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isolates", type=resolved, nargs="+", required=True)
    parser.add_argument("--finished", type=resolved, nargs="+", required=True)
    parser.add_argument("--depth", type=float, default=50)
    parser.add_argument("--work", type=resolved, required=True, help="reads are kept here")
    parser.add_argument("--prepare", action="store_true", help="only simulate the reads")
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    reads = {
        name_of(file): simulate(
            [Sample(file, "hiseq", options.depth)],
            options.work / f"{name_of(file)}-{options.depth:g}x",
        )
        for file in options.isolates
    }
    if options.prepare:
        return

    def enter(folder: str) -> None:
        shutil.rmtree(options.work / folder, ignore_errors=True)
        (options.work / folder).mkdir()
        os.chdir(options.work / folder)

    enter("kinloom")
    genomes = {name: {"reads": mates} for name, mates in reads.items()}
    ours = run_project(genomes | {name_of(file): {"assembly": file} for file in options.finished})
    our_groups = sum(len(group) > 1 for group in groups_of())
    enter("peers")
    seconds = run_peers(reads, options.finished)
    their_groups = len(Path("myproject.proteinortho.tsv").read_text().splitlines()) - 1
    header("Kinloom s", *(f"{peer} s" for peer in seconds), "Speed", "Our groups", "Their groups")
    speed = f"{sum(seconds.values()) / ours.seconds:.1f}x"
    times = (f"{each:.1f}" for each in (ours.seconds, *seconds.values()))
    row(*times, speed, our_groups, their_groups)


if __name__ == "__main__":
    main()
