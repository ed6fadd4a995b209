"""The faults. Each takes a project that has new work, and returns what it did to it."""

import os
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random

from kinloom.store.ledger import Ledger
from kinloom.store.manifest import Manifest

from faults import processes
from faults.lab import Lab, Run
from support.programs import run as run_program
from support.projects import pairs_of_ledger

MAX_IN_A_ROW = 6
MAX_CHANGES_AWAITED = 18
PAST_THE_LOCK = "two runs at once, both past the lock"

Strike = Callable[[Run], str | None]


def _folder_dates(lab: Lab) -> list[int]:
    dates = []
    for top in ("store", "results", "work"):
        for folder, *_ in os.walk(lab / top):
            with suppress(FileNotFoundError):
                dates.append(os.stat(folder).st_mtime_ns)  # noqa: PTH116
    return dates


def _while_writing(lab: Lab, rng: Random, counts: Counter[str], strike: Strike) -> list[str]:
    """Strike run after run, each once it has changed the project a random number of times. Aiming
    by the clock would mostly hit Python's imports."""
    struck: list[str] = []
    while not lab.is_finished and len(struck) < MAX_IN_A_ROW:
        run, awaited, fault = lab.start(), rng.randint(1, MAX_CHANGES_AWAITED), None
        dates = _folder_dates(lab)
        for _ in processes.naps(f"the run in {run.log}"):
            awaited -= dates != (dates := _folder_dates(lab))
            if run.process.poll() is not None or (awaited <= 0 and (fault := strike(run))):
                break
        if fault:
            struck.append(fault)
            counts[fault] += 1
        else:
            run.must_succeed()
        lab.is_finished = run.wait()
        (lab / "ballast").unlink(missing_ok=True)
        lab.check_journal()
    return struck


def _victims(snakemake: int) -> dict[str, list[int]]:
    jobs = processes.descendants(snakemake)
    victims = {"Snakemake alone": [snakemake], "Snakemake and its jobs": [snakemake, *jobs]}
    for pid in jobs:
        program, *words = processes.words(pid) or [""]
        ranks = [word for word in processes.words(pid, "environ") if word.startswith("PMI_RANK=")]
        if program.endswith("blastp") or words[:1] == ["-S"]:
            victims["the search tool"] = [pid]
        elif program.endswith("mpiexec"):
            victims["mpiexec"] = [pid]
        elif words[:4] == ["-P", "-m", "kinloom", "step"] and ranks:
            victims["rank 0" if ranks == ["PMI_RANK=0"] else "a worker rank"] = [pid]
        elif words[:4] == ["-P", "-m", "kinloom", "step"]:
            victims["a one-process job"] = [pid]
    return {f"SIGKILL of {name}": pids for name, pids in victims.items()}


def kill(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    def strike(run: Run) -> str:
        victims = _victims(run.process.pid)
        # Some live only for moments, so those that have been spared most are preferred.
        least = min(counts[name] for name in victims)
        (name,) = rng.choices(list(victims), [0.7 ** (counts[name] - least) for name in victims])
        processes.kill(victims[name])
        return name

    return _while_writing(lab, rng, counts, strike)


def scancel(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    def strike(run: Run) -> str | None:
        listed = run_program("squeue", "-h", "--me", "--states=RUNNING", "-o", "%i %Z").stdout
        ours = [job.split()[0] for job in listed.splitlines() if job.endswith(f" {lab.folder}")]
        if ours:
            run_program("scancel", rng.choice(ours))
        return "scancel" if ours else None

    lab.options = ["--profile", "slurm", "--retries", "0"]  # or Snakemake would repair it by itself
    return _while_writing(lab, rng, counts, strike)


def full_disk(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    def strike(run: Run) -> str:
        with suppress(OSError), (lab / "ballast").open("wb", buffering=0) as ballast:
            ballast.write(bytes(shutil.disk_usage(lab.folder).free))
            ballast.truncate(ballast.tell() - 4096 * rng.randint(0, 6))
        return "a full disk"

    return _while_writing(lab, rng, counts, strike)


def damage(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    """Before the new work or after it, when the run seems to have nothing to do."""
    if rng.random() < 0.5 or not (lab / "store").exists():
        lab.finish()
    patterns = {
        "hit segment": "homology/*/segments/hits-*",
        "protein segment": "homology/*/segments/proteins-*",
        "genome segment": "homology/*/segments/genome-*",
        "manifest": "homology/*/manifests/*.json",
        "done marker": "homology/*/receipts/*",
        "label file": "orthology/all/[0-9]*/*",
        "gene table": "genomes/*.parquet",
        "assembly": f"assemblies/{'?' * 24}/contigs.fa",
    }
    files = {kind: sorted((lab / "store").glob(pattern)) for kind, pattern in patterns.items()}
    choices = [(harm, kind) for kind in files if files[kind] for harm in ("cut", "bit-flipped")]
    harm, kind = min(choices, key=lambda choice: (counts[" ".join(choice)], rng.random()))
    path = rng.choice(files[kind])
    if kind == "hit segment":
        manifest = Manifest.load(path.parents[1])
        (segment,) = (each for each in manifest.hits if each.file == path.name)
        lab.excuse(pairs_of_ledger(manifest, Ledger.from_json(segment.covers)))
    content, at = bytearray(path.read_bytes()), rng.randrange(path.stat().st_size - 1)
    content[at] ^= 1 << rng.randrange(8)
    path.write_bytes(content[:at] if harm == "cut" else content)
    lab.finish()
    run_program("kinloom", "verify", cwd=lab.folder, check=False)  # for genomes that have left
    counts[f"{harm} {kind}"] += 1
    return [f"{harm} {kind}"]


def upheaval(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    """Something is deleted or moved, after a finished run or a killed one."""
    killed = kill(lab, rng, Counter()) if rng.random() < 0.5 else []
    if killed:
        processes.wait_for_orphans()
    else:
        lab.finish()
    choices = ("deleted results", "deleted .snakemake", "deleted work", "moved project")
    fault = min(choices, key=lambda choice: (counts[choice], rng.random()))
    if fault == "moved project":
        lab.folder = lab.folder.rename(lab.folder.with_name(f"moved to {rng.randrange(10**6)}"))
    else:
        shutil.rmtree(lab / fault.split()[1], ignore_errors=True)
    lab.is_finished = False
    counts[fault] += 1
    return [*killed, fault]


def two_runs(lab: Lab, rng: Random, counts: Counter[str]) -> list[str]:
    """Snakemake's lock stops one, unless both get past it in the same moment."""
    options = ["--nolock"] * (counts["two runs at once"] > counts[PAST_THE_LOCK])
    for run in (lab.start(*options), Run(lab, *options)):
        run.wait()
    fault = PAST_THE_LOCK if options else "two runs at once"
    counts[fault] += 1
    return [fault]


FAULTS = {
    "kill": kill,
    "scancel": scancel,
    "full-disk": full_disk,
    "damage": damage,
    "upheaval": upheaval,
    "two-runs": two_runs,
}
