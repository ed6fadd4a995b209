"""Stage 5: trace the reads through the graph, resolve repeats, scaffold, and write the results."""

import logging
import math
import shutil
from collections import Counter

import numpy as np

from kinloom.assembly import output
from kinloom.assembly.contigs import Scaffold, spell_layout
from kinloom.assembly.evidence import Evidence, gather
from kinloom.assembly.job import Facts, Job, reject
from kinloom.assembly.layout import Gap, Layout, Passage, Patch
from kinloom.assembly.linking import find_links, link_chains
from kinloom.assembly.patching import close_gaps
from kinloom.assembly.repeats import resolve
from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.assembly.tracing import build_index
from kinloom.assembly.unitigs import Unitigs
from kinloom.assembly.walking import Walker

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def _length(scaffold: Scaffold) -> int:
    return sum(len(contig.bases) for contig in scaffold.contigs) + sum(scaffold.gaps)


def _library_facts(evidence: Evidence) -> list[Facts]:
    return [
        {
            "paired": evidence.paired[library],
            "orientation": inserts and ("outward" if library in evidence.outward else "inward"),
            "insert_size": inserts and round(inserts.mean),
            "insert_deviation": inserts and round(inserts.deviation),
        }
        for library, inserts in enumerate(evidence.inserts)
    ]


def _write(job: Job, layout: Layout, evidence: Evidence, scaffolds: list[Scaffold]) -> None:
    shortest = job.settings.min_contig_length
    scaffolds = [one for one in scaffolds if any(len(c.bases) >= shortest for c in one.contigs)]
    if not scaffolds:
        _reject_empty(job)
    scaffolds.sort(key=lambda one: -_length(one))
    contigs = [
        contig for one in scaffolds for contig in one.contigs if len(contig.bases) >= shortest
    ]
    contigs.sort(key=lambda contig: -len(contig.bases))
    output.write_fasta(job.folder / "contigs.fa", "contig", [Scaffold([c]) for c in contigs])
    output.write_fasta(job.folder / "scaffolds.fa", "scaffold", scaffolds)
    output.write_gfa(job.folder / "graph.gfa", layout.graph, contigs)
    shutil.copyfile(job.work / "spectrum" / "spectrum.json", job.folder / "spectrum.json")

    reads, choices = job.facts("preprocess"), job.facts("spectrum")
    cleaning = job.facts("simplify")
    joins = Counter(type(join) for _, join in layout.following.values())
    gc = sum(int(np.count_nonzero((one.bases == 1) | (one.bases == 2))) for one in contigs)
    summary = output.length_summary([len(contig.bases) for contig in contigs])
    stats = {
        "format": FORMAT_VERSION,
        "assembler_version": ASSEMBLER_VERSION,
        "reads": {
            "count": reads["reads"],
            "bases": reads["bases"],
            "bases_after_trimming": reads["kept_bases"],
            "used": evidence.reads_used,
            "placed": evidence.reads_placed,
        },
        "libraries": _library_facts(evidence),
        "k": choices["k"],
        "min_count": choices["min_count"],
        "kmer_depth": choices["depth"],
        "estimated_genome_size": choices["genome_size"],
        "mixed_culture": cleaning["mixed_culture"],
        "graph": {
            "unitigs_before_cleaning": job.facts("graph")["unitigs"],
            "removed": cleaning["removed"],
            "unitigs": cleaning["unitigs"],
        },
        "joins": {
            "through_repeats": joins[Passage] // 2,
            "gaps_closed": joins[Patch] // 2,
            "gaps_left": joins[Gap] // 2,
        },
        "contigs": {
            **summary,
            "circular": sum(contig.is_circle for contig in contigs),
            "gc_percent": round(100 * gc / summary["bases"], 2),
        },
        "scaffolds": output.length_summary([_length(scaffold) for scaffold in scaffolds]),
    }
    job.record(stats, "stats.json")
    log.info("Joined through %d repeats, closed %d gaps and left %d", *stats["joins"].values())
    for kind in ("contigs", "scaffolds"):
        figures = (f"{stats[kind][name]:,}" for name in ("count", "bases", "n50"))
        log.info("%s: %s, with %s bases and an N50 of %s", kind.capitalize(), *figures)


def _reject_empty(job: Job) -> None:
    reject(
        f"The reads give no contig of {job.settings.min_contig_length} bases or more. There may "
        "be too few of them: check that these are all the reads, or lower k or min_contig_length."
    )


def run(job: Job) -> None:
    world = job.world
    choices = job.facts("spectrum")
    graph = Unitigs.mapped(job.work / "simplify", choices["k"])
    if not len(graph):
        _reject_empty(job)
    index = build_index(world, graph, choices["read_length"])
    evidence = gather(job, graph, index)

    copy_depth = math.inf if job.settings.meta else float(choices["depth"])
    reach = max([choices["read_length"], *(one.longest for one in evidence.inserts if one)])
    walker = Walker(world, graph, evidence.pairs, evidence.inserts, copy_depth)
    layout, walks = resolve(graph, walker, reach, copy_depth)
    link_chains(layout, find_links(world, layout, evidence))
    close_gaps(job, layout, evidence, reach)

    scaffolds = spell_layout(layout, walks, walker, index)
    world.on_root(lambda: _write(job, layout, evidence, scaffolds))
