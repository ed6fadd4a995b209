"""Where the time went: Snakemake's benchmark of each job, and the search farm's own records."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kinloom.assembly import STAGES as ASSEMBLY_STAGES
from kinloom.report.formatting import counted, duration, moment

LOGS = Path("logs")
# The report's own job, and the verdict after it, have not ended when the page is written.
STAGES = {
    **{f"Assembly: {stage}": [f"assembly/*/{stage}.tsv"] for stage in ASSEMBLY_STAGES},
    "Genes": ["genes/*.tsv"],
    "Search": ["search/*.tsv"],
    "Orthogroups": ["orthogroups/*.tsv"],
    "Checks and tables": ["tools.tsv", "subset/*.tsv", "publish/*.tsv", "overview.tsv"],
}
MAX_SEARCHES, MAX_BLOCKS_DRAWN = 10, 5000


@dataclass(frozen=True)
class Job:
    stage: str
    ended: float
    seconds: float


def read_jobs() -> Iterator[Job]:
    for stage, patterns in STAGES.items():
        for path in (path for pattern in patterns for path in LOGS.glob(pattern)):
            # A job that was killed may have left half a file.
            with suppress(OSError, ValueError, LookupError, TypeError, csv.Error):
                rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
                if 0 <= (seconds := float(rows[0]["s"])) < float("inf"):
                    yield Job(stage, path.stat().st_mtime, seconds)


def stage_times(jobs: list[Job], since: float) -> Iterator[dict[str, Any]]:
    for stage in STAGES:
        if own := [job for job in jobs if job.stage == stage]:
            recent = [job.seconds for job in own if job.ended > since]
            yield {
                "name": stage,
                "jobs": len(recent),
                "seconds": sum(recent),
                "longest": max(recent, default=0),
                "earlier": sum(job.seconds for job in own if job.ended <= since),
            }


def _merged_blocks(timeline: list[list[float]], min_seconds: float) -> list[list[float]]:
    """Start, end and number of blocks, for runs of blocks that last at least that long."""
    spans: list[list[float]] = []
    for start, end in timeline:
        if spans and start - spans[-1][0] < min_seconds:
            spans[-1][1:] = end, spans[-1][2] + 1
        else:
            spans.append([start, end, 1])
    return spans


def _search(run: dict[str, Any]) -> dict[str, Any]:
    workers, seconds = run["workers"], run["seconds"]
    blocks = sum(worker["blocks"] for worker in workers)
    busy = sum(worker["busy_seconds"] for worker in workers) / (seconds * len(workers))
    min_seconds = seconds * len(workers) / MAX_BLOCKS_DRAWN if blocks > MAX_BLOCKS_DRAWN else 0
    ended = datetime.fromisoformat(run["ended"]).replace(tzinfo=UTC).timestamp()
    retried = f" Failed blocks were tried again {counted(run['retries'], 'time')}."
    return {
        "label": f"{moment(ended)} ({duration(seconds)})",
        "sentence": (
            f"{counted(len(workers), 'worker')} on {counted(len(run['nodes']), 'node')} searched "
            f"{counted(blocks, 'block')} in {duration(seconds)}, busy for {busy:.0%} of that time."
            + (retried if run["retries"] else "")
            + (" With so many blocks, a bar stands for several." if min_seconds else "")
        ),
        "workers": [
            {
                "name": f"worker {number} ({worker['node']}, rank {worker['rank']})",
                "spans": _merged_blocks(worker["timeline"], min_seconds),
            }
            for number, worker in enumerate(workers, 1)
        ],
    }


def latest_searches(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    searches = []
    for run in reversed(runs[-MAX_SEARCHES:]):
        with suppress(ValueError, LookupError, TypeError, ZeroDivisionError):  # a damaged record
            searches.append(_search(run))
    return searches
