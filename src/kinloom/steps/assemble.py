"""One stage of one genome's assembly. A fault in the reads is handed on, not raised."""

import logging
import shutil
from pathlib import Path

from kinloom.assembly import STAGES
from kinloom.assembly.stages import run_stage
from kinloom.collection.genome import Keyed
from kinloom.errors import DataError
from kinloom.files import DRAFT, atomic, draft_beside, flush_to_disk, remove
from kinloom.homology.layout import Layout
from kinloom.homology.seals import seal_folder
from kinloom.parallel.world import World
from kinloom.steps.inputs import REJECTED_FILE, assembly_work, confirm_unchanged, stage_marker

log = logging.getLogger(__name__)


def _begin_attempt(key: str, stage: str) -> Path:
    """A work folder for this job alone, with links to the earlier stages' folders.

    A job left from a killed run may still be at this stage. It loses its folder here, and so can
    neither finish nor mix its files with ours.
    """
    work = assembly_work(key)
    remove(work.glob(f"{DRAFT}*-{stage}"))
    attempt = draft_beside(work / stage)
    attempt.mkdir(parents=True)
    for earlier in STAGES[: STAGES.index(stage)]:
        (attempt / earlier).symlink_to(Path("..", earlier))
    return attempt


def _finish_stage(made: Path, key: str, cause: str) -> None:
    for written in (*made.rglob("*"), made):
        flush_to_disk(written)
    remove([assembly_work(key) / made.name])
    made.rename(assembly_work(key) / made.name)
    with atomic(stage_marker(key, made.name)) as draft:
        draft.write_text(cause, "utf-8")


def _store_assembly(made: Path, keyed: Keyed, cause: str) -> None:
    layout = Layout()
    layout.create()
    layout.genes(keyed.key).unlink(missing_ok=True)  # called on an assembly that has been deleted
    with atomic(layout.assembly(str(keyed.assembly_key))) as draft:
        if cause:
            draft.mkdir()
            (draft / REJECTED_FILE).write_text(cause, "utf-8")
        else:
            shutil.move(made, draft)
        seal_folder(draft)


def assemble_stage(world: World, stage: str, keyed: Keyed, memory_mb: int | None) -> None:
    """The last stage moves its results into the store."""
    key, earlier = str(keyed.assembly_key), STAGES[: STAGES.index(stage)]
    cause = world.on_root(
        lambda: stage_marker(key, earlier[-1]).read_text("utf-8") if earlier else ""
    )
    attempt = world.on_root(lambda: _begin_attempt(key, stage))
    if not cause:
        try:
            settings = keyed.genome.assembly_settings
            run_stage(stage, keyed.libraries, attempt, settings, world, memory_mb)
        except DataError as error:
            if world.size > 1 and not error.on_every_rank:
                raise
            cause = str(error)
            log.warning("%s is rejected: %s", keyed.genome.name, cause)

    def finish() -> None:
        if not earlier:
            confirm_unchanged(keyed)
        if cause:
            (attempt / stage).mkdir(exist_ok=True)
        if stage == STAGES[-1]:
            _store_assembly(attempt / stage, keyed, cause)
        else:
            _finish_stage(attempt / stage, key, cause)
        remove([attempt])

    world.on_root(finish)
