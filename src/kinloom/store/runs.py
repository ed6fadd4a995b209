"""Records of past searches, and the time that they predict for new ones."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from kinloom.files import write_json
from kinloom.search.settings import SearchSettings

# Query residues times target residues per core-second, on bacterial proteomes and a recent core.
# A store's own runs replace these once they are long enough to outweigh start-up.
USUAL_SPEED = {"builtin": 1.4e12, "blast": 3e10, "diamond": 4e11, "command": 3e10}
HIGH_SENSITIVITY_COST = 3.5
MIN_MEASURED_CORE_SECONDS = 20


def save_run(homology: Path, run: dict[str, Any]) -> None:
    write_json(homology / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.json", run)


def read_runs(homology: Path) -> list[dict[str, Any]]:
    runs = []
    for path in sorted(homology.glob("runs/[0-9]*.json")):
        with suppress(ValueError, KeyError, TypeError):  # estimates can do without a damaged one
            run = json.loads(path.read_bytes())
            if run["cost"] > 0 and run["core_seconds"] >= 0:
                runs.append(run | {"ended": path.stem})
    return runs


def core_seconds(homology: Path, settings: SearchSettings, cost: float) -> float:
    """How long one core would take over that many query times target residues."""
    runs = read_runs(homology)
    spent = sum(run["core_seconds"] for run in runs)
    if spent >= MIN_MEASURED_CORE_SECONDS:
        return cost * spent / sum(run["cost"] for run in runs)
    slowdown = HIGH_SENSITIVITY_COST if settings.sensitivity == "high" else 1
    return cost * slowdown / USUAL_SPEED[settings.engine]


def spell_duration(seconds: float) -> str:
    return str(timedelta(seconds=max(1, round(seconds))))
