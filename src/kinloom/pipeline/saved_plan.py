"""The plan of a run, kept for its cluster jobs.

Each such job reads the Snakefile again, perhaps days later, when the config may list other genomes.
"""

import hashlib
import os
import pickle
import time
from contextlib import suppress
from pathlib import Path

from kinloom.files import atomic
from kinloom.pipeline.targets import Targets

FOLDER = Path("work/plans")
VARIABLE = "KINLOOM_PLAN"  # jobs inherit the environment
KEPT_SECONDS = 60 * 24 * 3600


def save_plan(targets: Targets) -> None:
    content = pickle.dumps(targets)
    path = FOLDER / hashlib.sha256(content).hexdigest()[:24]
    with suppress(OSError):  # a project that may not be written can still be planned
        for earlier in FOLDER.glob("[0-9a-f]" * 24):
            if earlier.stat().st_mtime < time.time() - KEPT_SECONDS:
                earlier.unlink()
        with atomic(path) as draft:
            draft.write_bytes(content)
        os.environ[VARIABLE] = path.name


def plan_files() -> list[str]:
    """This run's, if it could be saved. As a job's input, it is newer than any existing result."""
    path = FOLDER / os.environ.get(VARIABLE, "none")
    return [str(path)] if path.is_file() else []


def saved_plan() -> Targets | None:
    return next((pickle.loads(Path(path).read_bytes()) for path in plan_files()), None)
