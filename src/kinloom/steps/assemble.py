"""One stage of one genome's assembly. A fault in the reads is handed on, not raised."""

import logging
import shutil

from kinloom.assembly import STAGES
from kinloom.assembly.stages import run_stage
from kinloom.collection.genome import Keyed
from kinloom.errors import DataError
from kinloom.files import atomic, flush_to_disk
from kinloom.homology.layout import Layout
from kinloom.parallel.world import World
from kinloom.steps.inputs import REJECTED_FILE, assembly_work, confirm_unchanged, stage_marker

log = logging.getLogger(__name__)


def _finish_stage(key: str, stage: str, cause: str) -> None:
    for written in (assembly_work(key) / stage).rglob("*"):
        flush_to_disk(written)
    with atomic(stage_marker(key, stage)) as draft:
        draft.write_text(cause, "utf-8")


def _store_assembly(key: str, gene_key: str, cause: str) -> None:
    layout = Layout()
    layout.create()
    layout.genes(gene_key).unlink(missing_ok=True)  # called on an assembly that has been deleted
    with atomic(layout.assembly(key)) as draft:
        if cause:
            draft.mkdir()
            (draft / REJECTED_FILE).write_text(cause, "utf-8")
        else:
            shutil.move(assembly_work(key) / STAGES[-1], draft)
    for stage in reversed(STAGES):
        stage_marker(key, stage).unlink(missing_ok=True)
    shutil.rmtree(assembly_work(key), ignore_errors=True)


def assemble_stage(world: World, stage: str, keyed: Keyed, memory_mb: int | None) -> None:
    """The last stage moves its results into the store, and clears the others' away."""
    key, earlier = str(keyed.assembly_key), STAGES[: STAGES.index(stage)]
    cause = world.on_root(
        lambda: stage_marker(key, earlier[-1]).read_text("utf-8") if earlier else ""
    )
    if not cause:
        try:
            settings = keyed.genome.assembly_settings
            run_stage(stage, keyed.libraries, assembly_work(key), settings, world, memory_mb)
        except DataError as error:
            if world.size > 1 and not error.on_every_rank:
                raise
            cause = str(error)
            log.warning("%s is rejected: %s", keyed.genome.name, cause)
    if not earlier:
        world.on_root(lambda: confirm_unchanged(keyed))
    if stage == STAGES[-1]:
        world.on_root(lambda: _store_assembly(key, keyed.key, cause))
    else:
        world.on_root(lambda: _finish_stage(key, stage, cause))
