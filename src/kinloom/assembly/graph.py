"""Stage 3: join the runs of solid k-mers into the unitigs of the de Bruijn graph."""

import logging

from kinloom.assembly.compaction import compact
from kinloom.assembly.edges import Edges
from kinloom.assembly.job import Job
from kinloom.parallel.exchange import add_up

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    world = job.world
    runs = Edges.load(job.work / "spectrum", world.rank, world.size)
    unitigs = compact(world, runs, job.facts("spectrum")["k"])
    unitigs.save(job)
    count = int(add_up(world, len(unitigs)))
    log.info("The graph has %s unitigs", f"{count:,}")
    job.record({"unitigs": count})
