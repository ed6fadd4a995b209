"""Joins chains across gaps and unresolved repeats, where pairs agree on one next chain."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from kinloom.assembly.evidence import Evidence
from kinloom.assembly.layout import Gap, Layout
from kinloom.assembly.repeats import may_be_repeat
from kinloom.assembly.tracing import POSITION, STRAND
from kinloom.parallel.exchange import Route, share_with_all
from kinloom.parallel.world import World

FEWEST_PAIRS = 3
PAIRS_PER_DISSENT = 5
MAX_ROUNDS = 4
DOUBT_DEVIATIONS = 3
MIN_DOUBT = 20


class Link(NamedTuple):
    """Pairs that run from the end of one strand to the start of another."""

    source: int
    target: int
    pairs: int
    gap: int
    deviation: int  # of one pair's fragment length

    @property
    def doubt(self) -> int:
        return MIN_DOUBT + round(DOUBT_DEVIATIONS * self.deviation / self.pairs**0.5)


class Place(NamedTuple):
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


def find_links(world: World, layout: Layout, evidence: Evidence) -> list[Link]:
    """The links between anchors, each in one of its two directions, on every rank."""
    graph, paths, libraries = layout.graph, evidence.pairs.paths, evidence.pairs.libraries
    anchored = np.append(np.flatnonzero(layout.is_anchor[paths.steps[:, STRAND]]), len(paths.steps))
    firsts = anchored[np.searchsorted(anchored, paths.offsets[:-1])]
    usable = (firsts < paths.offsets[1:]).reshape(-1, 2).all(axis=1)
    steps = paths.steps[firsts.reshape(-1, 2)[usable]].astype(np.int64)
    strands, libraries = np.sort(steps[:, :, STRAND], axis=1), libraries[usable]
    spans = (graph.lengths[steps[:, :, STRAND]] - steps[:, :, POSITION]).sum(axis=1)
    longest = np.array([inserts.longest if inserts else -graph.k for inserts in evidence.inserts])
    # Mates that face each other within one unitig do not link its ends.
    within = (strands[:, 0] == strands[:, 1] ^ 1) & (spans > graph.lengths[strands[:, 0]])
    fitting = (spans <= longest[libraries] + graph.k) & ~within
    rows = _summed(np.column_stack([strands, libraries, np.ones_like(spans), spans])[fitting], 3)
    rows = _summed(Route(world, rows[:, 0] % world.size).send(rows), 3)
    rows = _summed(share_with_all(world, rows), 3)

    links = []
    for library, inserts in enumerate(evidence.inserts):
        sources, mates, _, pairs, total_spans = rows[rows[:, 2] == library].T
        if inserts:
            gaps = inserts.gaps(total_spans / pairs, graph.k)
            table = np.column_stack([sources, mates ^ 1, pairs, gaps]).tolist()
            links += [Link(*row, round(inserts.deviation)) for row in table]  # type: ignore[call-arg]
    return links


def _places(layout: Layout) -> dict[int, Place]:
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
            places[strand] = Place(first, last, before, after, total)
            places[strand ^ 1] = Place(last ^ 1, first ^ 1, after, before, total)
    return places


def _between_chains(links: list[Link], places: dict[int, Place], k: int) -> dict[int, list[Link]]:
    """For the last strand of each chain, its links to the first strands of chains."""
    sums: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0, 0])
    for link in links:
        if link.source in places and link.target in places:
            source, target = places[link.source], places[link.target]
            gap = link.gap - source.bases_after - target.bases_before
            is_inner = source.last == target.last and source.bases_before < target.bases_before
            if gap >= -k - link.doubt and not is_inner:
                for ends in {(source.last, target.first), (target.first ^ 1, source.last ^ 1)}:
                    total = sums[ends]
                    total[0] += link.pairs
                    total[1] += link.pairs * gap
                    total[2] += link.pairs * link.deviation
    onward = defaultdict(list)
    for ends, (pairs, gaps, deviations) in sorted(sums.items()):
        onward[ends[0]].append(Link(*ends, pairs, gaps // pairs, deviations // pairs))
    return onward


def _next_chain(links: list[Link], places: dict[int, Place], k: int) -> Link | None:
    """The nearest well-supported chain, if every other one has room to lie beyond it."""
    most = max(link.pairs for link in links)
    least = max(min(most, 2), most // PAIRS_PER_DISSENT + 1)
    serious = [link for link in links if link.pairs >= least]
    nearest = min(serious, key=lambda link: link.gap)
    far_end = nearest.gap + places[nearest.target].chain_length - k
    clear = all(link is nearest or link.gap + link.doubt >= far_end for link in serious)
    return nearest if clear else None


def link_chains(layout: Layout, links: list[Link]) -> None:
    """Each round sees further than the last, as short chains have become parts of longer ones."""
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
            doubtful = may_be_repeat(graph, source, link.target) or may_be_repeat(
                graph, link.target ^ 1, source
            )
            is_tentative = link.pairs < FEWEST_PAIRS
            # Local assembly could cross a repeat to any copy, so it proves nothing there.
            doubtful |= is_tentative and bool(graph.exits[source] and graph.exits[link.target ^ 1])
            if back and back.target == source ^ 1 and not doubtful:
                layout.join(source, link.target, Gap(link.gap, link.doubt, is_tentative))
        if len(layout.following) == joins_before:
            break
