"""The files under `work/` by which jobs hand on to each other. All can be made again."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.files import remove

if TYPE_CHECKING:
    from kinloom.pipeline.fence import Fence

ASSEMBLY_WORK = Path("work/assembling")
SUBSET_REQUESTS, OVERVIEW_REQUESTS = Path("work/subsets"), Path("work/overview")
OVERVIEW_DIGEST = OVERVIEW_REQUESTS / "written.txt"


def assembly_work(key: str) -> Path:
    """For an unfinished assembly, whose stages must all come from one version."""
    return ASSEMBLY_WORK / f"{key}-v{ASSEMBLER_VERSION}"


def stage_marker(key: str, stage: str) -> Path:
    """An empty file that says that the stage's folder is complete."""
    return assembly_work(key) / f"{stage}.done"


def request_file(folder: Path, key: str, results_are_current: bool) -> Path:
    """The input of a job that writes into `results/`, with that job's arguments.

    Snakemake judges by dates and by records of its own, both of which a restored backup upsets.
    Kinloom judges by content, and has stale results made again by naming a file that is missing.
    """
    numbers = [int(path.stem.rpartition("-")[2]) for path in folder.glob(f"{key}-*.json")]
    number = max(numbers, default=0) + (not (numbers and results_are_current))
    return folder / f"{key}-{number}.json"


def take_request(path: Path, fence: "Fence") -> dict[str, Any]:
    """For the job that is given this file. It clears away those of earlier runs."""
    others = set(path.parent.glob("*.json")) - {path}
    fence.confirm()
    remove(others)
    return json.loads(path.read_bytes())
