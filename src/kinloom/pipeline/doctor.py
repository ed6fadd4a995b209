"""Checks of the installation and the project. Each one runs the real thing."""

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from kinloom import __version__
from kinloom.errors import KinloomError, ToolError
from kinloom.kernels.cache_folder import CACHE_ROOT
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project
from kinloom.search.command import find_program
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.settings import SearchSettings
from kinloom.shipped import mpiexec
from kinloom.store.writer import confirm_version

PROBE = b"MSKEDLIHFWQRNGVTAYPCMEKLRDAGWQFTNYIHSPVECLKGRMDAWTQYFNVIPHS"
LIBRARIES = ("snakemake", "numba", "mpi4py", "pyarrow", "pyrodigal")
RANKS_PROBE = """
from kinloom.parallel.world import library_name, start
if start(1, 2).is_root:
    print(library_name())
"""


@dataclass(frozen=True)
class Finding:
    subject: str
    passed: bool
    required: bool
    detail: str


def _mpi() -> str:
    launcher = mpiexec()
    command = f"exec {launcher} -n 2 {shlex.join([sys.executable, '-P', '-c', RANKS_PROBE])}"
    try:
        ended = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{launcher} started no job within a minute") from error
    if ended.returncode:
        ours = re.search(r"^kinloom\.errors\.\w+: (.*)", ended.stderr, re.M)
        cause = ours[1] if ours else ended.stderr.strip()[-400:]
        raise ToolError(f"{launcher} failed: {cause}")
    return f"{launcher} starts two ranks of {ended.stdout.strip()} that find each other"


def _kernel_cache() -> str:
    try:
        CACHE_ROOT.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=CACHE_ROOT).close()
    except OSError as error:
        raise KinloomError(f"{error}. Set KINLOOM_CACHE to a folder you may write.") from error
    return str(CACHE_ROOT)


def _libraries() -> str:
    return ", ".join([f"kinloom {__version__}", *(f"{name} {version(name)}" for name in LIBRARIES)])


def _engine(settings: SearchSettings) -> str:
    engine, probe = settings.make_engine(), Sequences.of([PROBE])
    if not len(engine.prepare(probe, Cutoff(1e-5, 100_000), 1).search(probe)["query"]):
        raise ToolError("it ran, but did not match a protein with itself")
    return engine.version()


def _slurm() -> str:
    remedy = "It is needed only for `--profile slurm`."
    return ", ".join(find_program(program, remedy) for program in ("sbatch", "srun", "squeue"))


def _find(subject: str, check: Callable[[], str], required: bool = True) -> Finding:
    try:
        return Finding(subject, True, required, check())
    except KinloomError as error:
        return Finding(subject, False, required, str(error))


def examine(config_files: Sequence[Path]) -> Iterator[Finding]:
    in_use = SearchSettings()

    def project() -> str:
        nonlocal in_use
        opened = Project(config_files or [DEFAULT_CONFIG])
        in_use = opened.collection.search
        confirm_version(opened.homology, in_use)
        return f"{len(opened.collection.genomes)} genomes; hits go to {opened.homology}"

    yield _find("libraries", _libraries)
    yield _find("MPI", _mpi)
    yield _find("kernel cache", _kernel_cache)
    if config_files or DEFAULT_CONFIG.exists():
        yield _find("project", project)
    yield _find(in_use.engine, lambda: _engine(in_use))
    for other in (SearchSettings("blast"), SearchSettings("diamond")):
        if other.engine != in_use.engine:
            yield _find(other.engine, partial(_engine, other), required=False)
    yield _find("Slurm", _slurm, required=False)
