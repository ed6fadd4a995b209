"""Runs one stage of a genome's assembly. Faulty reads give a rejection, not a failed job.

A cluster job can outlive a killed Snakemake, so two jobs may work on one assembly. Each fills a
draft of its own and renames it into place; the first wins, and its folder never changes again.
The `genes` job clears the work folder by renaming it whole, drafts included. So a draft that can
still be renamed was made from complete inputs.
"""

import logging
import shutil
from pathlib import Path

from kinloom.assembly import STAGES
from kinloom.assembly.stages import Job, run_job
from kinloom.errors import DataError, KinloomError
from kinloom.files import atomic, draft_beside, flush_to_disk, remove
from kinloom.parallel.world import World, start
from kinloom.pipeline.jobs import Resources
from kinloom.pipeline.work import assembly_work, stage_marker
from kinloom.project.genome import KeyedGenome
from kinloom.store.assemblies import read_rejection, save_assembly, write_rejection
from kinloom.store.layout import Store
from kinloom.store.rejections import rejection

log = logging.getLogger(__name__)


def _begin(key: str, last: str) -> tuple[str, Path] | None:
    """The first stage that is lacking, up to `last`, and a draft for it."""
    work = assembly_work(key)
    # Made first, so that a job that clears the work folder afterwards removes the draft too.
    draft = draft_beside(work / last)
    draft.mkdir(parents=True)
    if not Store().assembly(key).exists():
        for stage in STAGES[: STAGES.index(last) + 1]:
            if not (work / stage).exists():
                return stage, draft
            if read_rejection(work / stage):
                break
    shutil.rmtree(draft, ignore_errors=True)
    return None


def _finish(keyed: KeyedGenome, job: Job, cause: str) -> None:
    if job.stage == STAGES[0]:
        keyed.confirm_unchanged()
    if cause:
        remove(job.folder.iterdir())
        write_rejection(job.folder, rejection(cause, keyed.paths))
    for written in (*job.folder.iterdir(), job.folder):
        flush_to_disk(written)
    try:
        job.folder.rename(job.work / job.stage)
    except OSError:
        if not (job.work / job.stage).exists():
            raise
    if cause:
        log.warning("%s is rejected: %s", keyed.genome.name, cause)


def _run(keyed: KeyedGenome, job: Job) -> None:
    cause = ""
    try:
        run_job(job)
    except DataError as error:
        if job.world.size > 1 and not error.on_every_rank:
            raise
        cause = str(error)
    job.world.on_root(lambda: _finish(keyed, job, cause))


def _store(keyed: KeyedGenome) -> None:
    key, store = str(keyed.assembly_key), Store()
    if not store.assembly(key).exists():
        stages = [assembly_work(key) / stage for stage in STAGES]
        save_assembly(store, key, keyed.key, next(filter(read_rejection, stages), stages[-1]))


def _mark_done(key: str, stage: str) -> None:
    with atomic(stage_marker(key, stage)) as draft:
        draft.touch()


def assemble_stage(world: World, stage: str, keyed: KeyedGenome, memory_mb: int | None) -> None:
    """Run this stage, and any earlier one that is lacking. The last stores the assembly."""
    key, settings = str(keyed.assembly_key), keyed.genome.assembly_settings
    while lacking := world.on_root(lambda: _begin(key, stage)):
        name, draft = lacking
        try:
            _run(keyed, Job(name, keyed.libraries, draft.parent, draft, settings, world, memory_mb))
        except Exception as error:
            if draft.exists() or getattr(error, "on_every_rank", False):
                raise
            if world.size > 1:  # the other ranks may be waiting in MPI, so this one cannot retry
                raise KinloomError(
                    f"{draft.parent} was cleared while this job used it, most likely by a job of "
                    "an earlier run that has finished the assembly. Run again."
                ) from error
        finally:
            if world.is_root:
                shutil.rmtree(draft, ignore_errors=True)
    world.on_root(lambda: _store(keyed) if stage == STAGES[-1] else _mark_done(key, stage))


def run(resources: Resources, stage: str, genome: str) -> None:
    world = start(resources.threads, resources.ranks)
    assemble_stage(world, stage, KeyedGenome.from_json(genome), resources.memory_mb)
