"""Kernels compile once, with a message, whoever starts together and whatever the disk holds."""

import fcntl
import shutil
import sys
from types import SimpleNamespace

import pytest

from support.programs import run

KERNELS = """
from kinloom.kernels.jit import kernel

@kernel
def first(values):
    return values[0]

@kernel
def twice_first(values):
    return 2 * first(values)
"""
# Ranks ask for the same signatures in different orders, which Numba's own cache can mix up.
PROGRAM = """
import logging, sys
import numpy as np
from kinloom.kernels import cache
from kinloom.parallel.world import start
from toy import first, twice_first

logging.basicConfig(level=logging.INFO)
cache.MAX_WAIT_SECONDS = float(sys.argv[1])
world = start(1)
kinds = np.roll(["i4", "f4"], world.rank)
assert [twice_first(np.array([21], kind)) for kind in kinds] == [42, 42]
compiled = world.comm.reduce(sum(f.stats.cache_misses.total() for f in (first, twice_first)))
if world.is_root:
    print(compiled)
"""
NOTICE = "Compiling kernels for this processor, once"


def start(folder, cache, ranks=1, wait=60):
    folder.mkdir(exist_ok=True)
    (folder / "toy.py").write_text(KERNELS)
    env = {"KINLOOM_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    finished = run(
        sys.executable, "-m", "mpi4py", "-c", PROGRAM, wait, ranks=ranks, cwd=folder, env=env
    )
    assert [path.name for path in folder.iterdir()] == ["toy.py"]
    return SimpleNamespace(compiled=int(finished.stdout), log=finished.stderr)


@pytest.fixture(scope="module")
def cold(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return cache, start(tmp_path_factory.mktemp("source"), cache, ranks=3)


def test_ranks_that_start_together_compile_each_kernel_once(cold):
    assert cold[1].compiled == 4
    assert cold[1].log.count(NOTICE) == 1


def test_another_installation_of_the_same_source_compiles_nothing(cold, tmp_path):
    warm = start(tmp_path, cold[0])
    assert warm.compiled == 0 and NOTICE not in warm.log


def test_damaged_code_is_compiled_again_though_a_stalled_process_has_the_lock(cold, tmp_path):
    cache = shutil.copytree(cold[0], tmp_path / "cache")
    lock = next(cache.rglob("twice_first-*.lock"))
    code = bytearray(lock.with_suffix("").read_bytes())
    code[len(code) // 2] ^= 1
    lock.with_suffix("").write_bytes(code)
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert start(tmp_path / "source", cache, wait=0.1).compiled == 1
    assert lock.with_suffix("").read_bytes() != code


def test_a_cache_that_cannot_be_written_costs_a_warning_and_nothing_lands_by_the_source(tmp_path):
    (tmp_path / "file").touch()
    started = start(tmp_path / "source", tmp_path / "file/cache")
    assert started.compiled == 4
    assert started.log.count("Set KINLOOM_CACHE") == 1
