"""Writes results/report.html."""

from pathlib import Path

from kinloom.pipeline.fence import Fence
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.results import REPORT
from kinloom.report.page import write_report


def run(resources: Resources, homology: str, *subsets: str) -> None:
    with Fence().replacing(REPORT.parent, [REPORT.name]) as folder:
        write_report(list(subsets), Path(homology), folder / REPORT.name)
