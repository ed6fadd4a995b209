"""Running Kinloom and outside programs for real."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def needs(*programs):
    """Skip without these programs; in CI, conftest turns every skip into a failure."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def run(*command, ranks=1, check=True, env=None, timeout=900, **options):
    launcher = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
    finished = subprocess.run(
        [*launcher, *map(str, command)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        **options,
    )
    assert not check or finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def kinloom(*arguments, **options):
    return run("kinloom", *arguments, **options)
