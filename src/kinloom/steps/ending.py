"""The end of a run. It needs no heavy library, and so takes little time."""

import csv

from kinloom.errors import DataError
from kinloom.steps.results import OVERVIEW


def refuse_rejected() -> None:
    with OVERVIEW.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if causes := [f"{row['name']}: {row['notes']}" for row in rows if row["status"] == "rejected"]:
        heading = (
            "everything else is finished, but these genomes are rejected. Mend or remove them:"
        )
        raise DataError("\n  ".join([heading, *causes]))
