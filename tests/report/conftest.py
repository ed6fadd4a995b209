import shutil
from pathlib import Path

import pytest

from kinloom.pipeline.jobs.report import write_report
from kinloom.pipeline.results import REPORT

from support.browser import PROGRAMS, browser
from support.results import HOMOLOGY


@pytest.fixture(scope="package")
def page():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    with browser() as opened:
        yield opened


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    """Writes a made-up collection's results in the test's folder, and their report."""
    monkeypatch.chdir(tmp_path)

    def write(collection, subsets=None):
        write_report(collection.write(subsets), HOMOLOGY)
        return Path.cwd() / REPORT

    return write
