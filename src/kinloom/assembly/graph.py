"""Stage 3: join the runs of solid k-mers into the unitigs of the de Bruijn graph."""

import logging

from kinloom.assembly.compaction import compact_in_passes, load_slices
from kinloom.assembly.job import Job
from kinloom.parallel.exchange import add_up

log = logging.getLogger(__name__)

BYTES_PER_RUN = 250  # at the height of compaction, beside the bases


def run(job: Job) -> None:
    passes, runs = load_slices(job, "spectrum", BYTES_PER_RUN)
    own = 0
    for part, unitigs in enumerate(
        compact_in_passes(job, runs, job.facts("spectrum")["k"], passes)
    ):
        unitigs.save(job, str(part))
        own += len(unitigs)
    count = int(add_up(job.world, own))
    log.info("The graph has %s unitigs", f"{count:,}")
    job.record({"unitigs": count})
