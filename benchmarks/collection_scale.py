"""A collection of simulated strains: building it, adding a strain, and the everyday commands.

Each size is built from nothing in a folder of its own, and `kinloom plan` is set against what
happens. With --build-only or --skip-build, the long part and the short can be run apart.
"""

import argparse
import os
import re
import shutil
import subprocess
from pathlib import Path

from orthology_runs import configure, simulated_strains

from harness import Timing, header, row, timed


def megabytes() -> float:
    files = (path for folder in ("store", "results") for path in Path(folder).rglob("*"))
    return sum(path.stat().st_size for path in files if path.is_file()) / 1e6


def planned_run(title: str, files: dict[str, Path]) -> None:
    configure(
        {name: {"annotation": file} for name, file in files.items()}, all={"method": "strains"}
    )
    plan = subprocess.check_output(["kinloom", "plan", "--cores", "2"], text=True)
    hours, minutes, seconds = map(int, re.search(r"run: about (\d+):(\d+):(\d+)", plan).groups())
    disk, before = re.search(r"Disk: about (\S+)", plan)[1], megabytes()
    run = timed("kinloom", "run", "--cores", 2)
    report(title, run, f"{megabytes() - before:,.1f}", 3600 * hours + 60 * minutes + seconds, disk)


def report(title: str, run: Timing, *others: object) -> None:
    times = f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}"
    row(title, *times, round(run.peak_mb), *(others or [""] * 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("founder", type=lambda name: Path(name).resolve(), help="protein FASTA")
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--work", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--divergence", type=float, default=0.01)
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--skip-build", action="store_true", help="go on from --build-only")
    options = parser.parse_args()
    header("Work", "Wall s", "CPU s", "Peak MB", "Disk MB", "Planned s", "Planned MB")
    for size in options.sizes:
        folder = options.work / str(size)
        if not options.skip_build:
            shutil.rmtree(folder / "project", ignore_errors=True)
        (folder / "project").mkdir(parents=True, exist_ok=True)
        os.chdir(folder / "project")
        files = simulated_strains(folder, options.founder, size + 1, options.divergence)
        if not options.skip_build:
            planned_run(f"Build {size:,} strains", dict(list(files.items())[:size]))
        if options.build_only:
            continue
        planned_run("Add one", files)
        for command in (
            "run -n",
            "hits strain0 strain1",
            "group OG0000100",
            "compare strain0 strain1",
        ):
            report(f"`kinloom {command}`", timed("kinloom", *command.split()))
        count = sum(path.is_file() for path in Path().rglob("*"))
        row("Files for each genome", f"{count / (size + 1):.1f}", *[""] * 5)


if __name__ == "__main__":
    main()
