"""Runs the assembler's stages. Each is a job of its own, with any number of ranks.

A stage is the module or package of its name, with a function `run(job)`. If its data exceed the
memory budget, it works in several passes and keeps the rest in a spill file.
"""

import importlib
import json
import logging
import math
import os
import pickle
import shutil
import tempfile
import time
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from kinloom.assembly import ASSEMBLY_FILES, STAGES
from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import DataError, UsageError
from kinloom.files import flush_to_disk
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

Summary = dict[str, Any]
SUMMARY_FILE = "facts.json"

Item = TypeVar("Item")

DEFAULT_MEMORY_MB = 2000
MB_OUTSIDE_PASSES = 250  # Python, the kernels and the buffers
MAX_PASSES = 128


@dataclass(frozen=True)
class Job:
    """What a stage is given. It leaves its figures to the later stages as a JSON summary."""

    stage: str
    libraries: Sequence[Sequence[Path]]
    work: Path  # holds a folder for each earlier stage
    folder: Path  # empty, for this stage's results
    settings: AssemblySettings
    world: World
    memory_mb: int | None

    def save_summary(self, summary: Summary, name: str = SUMMARY_FILE) -> None:
        if self.world.is_root:
            (self.folder / name).write_text(json.dumps(summary, indent=1) + "\n")

    def summary(self, stage: str, name: str = SUMMARY_FILE) -> Summary:
        return json.loads((self.work / stage / name).read_text())


def reject(message: str) -> NoReturn:
    """Raise an error in the data that every rank has found, so that it is reported once."""
    error = DataError(message)
    error.on_every_rank = True
    raise error


def count_passes(job: Job, size: float) -> int:
    """The passes that keep every rank within its memory budget; this one's work is `size` bytes."""
    budget = job.memory_mb or DEFAULT_MEMORY_MB
    available = max(budget - MB_OUTSIDE_PASSES, budget / 4) * 2**20
    return job.world.comm.allreduce(min(MAX_PASSES, math.ceil(size / available) or 1), max)


class SpillFile(Generic[Item]):
    """Lists of items that wait for their pass, in a temporary file. One pass needs no file."""

    def __init__(self, job: Job, passes: int, items: Iterable[Item] = ()) -> None:
        self.passes = passes
        self._entries: dict[Hashable, list[Any]] = defaultdict(list)
        if passes > 1:
            self._file = tempfile.TemporaryFile(dir=job.folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        for item in items:
            self.put(item)

    def put(self, item: Item, key: Hashable = None) -> None:
        if self.passes == 1:
            self._entries[key].append(item)
        else:
            self._entries[key].append(self._file.seek(0, os.SEEK_END))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def items(self, key: Hashable = None) -> Iterator[Item]:
        for entry in self._entries[key]:
            if self.passes == 1:
                yield entry
            else:
                self._file.seek(entry)
                yield pickle.load(self._file)


def _make_empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def run_job(job: Job) -> None:
    """Fill the job's folder; the last stage's holds the ASSEMBLY_FILES.

    A fault in the data raises DataError on every rank.
    """
    from kinloom.parallel.exchange import add_up, traffic

    started, sent_before = time.monotonic(), traffic.bytes_sent
    # Imported here, so that a stage loads no other stage's kernels.
    importlib.import_module(f"kinloom.assembly.{job.stage}").run(job)
    megabytes = add_up(job.world, traffic.bytes_sent - sent_before) / 1e6
    seconds = time.monotonic() - started
    log.info("Finished %s in %.1f s; ranks exchanged %.1f MB", job.stage, seconds, megabytes)


def run_stage(
    stage: str,
    libraries: Sequence[Sequence[Path]],
    work: Path,
    settings: AssemblySettings,
    world: World,
    memory_mb: int | None = None,
) -> None:
    """Fill `work/stage` from the earlier stages' folders.

    A library is one file, single or interleaved, or a pair. `memory_mb` is one rank's budget.
    """
    world.on_root(lambda: _make_empty(work / stage))
    run_job(Job(stage, libraries, work, work / stage, settings, world, memory_mb))


def _make_work_folder(output: Path) -> Path:
    """Inside the output folder, which is the one place that every rank is sure to see."""
    try:
        output.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=".assembling-", dir=output))
    except OSError as error:
        raise UsageError(
            f"{output}: cannot write results there ({error.strerror}). Give another folder."
        ) from error


def _publish(work: Path, output: Path) -> None:
    for name in ASSEMBLY_FILES:
        flush_to_disk(work / STAGES[-1] / name)
    for name in ASSEMBLY_FILES:
        (work / STAGES[-1] / name).replace(output / name)
    log.info("Wrote %s in %s", ", ".join(ASSEMBLY_FILES), output)


def assemble(
    libraries: Sequence[Sequence[Path]],
    output: Path,
    settings: AssemblySettings,
    world: World,
    memory_mb: int | None = None,
) -> None:
    """Run every stage and leave the ASSEMBLY_FILES in `output`. Its other files stay."""
    work = world.on_root(lambda: _make_work_folder(output))
    try:
        for stage in STAGES:
            run_stage(stage, libraries, work, settings, world, memory_mb)
        world.on_root(lambda: _publish(work, output))
    finally:
        if world.is_root:
            shutil.rmtree(work, ignore_errors=True)
