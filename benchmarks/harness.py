"""What the benchmarks share: timing whole processes and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
os.environ["BLAST_USAGE_REPORT"] = "false"
# An installed package has bytecode; a checkout must be allowed to write its own.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest single process


def timed(*command: object, cwd: Path | None = None) -> Timing:
    """Run a command to its end; its output is shown only if it fails."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{process.args} failed:\n{output.read().decode()[-4000:]}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def run_workflow(proteomes: Sequence[str], engine: str) -> float:
    """Build a project in the current folder, with genomes named after their files."""
    genomes = {
        Path(file).name.split(".")[0]: {"proteins": file, "isoforms": "all"} for file in proteomes
    }
    Path("config").mkdir(exist_ok=True)
    config = {"genomes": genomes, "homology": {"engine": engine}}
    Path("config/config.yaml").write_text(json.dumps(config))
    return timed("kinloom", "run", "--cores", 2).seconds
