"""Chooses the anchors, and joins those whose walks through the repeats between them agree."""

from collections import Counter

import numpy as np

from kinloom.assembly.layout import Layout, Passage, backwards
from kinloom.assembly.tandems import find_loops
from kinloom.assembly.unitigs import Unitigs
from kinloom.assembly.walking import ARRIVED, SINGLE_COPY_DEPTH, UNDECIDED, Walk, Walker

SHORTEST_ANCHOR_KMERS = 100
MAX_DEMOTIONS = 3
MAX_LOOP_REACHES = 2  # pairs tell the copies of a longer tandem repeat apart as they do any others
LONGEST_LIKELY_REPEAT = 10_000
REPEAT_DEPTH_RATIO = 1.6


def may_be_repeat(graph: Unitigs, strand: int, neighbour: int) -> bool:
    """Whether a strand is so much deeper than the one after it that it may have other copies."""
    return bool(
        graph.lengths[strand] < LONGEST_LIKELY_REPEAT
        and graph.exits[strand]
        and graph.depths[strand] > REPEAT_DEPTH_RATIO * graph.depths[neighbour]
    )


def _either_strand(flags: np.ndarray) -> np.ndarray:
    return np.repeat(flags[0::2] | flags[1::2], 2)


def _first_anchors(
    graph: Unitigs, in_loop: np.ndarray, reach: int, copy_depth: float
) -> np.ndarray:
    strands = np.arange(2 * len(graph))
    plain = ~_either_strand(graph.exits > 1) & (graph.kmers >= SHORTEST_ANCHOR_KMERS)
    plain &= ~in_loop  # depth is too rough to tell one copy in a tandem repeat from two
    leads_away = ((graph.successors >= 0) & (graph.successors != strands[:, None])).any(axis=1)
    return (
        (graph.lengths >= reach)
        | (plain & (graph.depths < SINGLE_COPY_DEPTH * copy_depth))
        | ~_either_strand(leads_away)
    )


def _arrivals(walks: dict[int, Walk]) -> Counter[int]:
    return Counter(walk.strands[-1] for walk in walks.values() if walk.outcome == ARRIVED)


def _is_confirmed(
    graph: Unitigs, start: int, walks: dict[int, Walk], arrivals: Counter[int]
) -> bool:
    *between, goal = walks[start].strands
    back = walks[goal ^ 1]
    if back.outcome == ARRIVED:
        return back.strands[-1] == start ^ 1
    return (
        back.outcome == UNDECIDED
        and walks[start].sure > len(between)
        and back.strands == backwards(between)[: len(back.strands)]
        and arrivals[goal] == 1
        and not arrivals[start ^ 1]
        and not may_be_repeat(graph, goal ^ 1, start)
        and not may_be_repeat(graph, start, goal)
    )


def resolve(
    graph: Unitigs, walker: Walker, reach: int, copy_depth: float
) -> tuple[Layout, dict[int, Walk]]:
    """The layout, and each anchor's walk. `reach` is the longest fragment or read."""
    in_loop = find_loops(graph, MAX_LOOP_REACHES * reach) & (graph.lengths < reach)
    is_anchor = _first_anchors(graph, in_loop, reach, copy_depth)
    for round_number in range(MAX_DEMOTIONS + 1):
        walks = walker.walks(is_anchor, is_anchor)
        arrivals = _arrivals(walks)
        # A short anchor that proves to be a repeat would stop walks that could cross it.
        repeated = np.zeros(len(is_anchor), bool)
        repeated[[goal for goal, times in arrivals.items() if times > 1]] = True
        repeated = _either_strand(repeated) & (graph.lengths < reach)
        if not repeated.any() or round_number == MAX_DEMOTIONS:
            break
        is_anchor &= ~repeated

    layout = Layout(graph, is_anchor, in_loop)
    for start, walk in walks.items():
        if walk.outcome == ARRIVED and start not in layout.following:
            *between, goal = walk.strands
            if goal != start ^ 1 and _is_confirmed(graph, start, walks, arrivals):
                layout.join(start, goal, Passage(between))
    return layout, walks
