"""One stage of one genome's assembly. A fault in the reads is handed on, not raised."""

import logging
import shutil
from pathlib import Path

from kinloom.assembly.stages import STAGES, run_stage
from kinloom.collection.genome import Keyed
from kinloom.errors import DataError
from kinloom.files import atomic
from kinloom.homology.layout import Layout
from kinloom.parallel.world import World
from kinloom.steps.inputs import REJECTED_FILE, confirm_unchanged

log = logging.getLogger(__name__)


def _earlier_rejection(stage: str, work: Path) -> str | None:
    notes = (work / earlier / REJECTED_FILE for earlier in STAGES[: STAGES.index(stage)])
    return next((note.read_text() for note in notes if note.exists()), None)


def _conclude(stage: str, keyed: Keyed, work: Path, cause: str | None) -> None:
    folder = work / stage
    if stage == STAGES[0]:
        confirm_unchanged(keyed)
    if cause is not None:
        log.warning("%s is rejected: %s", keyed.genome.name, cause)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / REJECTED_FILE).write_text(cause)
    if stage == STAGES[-1]:
        layout = Layout()
        layout.create()
        with atomic(layout.assembly(work.name)) as draft:
            shutil.move(folder, draft)


def assemble_stage(world: World, stage: str, keyed: Keyed, memory_mb: int | None) -> None:
    """The last stage moves its results into the store."""
    work = Path(f"work/assembly/{keyed.assembly_key}")
    cause = world.on_root(lambda: _earlier_rejection(stage, work))
    if cause is None:
        try:
            settings = keyed.genome.assembly_settings
            run_stage(stage, keyed.libraries, work, settings, world, memory_mb)
        except DataError as error:
            if world.size > 1 and not error.on_every_rank:
                raise
            cause = str(error)
    world.on_root(lambda: _conclude(stage, keyed, work, cause))
