"""Fails the run if a genome was rejected, once everything else is finished."""

import csv

from kinloom.errors import DataError
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.results import OVERVIEW


def run(resources: Resources) -> None:
    with OVERVIEW.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if causes := [f"{row['name']}: {row['notes']}" for row in rows if row["status"] == "rejected"]:
        heading = (
            "everything else is finished, but these genomes are rejected. Correct or remove them:"
        )
        raise DataError("\n  ".join([heading, *causes]))
