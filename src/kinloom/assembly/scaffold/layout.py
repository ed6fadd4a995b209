"""The order of the anchors, which are the unitigs taken to occur once in the genome.

Joins string anchors into chains. A join is a path through the graph, a gap, or a filled gap. Gaps
are made here, where read pairs link two chains that the graph does not join.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import Unitigs, reverse_complement
from kinloom.assembly.scaffold.mapping import POSITION, STRAND
from kinloom.assembly.scaffold.read_pairs import MappedReads
from kinloom.parallel.exchange import Route, share_with_all
from kinloom.parallel.world import World

MIN_LINK_PAIRS = 3
PAIRS_PER_CONFLICT = 5
MAX_ROUNDS = 4
TOLERANCE_DEVIATIONS = 3
MIN_TOLERANCE = 20
MAX_REPEAT_LENGTH = 10_000
REPEAT_DEPTH_RATIO = 1.6


def backwards(strands: list[int]) -> list[int]:
    return [strand ^ 1 for strand in reversed(strands)]


@dataclass(frozen=True)
class GraphPath:
    """The anchors are joined in the graph, by these strands."""

    strands: list[int]

    def reverse(self) -> "GraphPath":
        return GraphPath(backwards(self.strands))


@dataclass(frozen=True)
class Gap:
    """Pairs put the anchors this many bases apart, give or take `tolerance`."""

    length: int
    tolerance: int
    is_tentative: bool = False  # too few pairs support it, so it is kept only if it can be filled
    was_walked: bool = False  # the graph joins the anchors, but through an uncounted tandem repeat

    def reverse(self) -> "Gap":
        return self


@dataclass(frozen=True)
class GapFill:
    """Locally assembled bases, which replace the last bases of one anchor and first of the next."""

    bases: np.ndarray
    cut_before: int
    cut_after: int

    def reverse(self) -> "GapFill":
        return GapFill(reverse_complement(self.bases), self.cut_after, self.cut_before)


Join = GraphPath | Gap | GapFill


@dataclass(frozen=True)
class Chain:
    """joins[i] comes after anchors[i]; a circle has as many joins as anchors."""

    anchors: list[int]
    joins: list[Join]

    @property
    def is_circle(self) -> bool:
        return len(self.joins) == len(self.anchors)


@dataclass
class Layout:
    """The anchors and their joins. `following` gives the next anchor after a strand, and how."""

    graph: Unitigs
    is_anchor: np.ndarray  # for each strand
    in_loop: np.ndarray  # for each strand, whether it is part of a tandem repeat
    following: dict[int, tuple[int, Join]] = field(default_factory=dict)

    def join(self, one: int, other: int, how: Join) -> None:
        self.following[one] = other, how
        self.following[other ^ 1] = one ^ 1, how.reverse()

    def unjoin(self, one: int) -> None:
        other, _ = self.following.pop(one)
        del self.following[other ^ 1]

    def meets_loop(self, strands: list[int]) -> bool:
        """Whether a tandem repeat can come right after any of these strands."""
        ways = self.graph.successors[strands]
        return bool(self.in_loop[ways[ways >= 0]].any())

    def distance(self, join: Join) -> int:
        """From the end of one anchor to the start of the next; negative if they overlap."""
        if isinstance(join, GraphPath):
            return int(self.graph.kmers[join.strands].sum()) - self.graph.k + 1
        if isinstance(join, GapFill):
            return len(join.bases) - join.cut_before - join.cut_after
        return join.length

    def _chain_from(self, first: int) -> Chain:
        chain = Chain([first], [])
        while chain.anchors[-1] in self.following:
            strand, join = self.following[chain.anchors[-1]]
            chain.joins.append(join)
            if strand == first:
                break
            chain.anchors.append(strand)
        return chain

    def chains(self) -> Iterator[Chain]:
        """Every anchor once: the open chains, and then the circles."""
        anchors = np.flatnonzero(self.is_anchor).tolist()
        seen: set[int] = set()
        for first in [strand for strand in anchors if strand ^ 1 not in self.following] + anchors:
            if first >> 1 not in seen:
                chain = self._chain_from(first)
                seen.update(strand >> 1 for strand in chain.anchors)
                yield chain


class Link(NamedTuple):
    """Pairs that run from the end of one strand to the start of another."""

    source: int
    target: int
    pairs: int
    gap: int
    deviation: int  # of one pair's fragment length

    @property
    def tolerance(self) -> int:
        return MIN_TOLERANCE + round(TOLERANCE_DEVIATIONS * self.deviation / self.pairs**0.5)


class ChainPosition(NamedTuple):
    """A strand's place in a chain that runs its way."""

    first: int
    last: int
    bases_before: int
    bases_after: int
    chain_length: int


def _summed(rows: np.ndarray, keys: int) -> np.ndarray:
    """One row for each value of the first `keys` columns, in order, with the others added up."""
    rows = rows[np.lexsort(rows[:, :keys].T)]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (rows[1:, :keys] != rows[:-1, :keys]).any(axis=1)
    firsts = np.flatnonzero(is_first)
    return np.column_stack([rows[firsts, :keys], np.add.reduceat(rows[:, keys:], firsts)])


def find_links(world: World, layout: Layout, mapped: MappedReads) -> list[Link]:
    """The links between anchors, each in one of its two directions, on every rank."""
    graph, paths, libraries = layout.graph, mapped.pairs.paths, mapped.pairs.libraries
    anchored = np.append(np.flatnonzero(layout.is_anchor[paths.steps[:, STRAND]]), len(paths.steps))
    firsts = anchored[np.searchsorted(anchored, paths.offsets[:-1])]
    usable = (firsts < paths.offsets[1:]).reshape(-1, 2).all(axis=1)
    steps = paths.steps[firsts.reshape(-1, 2)[usable]].astype(np.int64)
    strands, libraries = np.sort(steps[:, :, STRAND], axis=1), libraries[usable]
    spans = (graph.lengths[steps[:, :, STRAND]] - steps[:, :, POSITION]).sum(axis=1)
    max_lengths = np.array(
        [inserts.max_length if inserts else -graph.k for inserts in mapped.inserts]
    )
    # Mates that face each other within one unitig do not link its ends.
    within = (strands[:, 0] == strands[:, 1] ^ 1) & (spans > graph.lengths[strands[:, 0]])
    fitting = (spans <= max_lengths[libraries] + graph.k) & ~within
    rows = _summed(np.column_stack([strands, libraries, np.ones_like(spans), spans])[fitting], 3)
    rows = _summed(Route(world, rows[:, 0] % world.size).send(rows), 3)
    rows = _summed(share_with_all(world, rows), 3)

    links = []
    for library, inserts in enumerate(mapped.inserts):
        sources, mates, _, pairs, total_spans = rows[rows[:, 2] == library].T
        if inserts:
            gaps = inserts.gaps(total_spans / pairs, graph.k)
            table = np.column_stack([sources, mates ^ 1, pairs, gaps]).tolist()
            links += [Link(*row, round(inserts.deviation)) for row in table]  # type: ignore[call-arg]
    return links


def _places(layout: Layout) -> dict[int, ChainPosition]:
    lengths = layout.graph.lengths.tolist()
    places = {}
    for chain in layout.chains():
        if chain.is_circle:
            continue
        first, last = chain.anchors[0], chain.anchors[-1]
        starts = [0]
        for strand, join in zip(chain.anchors, chain.joins, strict=False):
            starts.append(starts[-1] + lengths[strand] + layout.distance(join))
        total = starts[-1] + lengths[last]
        for strand, before in zip(chain.anchors, starts, strict=True):
            after = total - before - lengths[strand]
            places[strand] = ChainPosition(first, last, before, after, total)
            places[strand ^ 1] = ChainPosition(last ^ 1, first ^ 1, after, before, total)
    return places


def _between_chains(
    links: list[Link], places: dict[int, ChainPosition], k: int
) -> dict[int, list[Link]]:
    """For the last strand of each chain, its links to the first strands of chains."""
    sums: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0, 0])
    for link in links:
        if link.source in places and link.target in places:
            source, target = places[link.source], places[link.target]
            gap = link.gap - source.bases_after - target.bases_before
            is_inner = source.last == target.last and source.bases_before < target.bases_before
            if gap >= -k - link.tolerance and not is_inner:
                for ends in {(source.last, target.first), (target.first ^ 1, source.last ^ 1)}:
                    total = sums[ends]
                    total[0] += link.pairs
                    total[1] += link.pairs * gap
                    total[2] += link.pairs * link.deviation
    onward = defaultdict(list)
    for ends, (pairs, gaps, deviations) in sorted(sums.items()):
        onward[ends[0]].append(Link(*ends, pairs, gaps // pairs, deviations // pairs))
    return onward


def _next_chain(links: list[Link], places: dict[int, ChainPosition], k: int) -> Link | None:
    """The nearest well-supported chain, if every other one has room to lie beyond it."""
    max_pairs = max(link.pairs for link in links)
    min_pairs = max(min(max_pairs, 2), max_pairs // PAIRS_PER_CONFLICT + 1)
    supported = [link for link in links if link.pairs >= min_pairs]
    nearest = min(supported, key=lambda link: link.gap)
    far_end = nearest.gap + places[nearest.target].chain_length - k
    clear = all(link is nearest or link.gap + link.tolerance >= far_end for link in supported)
    return nearest if clear else None


def may_be_repeat(graph: Unitigs, strand: int, neighbour: int) -> bool:
    """Whether a strand is so much deeper than the one after it that it may have other copies."""
    return bool(
        graph.lengths[strand] < MAX_REPEAT_LENGTH
        and graph.exits[strand]
        and graph.depths[strand] > REPEAT_DEPTH_RATIO * graph.depths[neighbour]
    )


def link_chains(layout: Layout, links: list[Link]) -> None:
    """Join chains where pairs agree on the next. Each round sees further, as chains have grown."""
    graph = layout.graph
    for _ in range(MAX_ROUNDS):
        places = _places(layout)
        onward = _between_chains(links, places, graph.k)
        chosen = {end: _next_chain(options, places, graph.k) for end, options in onward.items()}
        joins_before = len(layout.following)
        for source, link in chosen.items():
            if link is None or source >= link.target ^ 1:
                continue
            back = chosen[link.target ^ 1]
            is_ambiguous = may_be_repeat(graph, source, link.target) or may_be_repeat(
                graph, link.target ^ 1, source
            )
            is_tentative = link.pairs < MIN_LINK_PAIRS
            # Local assembly could cross a repeat to any copy, so it proves nothing there.
            is_ambiguous |= is_tentative and bool(
                graph.exits[source] and graph.exits[link.target ^ 1]
            )
            if back and back.target == source ^ 1 and not is_ambiguous:
                layout.join(source, link.target, Gap(link.gap, link.tolerance, is_tentative))
        if len(layout.following) == joins_before:
            break
