"""The end of a run. It needs no heavy library, and so takes little time."""

import atexit
import csv
import gc
import threading
from pathlib import Path

from kinloom.errors import DataError
from kinloom.files import DRAFT, remove

RESULTS = Path("results")
OVERVIEW = RESULTS / "genomes.tsv"


def clear_drafts() -> None:
    """Those of killed jobs. At the top of `results/`, a user's own command may be writing."""
    for pattern in ("genomes/*/{}*", "orthology/**/{}*", "{}*-genomes.tsv", "{}*-report.html"):
        remove(RESULTS.glob(pattern.format(DRAFT)))


def refuse_rejected() -> None:
    with OVERVIEW.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if causes := [f"{row['name']}: {row['notes']}" for row in rows if row["status"] == "rejected"]:
        heading = (
            "everything else is finished, but these genomes are rejected. Mend or remove them:"
        )
        raise DataError("\n  ".join([heading, *causes]))


def exit_promptly() -> None:
    """For Snakemake, which would wait a second for its scheduler's timers, and then collect the
    garbage of all that it has imported."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "Scheduler" in repr(thread.function):
            thread.cancel()
    atexit.register(gc.freeze)
