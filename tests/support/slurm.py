"""A real Slurm cluster, for the tests that ask for it."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from support.programs import REPOSITORY, run

SANDBOX = REPOSITORY / "tests/support/slurm-sandbox"


def free_ports():
    """The first of three in a row, below the range that outgoing connections use."""
    # Test workers may start their clusters at the same moment.
    lowest = 16817 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for first in range(lowest, lowest + 1000, 10):
        probes = [socket.socket() for _ in range(3)]
        try:
            for port, probe in enumerate(probes, first):
                probe.bind(("127.0.0.1", port))
            return first
        except OSError:
            continue
        finally:
            for probe in probes:
                probe.close()
    raise RuntimeError("no free ports for Slurm")


@pytest.fixture(scope="session")
def slurm():
    """The environment of a real two-node Slurm cluster on loopback."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ss")
    if missing := [program for program in programs if not shutil.which(program, path=path)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    # Not under pytest's private folder: munged wants a path that everyone may enter.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        settings = {"SANDBOX_PORT": str(free_ports()), "SANDBOX_MEM_MB": "16000"}
        exports = run(SANDBOX, "start", Path(folder), env=settings).stdout
        try:
            variables = run("bash", "-c", f"{exports}\nenv -0").stdout.split("\0")
            yield dict(variable.split("=", 1) for variable in variables if variable)
        finally:
            run(SANDBOX, "stop", folder)
