"""Stage 5: map the reads to the graph, resolve repeats, scaffold, close gaps, write the results."""

import math

from kinloom.assembly.debruijn import Unitigs
from kinloom.assembly.scaffold.contigs import reject_empty, spell_layout, write_results
from kinloom.assembly.scaffold.gap_closing import close_gaps
from kinloom.assembly.scaffold.layout import find_links, link_chains
from kinloom.assembly.scaffold.mapping import build_index
from kinloom.assembly.scaffold.read_pairs import map_reads
from kinloom.assembly.scaffold.repeats import Walker, resolve_repeats
from kinloom.assembly.stages import Job


def run(job: Job) -> None:
    world = job.world
    parameters = job.summary("spectrum")
    graph = Unitigs.mapped(job.work / "simplify", parameters["k"])
    if not len(graph):
        reject_empty(job)
    read_length = parameters["read_length"]
    index = build_index(world, graph, read_length)
    mapped = map_reads(job, graph, index)

    copy_depth = math.inf if job.settings.meta else float(parameters["depth"])
    max_fragment = max([read_length, *(one.max_length for one in mapped.inserts if one)])
    walker = Walker(world, graph, mapped.pairs, mapped.inserts, copy_depth)
    layout, walks = resolve_repeats(graph, walker, max_fragment, copy_depth)
    link_chains(layout, find_links(world, layout, mapped))
    close_gaps(job, layout, mapped, max_fragment)

    scaffolds = spell_layout(layout, walks, walker, index)
    world.on_root(lambda: write_results(job, layout, mapped, scaffolds))
