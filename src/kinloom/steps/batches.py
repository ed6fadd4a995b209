"""Sharing out the genomes that take less time to read than a job takes to start."""

import math
from collections.abc import Mapping

from kinloom.collection.genome import Keyed
from kinloom.parallel.cores import usable_cores

# Of input files. A batch is worth a job from the first, and takes a few minutes at the second.
LEAST_BYTES, MOST_BYTES = 4_000_000, 400_000_000
MOST_GENOMES = 500
QUICK_BYTES = 50_000_000  # a larger genome gets a job, and memory, of its own


def quick_batches(genomes: Mapping[str, Keyed]) -> list[list[str]]:
    """The keys of those whose genes need not be called, in a batch for each core if it pays."""
    sizes = {
        key: sum(path.stat().st_size for path in keyed.genome.paths)
        for key, keyed in genomes.items()
        if keyed.genome.kind in ("proteins", "annotation")
    }
    quick = sorted((key for key in sizes if sizes[key] < QUICK_BYTES), key=lambda key: sizes[key])
    total = sum(sizes[key] for key in quick)
    for_cores = min(usable_cores(), total // LEAST_BYTES, len(quick))
    count = max(for_cores, math.ceil(total / MOST_BYTES), math.ceil(len(quick) / MOST_GENOMES))
    return [quick[first::count] for first in range(count)]
