import os
import sys
from pathlib import Path

import pytest

from support.slurm import slurm  # noqa: F401 (a fixture)

# kinloom, snakemake and mpiexec are those of the environment under test.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
os.environ["BLAST_USAGE_REPORT"] = "false"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of processes


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr}"
    return report
