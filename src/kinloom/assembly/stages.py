"""The assembler's stages. Each is a job of its own, with any number of ranks."""

import importlib
import logging
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from kinloom.assembly.job import Job
from kinloom.assembly.settings import AssemblySettings
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

STAGES = ("preprocess", "spectrum", "graph", "simplify", "scaffold")
RESULTS = ("contigs.fa", "scaffolds.fa", "graph.gfa", "stats.json", "spectrum.json")


def _make_empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def run_stage(
    stage: str,
    libraries: Sequence[Sequence[Path]],
    work: Path,
    settings: AssemblySettings,
    world: World,
    memory_mb: int | None = None,
) -> None:
    """Fill `work/stage` from the earlier stages' folders; the last one holds the RESULTS.

    A library is one file, single or interleaved, or a pair. `memory_mb` is one rank's budget.
    A fault in the data raises DataError on every rank.
    """
    started = time.monotonic()
    world.on_root(lambda: _make_empty(work / stage))
    # Imported late, so that a stage loads no other stage's kernels.
    module = importlib.import_module(f"kinloom.assembly.{stage}")
    module.run(Job(stage, libraries, work, settings, world, memory_mb))
    world.barrier()
    log.info("Finished %s in %.1f s", stage, time.monotonic() - started)
