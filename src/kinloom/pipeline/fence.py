"""Writing into `results/` so that a job left from a killed run cannot overwrite newer files.

Runs are numbered as they are planned. A job first announces its run's number and removes the
drafts of earlier runs. It then writes a draft folder, checks that no later run has been announced,
and renames the files into place. An old job thus fails the check or finds its draft gone, wherever
it was held up. This needs no locks, which are unreliable on NFS.
"""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kinloom.assembly import ASSEMBLY_FILES
from kinloom.errors import SupersededError
from kinloom.files import DRAFT, flush_to_disk, remove, sha256_of, write_json
from kinloom.pipeline.results import RESULTS, record_of

ANNOUNCED = Path("work/fence")
VARIABLE = "KINLOOM_RUN"  # jobs inherit the environment


def _announced() -> list[int]:
    return [int(path.name) for path in ANNOUNCED.glob("*") if path.name.isdecimal()]


def _next_number() -> int:
    return max([time.time_ns(), *(number + 1 for number in _announced())])


def number_this_run() -> None:
    os.environ[VARIABLE] = str(_next_number())


def _move_out(path: Path, draft: Path) -> None:
    """Remove a file by renaming it into the draft, which fails once a later run has taken over."""
    if os.path.lexists(path):
        path.replace(draft / ".removed")


class Fence:
    def __init__(self) -> None:
        self._run = int(os.environ.get(VARIABLE) or _next_number())
        ANNOUNCED.mkdir(parents=True, exist_ok=True)
        (ANNOUNCED / str(self._run)).touch()
        self.confirm()
        remove(ANNOUNCED / str(number) for number in _announced() if number < self._run)
        drafts = (path for at in ("", "*/*/") for path in RESULTS.glob(f"{at}{DRAFT}*.run-*"))
        remove(path for path in drafts if int(path.suffix.removeprefix(".run-")) < self._run)

    def confirm(self) -> None:
        if max(_announced(), default=0) != self._run:  # none is left if work/ was deleted
            raise SupersededError("a later run has taken over, so this job stops.")

    @contextmanager
    def replacing(self, folder: Path, files: Sequence[str], key: str = "") -> Iterator[Path]:
        """Yield a draft folder. Each of `files` is then replaced, or removed if it has no draft.

        The last of them vouches for the others, so it is removed first and written last. Their
        checksums are recorded with `key`, for `is_as_written`.
        """
        draft = folder / f"{DRAFT}{uuid.uuid4().hex[:12]}.run-{self._run}"
        draft.mkdir(parents=True)
        try:
            yield draft
            new = [file for file in files if (draft / file).exists()]
            # An assembly's files get no checksum, as people may curate them.
            checked = (file for file in new if file not in ASSEMBLY_FILES)
            checksums = {file: sha256_of(draft / file) for file in checked}
            self.confirm()
            _move_out(folder / files[-1], draft)
            for file in files:
                if file in new:
                    (folder / file).parent.mkdir(exist_ok=True)
                    (draft / file).replace(folder / file)
                else:
                    _move_out(folder / file, draft)
            flush_to_disk(folder)
            if new:
                write_json(record_of(folder / files[-1]), {"key": key, "checksums": checksums})
        except Exception:
            self.confirm()  # the cause may be that a later run has removed the draft
            raise
        finally:
            remove([draft])
            for emptied in sorted({(folder / file).parent for file in files}, reverse=True):
                with suppress(OSError):
                    emptied.rmdir()
