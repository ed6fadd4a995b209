"""Spells the layout as scaffolds of contigs, and adds what it leaves out of the graph."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kinloom.assembly.layout import Chain, Gap, Layout, Passage, Patch, backwards
from kinloom.assembly.tracing import STRAND, Index, Sequences, find_seeds, trace
from kinloom.assembly.unitigs import Unitigs
from kinloom.assembly.walking import ARRIVED, Walk, Walker
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import share_with_all
from kinloom.parallel.world import World

SHORTEST_GAP = 10
# How far a contig's end is carried into a repeat that its walk could not cross.
LONGEST_OVERHANG = 1000
# A strand with less of the depth than this is on only some copies of where the walk began.
MIN_OVERHANG_DEPTH = 0.7


@dataclass
class Contig:
    """patches[i] follows paths[i]. A circle with a patch fewer than paths closes in the graph."""

    graph: Unitigs
    paths: list[list[int]]
    patches: list[Patch]
    is_circle: bool = False

    @cached_property
    def bases(self) -> np.ndarray:
        """Spelt on demand, so only by the rank that writes."""
        graph, patches = self.graph, self.patches
        overlap, pieces = graph.k - 1, []
        skip = (
            patches[-1].cut_after if len(patches) == len(self.paths) else self.is_circle * overlap
        )
        for index, path in enumerate(self.paths):
            bases = graph.edges.spell(np.array(path), overlap * (np.arange(len(path)) > 0))
            if index == len(patches):
                pieces.append(bases[skip:])
                break
            patch = patches[index]
            kept = len(bases) - patch.cut_before
            # On a very short anchor, the patches on its two sides overlap.
            pieces += [bases[skip:kept], patch.bases[max(0, skip - kept) :]]
            skip = patch.cut_after + max(0, skip - kept - len(patch.bases))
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


def _overhang(layout: Layout, walks: dict[int, Walk], end: int, avoided: list[int]) -> list[int]:
    """The strands that surely follow a contig's end. `avoided` are those at its other end."""
    if end not in walks:
        return []
    graph, walk = layout.graph, walks[end]
    strands: list[int] = []
    length = 0
    for strand in walk.strands[: len(walk.strands) - (walk.outcome == ARRIVED)][: walk.sure]:
        length += graph.kmers[strand]
        is_thin = graph.depths[strand] < MIN_OVERHANG_DEPTH * graph.depths[end]
        if length > LONGEST_OVERHANG or is_thin or strand in avoided:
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
    patches: list[Patch] = []
    for index, (anchor, join) in enumerate(zip(chain.anchors, [*chain.joins, None], strict=False)):
        paths[-1].append(anchor)
        if isinstance(join, Passage):
            paths[-1] += join.strands
        elif isinstance(join, Patch):
            patches.append(join)
            paths.append([])
        elif isinstance(join, Gap):
            ends = anchor, chain.anchors[index + 1] ^ 1
            left, right = (_overhang(layout, walks, end, []) * join.was_walked for end in ends)
            while (left or right) and graph.kmers[left + right].sum() > join.length:
                max(left, right, key=len).pop()  # or the scaffold would have some bases twice
            paths[-1] += left
            scaffold.contigs.append(Contig(graph, paths, patches))
            length = join.length - int(graph.kmers[left + right].sum())
            scaffold.gaps.append(max(SHORTEST_GAP, length))
            paths, patches = [backwards(right)], []
    if not chain.is_circle:
        paths[-1] += _overhang(layout, walks, last, before)
    scaffold.contigs.append(Contig(graph, [p for p in paths if p], patches, chain.is_circle))
    return scaffold


def _strands_in_patches(world: World, layout: Layout, index: Index) -> np.ndarray:
    """Strands that local assembly has spelt again, found by tracing windows along each patch."""
    graph = layout.graph
    pieces = [
        np.concatenate([graph.sequence(source)[: -join.cut_before or None][-graph.k :], join.bases])
        for source, (_, join) in layout.following.items()
        if isinstance(join, Patch) and (source >> 1) % world.size == world.rank
    ]
    offsets = offsets_of(np.array([len(piece) for piece in pieces], np.int64))
    starts = np.arange(0, offsets[-1], graph.k)
    lengths = np.minimum(offsets[np.searchsorted(offsets, starts, "right")] - starts, 2 * graph.k)
    bases = np.concatenate([*pieces, np.zeros(graph.k, np.uint8)])
    windows = Sequences(bases, starts, lengths)
    paths = trace(index, windows, *find_seeds(world, index, [windows]))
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
    used[_strands_in_patches(walker.world, layout, index) >> 1] = True
    return scaffolds + _leftovers(layout, walker, used)
