"""Turns the layout into contigs and scaffolds, and writes the FASTA, GFA 1 and stats files.

Unitigs that the layout omits become contigs of their own.
"""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from kinloom.assembly.debruijn import Unitigs
from kinloom.assembly.scaffold.layout import Chain, Gap, GapFill, GraphPath, Layout, backwards
from kinloom.assembly.scaffold.mapping import STRAND, Index, Sequences, find_paths, find_seeds
from kinloom.assembly.scaffold.read_pairs import MappedReads
from kinloom.assembly.scaffold.repeats import ARRIVED, Walk, Walker
from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.assembly.stages import Job, Summary, reject
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import share_with_all
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

FORMAT_VERSION = 1  # of stats.json
MIN_GAP = 10  # the number of N that stand for a shorter gap
# How far a contig's end is carried into a repeat that its walk could not cross.
MAX_OVERHANG = 1000
# A strand with less of the depth than this is on only some copies of where the walk began.
MIN_OVERHANG_DEPTH = 0.7

LETTERS = bytes.maketrans(bytes(range(4)), b"ACGT")
LINE_LENGTH = 80


@dataclass
class Contig:
    """fills[i] follows paths[i]. A circle with one fill fewer than paths closes in the graph."""

    graph: Unitigs
    paths: list[list[int]]
    fills: list[GapFill]
    is_circle: bool = False

    @cached_property
    def bases(self) -> np.ndarray:
        """Spelt on demand, so only by the rank that writes."""
        graph, fills = self.graph, self.fills
        overlap, pieces = graph.k - 1, []
        skip = fills[-1].cut_after if len(fills) == len(self.paths) else self.is_circle * overlap
        for index, path in enumerate(self.paths):
            bases = graph.edges.spell(np.array(path), overlap * (np.arange(len(path)) > 0))
            if index == len(fills):
                pieces.append(bases[skip:])
                break
            fill = fills[index]
            kept = len(bases) - fill.cut_before
            # On a very short anchor, the fills on its two sides overlap.
            pieces += [bases[skip:kept], fill.bases[max(0, skip - kept) :]]
            skip = fill.cut_after + max(0, skip - kept - len(fill.bases))
        return np.concatenate(pieces)

    @cached_property
    def depth(self) -> float:
        strands = np.concatenate(self.paths)
        counts, kmers = self.graph.edges.counts[strands >> 1], self.graph.kmers[strands]
        return int(counts.sum()) / int(kmers.sum())


@dataclass
class Scaffold:
    contigs: list[Contig] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)

    @property
    def length(self) -> int:
        return sum(len(contig.bases) for contig in self.contigs) + sum(self.gaps)


def _overhang(layout: Layout, walks: dict[int, Walk], end: int, avoided: list[int]) -> list[int]:
    """The strands that surely follow a contig's end. `avoided` are those at its other end."""
    if end not in walks:
        return []
    graph, walk = layout.graph, walks[end]
    strands: list[int] = []
    length = 0
    for strand in walk.strands[: len(walk.strands) - (walk.outcome == ARRIVED)][: walk.supported]:
        length += graph.kmers[strand]
        is_thin = graph.depths[strand] < MIN_OVERHANG_DEPTH * graph.depths[end]
        if length > MAX_OVERHANG or is_thin or strand in avoided:
            break
        # In a tandem repeat, only reads that reach back to the end tell which copy this is.
        path = [end, *strands]
        is_guess = len(strands) >= walk.direct and graph.exits[path[-1]] > 1
        if layout.meets_loop(path[-1:]) and (is_guess or strand in path):
            break
        strands.append(strand)
    return strands


def _opened_at_gap(chain: Chain) -> Chain:
    gaps = [index + 1 for index, join in enumerate(chain.joins) if isinstance(join, Gap)]
    if not (chain.is_circle and gaps):
        return chain
    cut = gaps[0]
    return Chain(
        chain.anchors[cut:] + chain.anchors[:cut], chain.joins[cut:] + chain.joins[: cut - 1]
    )


def _scaffold_of(layout: Layout, chain: Chain, walks: dict[int, Walk]) -> Scaffold:
    graph = layout.graph
    chain = _opened_at_gap(chain)
    first, last = chain.anchors[0], chain.anchors[-1]
    scaffold = Scaffold()
    before = [] if chain.is_circle else backwards(_overhang(layout, walks, first ^ 1, []))
    paths = [before.copy()]
    fills: list[GapFill] = []
    for index, (anchor, join) in enumerate(zip(chain.anchors, [*chain.joins, None], strict=False)):
        paths[-1].append(anchor)
        if isinstance(join, GraphPath):
            paths[-1] += join.strands
        elif isinstance(join, GapFill):
            fills.append(join)
            paths.append([])
        elif isinstance(join, Gap):
            ends = anchor, chain.anchors[index + 1] ^ 1
            left, right = (_overhang(layout, walks, end, []) * join.was_walked for end in ends)
            while (left or right) and graph.kmers[left + right].sum() > join.length:
                max(left, right, key=len).pop()  # or the scaffold would have some bases twice
            paths[-1] += left
            scaffold.contigs.append(Contig(graph, paths, fills))
            length = join.length - int(graph.kmers[left + right].sum())
            scaffold.gaps.append(max(MIN_GAP, length))
            paths, fills = [backwards(right)], []
    if not chain.is_circle:
        paths[-1] += _overhang(layout, walks, last, before)
    scaffold.contigs.append(Contig(graph, [p for p in paths if p], fills, chain.is_circle))
    return scaffold


def _strands_in_fills(world: World, layout: Layout, index: Index) -> np.ndarray:
    """Strands that local assembly has spelt again, found by mapping windows of each fill."""
    graph = layout.graph
    pieces = [
        np.concatenate([graph.sequence(source)[: -join.cut_before or None][-graph.k :], join.bases])
        for source, (_, join) in layout.following.items()
        if isinstance(join, GapFill) and (source >> 1) % world.size == world.rank
    ]
    offsets = offsets_of(np.array([len(piece) for piece in pieces], np.int64))
    starts = np.arange(0, offsets[-1], graph.k)
    lengths = np.minimum(offsets[np.searchsorted(offsets, starts, "right")] - starts, 2 * graph.k)
    bases = np.concatenate([*pieces, np.zeros(graph.k, np.uint8)])
    windows = Sequences(bases, starts, lengths)
    paths = find_paths(index, windows, *find_seeds(world, index, [windows]))
    return share_with_all(world, paths.steps[:, STRAND])


def _leftovers(layout: Layout, walker: Walker, used: np.ndarray) -> list[Scaffold]:
    """Contigs of the unused unitigs, longest first, each carried on through other unused ones."""
    graph = layout.graph
    walks = walker.walks(np.repeat(~used, 2), layout.is_anchor)
    is_used = used.tolist()
    scaffolds = []
    for edge in np.flatnonzero(~used).tolist():
        if not is_used[edge]:
            before = backwards(_overhang(layout, walks, 2 * edge + 1, []))
            path = [*before, 2 * edge, *_overhang(layout, walks, 2 * edge, before)]
            novel = sum(graph.kmers[strand] for strand in set(path) if not is_used[strand >> 1])
            if 2 * novel >= graph.kmers[path].sum():
                for strand in path:
                    is_used[strand >> 1] = True
                scaffolds.append(Scaffold([Contig(graph, [path], [])]))
    return scaffolds


def spell_layout(
    layout: Layout, walks: dict[int, Walk], walker: Walker, index: Index
) -> list[Scaffold]:
    scaffolds = [_scaffold_of(layout, chain, walks) for chain in layout.chains()]
    used = np.zeros(len(layout.graph), bool)
    paths = (path for one in scaffolds for contig in one.contigs for path in contig.paths)
    used[[strand >> 1 for path in paths for strand in path]] = True
    used[_strands_in_fills(walker.world, layout, index) >> 1] = True
    return scaffolds + _leftovers(layout, walker, used)


def letters(bases: np.ndarray) -> str:
    return bases.tobytes().translate(LETTERS).decode()


def _write_fasta(path: Path, kind: str, scaffolds: Sequence[Scaffold]) -> None:
    with path.open("w") as stream:
        for number, scaffold in enumerate(scaffolds, 1):
            contigs = scaffold.contigs
            pieces = zip(contigs, [*scaffold.gaps, 0], strict=True)
            sequence = "".join(letters(contig.bases) + "N" * gap for contig, gap in pieces)
            known = sum(len(contig.bases) for contig in contigs)
            depth = sum(contig.depth * len(contig.bases) for contig in contigs) / known
            circular = " circular=true" if contigs[0].is_circle else ""
            stream.write(f">{kind}_{number} length={len(sequence)} depth={depth:.1f}{circular}\n")
            starts = range(0, len(sequence), LINE_LENGTH)
            stream.writelines(sequence[start : start + LINE_LENGTH] + "\n" for start in starts)


def _segment(strand: int, separator: str = "") -> str:
    return f"{(strand >> 1) + 1}{separator}{'+-'[strand & 1]}"


def _gfa_lines(graph: Unitigs, contigs: Sequence[Contig]) -> Iterator[tuple[object, ...]]:
    yield "H", "VN:Z:1.0"
    for edge, count in enumerate(graph.edges.counts.tolist()):
        tags = f"DP:f:{graph.depths[2 * edge]:.2f}", f"KC:i:{count}"
        yield "S", edge + 1, letters(graph.sequence(2 * edge)), *tags
    for source, target in np.column_stack(graph.links()).tolist():
        yield "L", _segment(source, "\t"), _segment(target, "\t"), f"{graph.k - 1}M"
    for number, contig in enumerate(contigs, 1):
        for part, path in enumerate(contig.paths, 1):
            name = f"contig_{number}" + (f".{part}" if len(contig.paths) > 1 else "")
            yield "P", name, ",".join(map(_segment, path)), "*"


def _write_gfa(path: Path, graph: Unitigs, contigs: Sequence[Contig]) -> None:
    with path.open("w") as stream:
        stream.writelines("\t".join(map(str, line)) + "\n" for line in _gfa_lines(graph, contigs))


def _length_summary(lengths: Sequence[int]) -> Summary:
    """N50 and the like, of lengths in descending order."""
    half = int(np.searchsorted(np.cumsum(lengths), sum(lengths) / 2))
    return {
        "count": len(lengths),
        "bases": sum(lengths),
        "longest": lengths[0],
        "n50": lengths[half],
        "l50": half + 1,
    }


def _library_stats(mapped: MappedReads) -> list[Summary]:
    return [
        {
            "paired": mapped.paired[library],
            "orientation": inserts and ("outward" if library in mapped.outward else "inward"),
            "insert_size": inserts and round(inserts.mean),
            "insert_deviation": inserts and round(inserts.deviation),
        }
        for library, inserts in enumerate(mapped.inserts)
    ]


def write_results(job: Job, layout: Layout, mapped: MappedReads, scaffolds: list[Scaffold]) -> None:
    min_length = job.settings.min_contig_length
    scaffolds = [one for one in scaffolds if any(len(c.bases) >= min_length for c in one.contigs)]
    if not scaffolds:
        reject_empty(job)
    scaffolds.sort(key=lambda one: -one.length)
    contigs = [
        contig for one in scaffolds for contig in one.contigs if len(contig.bases) >= min_length
    ]
    contigs.sort(key=lambda contig: -len(contig.bases))
    _write_fasta(job.folder / "contigs.fa", "contig", [Scaffold([c]) for c in contigs])
    _write_fasta(job.folder / "scaffolds.fa", "scaffold", scaffolds)
    _write_gfa(job.folder / "graph.gfa", layout.graph, contigs)
    shutil.copyfile(job.work / "spectrum" / "spectrum.json", job.folder / "spectrum.json")

    reads, parameters = job.summary("preprocess"), job.summary("spectrum")
    cleaning = job.summary("simplify")
    joins = Counter(type(join) for _, join in layout.following.values())
    gc = sum(int(np.count_nonzero((one.bases == 1) | (one.bases == 2))) for one in contigs)
    lengths = _length_summary([len(contig.bases) for contig in contigs])
    stats = {
        "format": FORMAT_VERSION,
        "assembler_version": ASSEMBLER_VERSION,
        "reads": {
            "count": reads["reads"],
            "bases": reads["bases"],
            "bases_after_trimming": reads["kept_bases"],
            "used": mapped.reads_used,
            "placed": mapped.reads_placed,
        },
        "libraries": _library_stats(mapped),
        "k": parameters["k"],
        "min_count": parameters["min_count"],
        "kmer_depth": parameters["depth"],
        "estimated_genome_size": parameters["genome_size"],
        "mixed_culture": cleaning["mixed_culture"],
        "graph": {
            "unitigs_before_cleaning": job.summary("graph")["unitigs"],
            "removed": cleaning["removed"],
            "unitigs": cleaning["unitigs"],
        },
        "joins": {
            "through_repeats": joins[GraphPath] // 2,
            "gaps_closed": joins[GapFill] // 2,
            "gaps_left": joins[Gap] // 2,
        },
        "contigs": {
            **lengths,
            "circular": sum(contig.is_circle for contig in contigs),
            "gc_percent": round(100 * gc / lengths["bases"], 2),
        },
        "scaffolds": _length_summary([scaffold.length for scaffold in scaffolds]),
    }
    job.save_summary(stats, "stats.json")
    log.info("Joined through %d repeats, closed %d gaps and left %d", *stats["joins"].values())
    for kind in ("contigs", "scaffolds"):
        figures = (f"{stats[kind][name]:,}" for name in ("count", "bases", "n50"))
        log.info("%s: %s, with %s bases and an N50 of %s", kind.capitalize(), *figures)


def reject_empty(job: Job) -> None:
    reject(
        f"The reads give no contig of {job.settings.min_contig_length} bases or more. There may "
        "be too few of them: check that these are all the reads, or lower k or min_contig_length."
    )
