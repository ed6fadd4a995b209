"""The assembler's stages. Each is a job of its own, with any number of ranks."""

import importlib
import logging
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from kinloom.assembly import ASSEMBLY_FILES, STAGES
from kinloom.assembly.job import Job
from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import UsageError
from kinloom.files import flush_to_disk
from kinloom.parallel.world import World

log = logging.getLogger(__name__)


def _make_empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def run_job(job: Job) -> None:
    """Fill the job's folder; the last stage's holds the ASSEMBLY_FILES.

    A fault in the data raises DataError on every rank.
    """
    # Imported late, so that a stage loads no other stage's kernels.
    from kinloom.parallel.exchange import add_up, traffic

    started, sent_before = time.monotonic(), traffic.bytes_sent
    importlib.import_module(f"kinloom.assembly.{job.stage}").run(job)
    megabytes = add_up(job.world, traffic.bytes_sent - sent_before) / 1e6
    log.info(
        "Finished %s in %.1f s; ranks exchanged %.1f MB",
        job.stage,
        time.monotonic() - started,
        megabytes,
    )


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
