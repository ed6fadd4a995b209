"""Break a growing collection at seeded moments, and compare it with an unbroken one.

    python benchmarks/failures.py kill --count 200
    python benchmarks/failures.py damage --count 30
    unshare -rm python benchmarks/failures.py full-disk --count 20
    python benchmarks/failures.py scancel --count 5     # with a Slurm cluster on PATH

After each fault the same command runs again, with no step between but `snakemake --unlock`.
Needs Linux and the `dev` extra. The seed fixes the draws, but not the timing of the jobs.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from faults import processes
from faults.inflict import FAULTS
from faults.lab import Lab, Outcome, Recipe
from harness import header, row


def unbroken(folder: Path, recipe: Recipe, steps: int) -> list[Outcome]:
    lab = Lab(folder / "unbroken", recipe, backdate=False)
    outcomes = []
    for step in range(steps):
        lab.advance(step)
        lab.finish()
        outcomes.append(lab.outcome())
    return outcomes


def campaign(options: argparse.Namespace, folder: Path) -> Counter[str]:
    recipe = Recipe(folder, options.engine)
    expected, counts = unbroken(folder, recipe, options.steps), Counter[str]()
    rng, disk = random.Random(options.seed), folder / "disk"
    disk.mkdir()
    if "full-disk" in options.faults:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", disk], check=True)
    compared = 0
    while counts.total() < options.count:
        lab = Lab(disk / "broken", recipe, backdate=True)
        for step, outcome in enumerate(expected):
            lab.advance(step)
            inflicted = FAULTS[options.faults[compared % len(options.faults)]](lab, rng, counts)
            lab.finish()
            if differing := sorted({name for name, _ in lab.outcome().items() ^ outcome.items()}):
                sys.exit(f"after {inflicted}, {lab.folder} differs in {differing}")
            compared += 1
            print(f"{counts.total()} faults; step {step} is identical after", inflicted, flush=True)
            if counts.total() >= options.count:
                break
        shutil.rmtree(lab.folder)
    if "full-disk" in options.faults:
        subprocess.run(["umount", disk], check=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("faults", nargs="+", choices=FAULTS, help="taken in turn")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=len(Recipe.HISTORY), help="of the history")
    parser.add_argument("--engine", choices=("command", "builtin", "blast"), default="command")
    options = parser.parse_args()

    processes.adopt_orphans()
    folder = Path(tempfile.mkdtemp(prefix="kinloom-failures-"))  # it stays if a check fails
    try:
        counts = campaign(options, folder)
    finally:
        processes.kill(processes.descendants())
    shutil.rmtree(folder)
    header("Fault", "Times")
    for fault, count in sorted(counts.items()):
        row(fault, count)


if __name__ == "__main__":
    main()
