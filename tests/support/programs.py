"""Running Kinloom and outside programs for real."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PACKAGE_LIST = Path(__file__).with_name("debian-packages.txt")
_ROWS = [line.split() for line in PACKAGE_LIST.read_text().splitlines() if line[:1] != "#"]
PACKAGE_OF = {program: row[0] for row in _ROWS for program in row[1:]}


def needs(*programs):
    """Skip without these programs; in CI, conftest turns every skip into a failure."""
    unlisted = set(programs) - PACKAGE_OF.keys()
    assert not unlisted, f"CI would not install {unlisted}; add the package to {PACKAGE_LIST}"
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
