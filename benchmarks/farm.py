"""The BLAST farm beside plain blastp, on two cores.

    farm.py efficiency|balance|sweep|agreement QUERIES.faa TARGETS.faa
    farm.py strains PROTEOME.faa ...

Inputs may be compressed. Every time is that of a whole process, start-up included.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from xopen import xopen

from harness import header, row, run_workflow, timed

BLOCK_SIZES = (1_000, 2_500, 5_000, 10_000, 20_000, 40_000, 80_000)
TWO_THREADS_BY_QUERY = ("-num_threads", 2, "-mt_mode", 1)


def make_database(targets: str) -> float:
    return timed("makeblastdb", "-in", targets, "-dbtype", "prot").seconds


def blastp(queries: str, targets: str, *options: object) -> float:
    search = "-query", queries, "-db", targets, "-evalue", 1e-5, "-outfmt", 6, "-out", "plain.tsv"
    return timed("blastp", *search, *options).seconds


def farm(queries: str, targets: str, *options: object) -> list[object]:
    files = "-q", queries, "-d", targets, "-o", "farm.tsv", "--stats", "stats.json"
    return ["kinloom", "search", "--engine", "blast", *files, *options]


def per_worker(field: str) -> list[int]:
    return [worker[field] for worker in json.loads(Path("stats.json").read_text())["workers"]]


def efficiency(queries: str, targets: str) -> None:
    database = make_database(targets)
    serial = database + blastp(queries, targets)
    header("Program", "Seconds", "Efficiency")
    row("blastp, serial", f"{serial:.1f}", "")

    def report(label: str, seconds: float) -> None:
        row(label, f"{seconds:.1f}", f"{serial / seconds / 2:.1%}")

    report("farm, 2 threads", timed(*farm(queries, targets, "--threads", 2)).seconds)
    report(
        "farm, 2 ranks", timed("mpiexec", "-n", 2, *farm(queries, targets, "--threads", 1)).seconds
    )
    report("blastp -num_threads 2", database + blastp(queries, targets, "-num_threads", 2))
    report("the same, -mt_mode 1", database + blastp(queries, targets, *TWO_THREADS_BY_QUERY))


def balance(queries: str, targets: str) -> None:
    """Each rank is pinned to a core, and a busy loop takes half of the second one."""
    fast, slow = sorted(os.sched_getaffinity(0))[:2]
    header("Balance", "Seconds", "Blocks, fast : slow", "Residues, fast : slow")
    # A session of its own, as each rank has, for kernels that share a core between sessions.
    loop = ["taskset", "-c", str(slow), sys.executable, "-c", "while True: pass"]
    with subprocess.Popen(loop, start_new_session=True) as hog:
        try:
            for label, options in {
                "static": ("--balance", "static"),
                "dynamic": (),
                "dynamic, blocks of 20,000": ("--block-residues", 20_000),
            }.items():
                command = farm(queries, targets, "--threads", 1, *options)
                ranks = [("-n", 1, "taskset", "-c", core, *command) for core in (fast, slow)]
                seconds = timed("mpiexec", *ranks[0], ":", *ranks[1]).seconds
                shares = (
                    " : ".join(f"{n:,}" for n in per_worker(f)) for f in ("blocks", "residues")
                )
                row(label, f"{seconds:.1f}", *shares)
        finally:
            hog.kill()


def sweep(queries: str, targets: str) -> None:
    header("Query residues per block", "Blocks", "Seconds")
    for size in (*BLOCK_SIZES, None):
        options = ("--block-residues", size) if size else ()
        seconds = timed(*farm(queries, targets, "--threads", 2, *options)).seconds
        row(f"{size:,}" if size else "default", sum(per_worker("blocks")), f"{seconds:.1f}")


def compare(queries: str, targets: str) -> None:
    """The stored hits of a pair against plain.tsv."""
    command = ["kinloom", "hits", Path(queries).stem, Path(targets).stem]
    texts = Path("plain.tsv").read_text(), subprocess.check_output(command, text=True)
    plain, ours = (
        {
            tuple(cells[:10]): (float(cells[10]), cells[11])
            for cells in map(str.split, text.splitlines())
        }
        for text in texts
    )
    wanted, found = {place[:2] for place in plain}, {place[:2] for place in ours}
    strong = {place[:2] for place, (evalue, _) in plain.items() if evalue <= 1e-10}
    shared = [(plain[place], ours[place]) for place in plain.keys() & ours.keys()]
    drift = max(abs(b[0] / a[0] - 1) for a, b in shared if a[0] > 1e-178)
    header(
        "blastp's pairs",
        "Found",
        "At E <= 1e-10",
        "Extra",
        "Other bit scores",
        "E-values differ by",
    )
    row(
        f"{len(wanted):,}",
        f"{len(wanted & found) / len(wanted):.2%}",
        f"{len(strong & found) / len(strong):.2%}",
        f"{len(found - wanted) / len(wanted):.2%}",
        f"{sum(a[1] != b[1] for a, b in shared)} of {len(shared):,}",
        f"at most {drift:.1%}",
    )


def agreement(queries: str, targets: str) -> None:
    run_workflow((queries, targets), "blast")
    make_database(targets)
    blastp(queries, targets, *TWO_THREADS_BY_QUERY)
    compare(queries, targets)


def strains(*proteomes: str) -> None:
    ours = run_workflow(proteomes, "blast")
    plain = sum(map(make_database, proteomes))
    pairs = sorted(product(proteomes, repeat=2), key=lambda pair: pair[0] != pair[1])
    plain += sum(blastp(*pair, *TWO_THREADS_BY_QUERY) for pair in pairs)
    header("Program", "Seconds", "Share")
    row(f"blastp -num_threads 2 -mt_mode 1, {len(pairs)} pairs", f"{plain:.0f}", "1")
    row("kinloom run", f"{ours:.0f}", f"{ours / plain:.2f}")
    compare(*pairs[-1])


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (efficiency, balance, sweep, agreement, strains)}
    if len(sys.argv) < 4 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        names = [f"p{number}.faa" for number in range(len(sys.argv) - 2)]
        for name, source in zip(names, sys.argv[2:], strict=True):
            with xopen(source, "rb") as file:
                Path(scratch, name).write_bytes(file.read())
        os.chdir(scratch)
        benchmarks[sys.argv[1]](*names)
