"""Stage 4: remove the tips, bubbles and weak links that sequencing errors leave.

Each round judges every edge by its neighbours, removes the errors all at once, and compacts what
is left. Depths are integers and ties are broken by sequence, so the outcome does not depend on
which rank holds an edge.
"""

import logging
from dataclasses import replace

import numpy as np

from kinloom.assembly.debruijn import Edges, canonical_graph, saved_sizes
from kinloom.assembly.graph import load_slices
from kinloom.assembly.simplify.mixed_culture import REMEDY, VariantCounts, depth_beyond_errors
from kinloom.assembly.simplify.tips_and_bubbles import (
    BYTES_PER_EDGE,
    CleaningStats,
    DeepErrorFilter,
    ErrorRules,
    neighbourhoods,
    remove_errors,
)
from kinloom.assembly.stages import Job, SpillFile
from kinloom.parallel.exchange import add_up

log = logging.getLogger(__name__)


# Repeats do not put this share of a microbe's genome into tangles, but a mix of variants does.
MIXED_SHARE = 0.4
MAX_COPIES = 4  # in that share, a k-mer counts for at most this many genome depths


def _tangled_share(
    job: Job, graph: SpillFile[Edges], rules: ErrorRules, stats: CleaningStats
) -> float:
    """The share of the k-mers read that lie on short edges between two forks.

    Also counts the bubbles that cleaning has left.
    """
    sums, max_depth = np.zeros(2, np.int64), MAX_COPIES * rules.genome_depth
    for edges, around in neighbourhoods(job, graph, rules.k, rules.max_error_kmers):
        stats.count_bubbles(edges, around, True)
        tangled = (edges.lengths - rules.k < rules.max_error_kmers) & ~around.dead_end.any(axis=1)
        # A flood of low-complexity reads must not outweigh the genome.
        counts = np.minimum(edges.counts, max_depth * (edges.lengths - rules.k + 1))
        sums += counts[tangled].sum(), counts.sum()
    part, whole = add_up(job.world, sums)
    return part / max(1, whole)


def run(job: Job) -> None:
    world = job.world
    summary = job.summary("spectrum")
    rules = ErrorRules(summary["k"], summary["read_length"], summary["depth"], job.settings.meta)
    passes, slices = load_slices(job, "graph", BYTES_PER_EDGE)
    min_depth = depth_beyond_errors(job.summary("spectrum", "spectrum.json"), summary["depth"])
    graph = SpillFile(job, passes, slices)
    # In a community, a near copy of a deep member may be a rare member, so none is removed.
    searched = () if rules.meta else graph.items()
    stats = CleaningStats(
        VariantCounts(summary["depth"], summary["genome_size"], min_depth),
        DeepErrorFilter.of(world, searched, rules.k, rules.genome_depth),
    )
    graph, removed = remove_errors(job, graph, rules, stats), stats.removed
    mixed_culture = None
    if not rules.meta:
        share = _tangled_share(job, graph, rules, stats)
        mixed_culture = stats.variants.warning(world)
        if share > MIXED_SHARE:
            tangled = f"Variants tangle {share:.0%} of the reads' k-mers, {REMEDY}"
            mixed_culture = mixed_culture or tangled
            log.info(
                "%.0f%% of the reads' k-mers lie in tangles, so the sample is a mix of close "
                "variants; assembling their consensus (override: meta keeps them apart)",
                100 * share,
            )
            graph = remove_errors(job, graph, replace(rules, consensus=True), stats)
    if mixed_culture:
        log.warning("%s", mixed_culture)
    for part, edges in enumerate(graph.items()):
        edges.save(job, str(part))
    world.barrier()
    world.on_root(lambda: canonical_graph(world, Edges.load(job.folder), rules.k).save(job.folder))
    left = sum(edges for edges, _ in saved_sizes(job.folder).values())
    kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in removed.items())
    log.info("Removed %s; %s unitigs are left", kinds, f"{left:,}")
    job.save_summary({"removed": removed, "unitigs": left, "mixed_culture": mixed_culture})
