"""Resolves repeats: walks from each anchor to the next, and joins those whose walks agree.

At a fork, a fragment that enters a branch is a vote for it. Its level is the earliest step of the
walk that it agrees with. Near the fork, every copy of the repeat votes; far enough back, only the
copy being walked does. A fork is decided at the earliest level where the votes agree and are too
many, for the number of copies there, to have missed another branch by chance.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import Unitigs
from kinloom.assembly.scaffold.layout import GraphPath, Layout, backwards, may_be_repeat
from kinloom.assembly.scaffold.mapping import POSITION, STRAND
from kinloom.assembly.scaffold.read_pairs import InsertSizes, Pairs
from kinloom.assembly.scaffold.tandem_repeats import find_loops
from kinloom.graph.components import components
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order
from kinloom.parallel.exchange import share_with_all
from kinloom.parallel.world import World

# Why a walk ended. At FORKED, its first strand itself goes on in several ways.
ARRIVED, DEAD_END, UNDECIDED, FORKED = range(4)
SIZE, OUTCOME, SUPPORTED, DIRECT = range(4)  # the columns that describe a walk
# Kinds of vote, the most exact first. Each includes those before it.
READS, PAIRS_ACROSS_FORK, ALL_PAIRS = range(3)
KINDS = 3

MAX_STEPS = 400
SINGLE_COPY_DEPTH = 1.5
VOTES_IF_SINGLE_COPY = 2
VOTES_PER_COPY = 6
VOTES_PER_CONFLICT = 6
SEEDS_PER_TASK = 256

MIN_ANCHOR_KMERS = 100
MAX_DEMOTIONS = 3  # rounds in which anchors that prove to be repeats are dropped
MAX_LOOP_FRAGMENTS = 2  # a tandem repeat with a longer unit is resolved like any other repeat


class ReadPaths(NamedTuple):
    """The steps of all the reads' paths, indexed by read and by strand."""

    steps: np.ndarray
    offsets: np.ndarray
    read_of_step: np.ndarray
    by_strand: np.ndarray
    strand_offsets: np.ndarray
    fragment_limits: np.ndarray  # the minimum and maximum length, for each pair


class WalkGraph(NamedTuple):
    k: int
    successors: np.ndarray
    kmers: np.ndarray
    depths: np.ndarray
    copy_depth: float  # the maximum depth of one copy


@inline
def _steps_agreeing(
    steps: np.ndarray, step: int, end: int, direction: int, walk: np.ndarray, size: int
) -> int:
    """How many steps of a read, from `step` on, retrace the walk from its last strand back."""
    flip, agreeing = direction > 0, 0
    while (
        step != end and agreeing < size and steps[step, STRAND] ^ flip == walk[size - 1 - agreeing]
    ):
        step += direction
        agreeing += 1
    return agreeing


@inline
def _mate_level(
    paths: ReadPaths, mate: int, fragment_end: int, walk: np.ndarray, starts: np.ndarray, size: int
) -> int:
    """The earliest step of the walk on which the mate lies at a fitting distance, or `size`."""
    steps, end = paths.steps, paths.offsets[mate + 1]
    min_length = paths.fragment_limits[mate >> 1, 0]
    max_length = paths.fragment_limits[mate >> 1, 1]
    level = size
    for index in range(size - 1, -1, -1):
        if fragment_end - starts[index + 1] > max_length:
            break
        for step in range(paths.offsets[mate], end):
            fragment = fragment_end - starts[index] - steps[step, POSITION]
            ahead, overlap = 0, min(end - step, size + 1 - index)
            while ahead < overlap and steps[step + ahead, STRAND] == walk[index + ahead]:
                ahead += 1
            if ahead == overlap and min_length <= fragment <= max_length:
                level = index
    return level


@kernel
def _vote(
    paths: ReadPaths,
    length: int,
    walk: np.ndarray,
    starts: np.ndarray,
    size: int,
    votes: np.ndarray,
) -> None:
    """Count, by kind and level, the votes for the strand walk[size], which has this length."""
    steps, offsets, read_of_step, by_strand, strand_offsets, _ = paths
    for flip in range(2):
        strand = walk[size] ^ flip
        for place in range(strand_offsets[strand], strand_offsets[strand + 1]):
            step = by_strand[place]
            read = read_of_step[step]
            direction, end = (1, offsets[read + 1]) if flip else (-1, offsets[read] - 1)
            agreeing = _steps_agreeing(steps, step + direction, end, direction, walk, size)
            level = with_mate = size - agreeing
            if flip and step + 1 + agreeing == end:
                fragment_end = starts[size] + length - steps[step, POSITION]
                with_mate = _mate_level(paths, read ^ 1, fragment_end, walk, starts, size)
            votes[READS, level] += 1
            votes[PAIRS_ACROSS_FORK, min(level, with_mate) if agreeing else size] += 1
            votes[ALL_PAIRS, min(level, with_mate)] += 1


@inline
def _decide(votes: np.ndarray, copies: np.ndarray, size: int) -> tuple[int, int, bool]:
    """The base to go on by, or -1 and why not; and whether reads from the seed alone chose it.

    Makes `votes` cumulative over the levels.
    """
    outcome = UNDECIDED
    for kind in range(KINDS):
        for level in range(size):
            best = total = 0
            for base in range(4):
                if level:
                    votes[base, kind, level] += votes[base, kind, level - 1]
                total += votes[base, kind, level]
                if votes[base, kind, level] > votes[best, kind, level]:
                    best = base
            support = votes[best, kind, level] / copies[level]
            conflicts = total - votes[best, kind, level]
            needed = VOTES_IF_SINGLE_COPY if copies[level] == 1 else VOTES_PER_COPY
            if support >= max(needed, VOTES_PER_CONFLICT * conflicts):
                return best, outcome, kind == READS and level == 0
            if not level and conflicts >= VOTES_IF_SINGLE_COPY and kind != ALL_PAIRS:
                outcome = FORKED
    return -1, outcome, False


@inline
def _is_tied_to_walk(votes: np.ndarray, copies: np.ndarray, size: int) -> bool:
    """Whether any vote for a way comes from the seed, or from a step that has one copy."""
    earlier = 0
    for level in range(size):
        earlier += votes[ALL_PAIRS, level]
        if earlier and (level == 0 or copies[level] == 1):
            return True
    return False


@kernel
def _walk_all(
    graph: WalkGraph,
    paths: ReadPaths,
    is_goal: np.ndarray,
    seeds: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    walks: np.ndarray,
    endings: np.ndarray,
) -> None:
    k, successors, kmers, depths, copy_depth = graph
    starts, copies, votes = scratch
    for index in range(len(seeds)):
        walk, strand, size = walks[index], seeds[index], 0
        one_copy = min(depths[strand], copy_depth)
        outcome, starts[0], supported, direct = UNDECIDED, 0, 1, 1
        while size < MAX_STEPS:
            walk[size] = strand
            starts[size + 1] = starts[size] + kmers[strand]
            ratio = depths[strand] / one_copy
            copies[size] = 1 if ratio < SINGLE_COPY_DEPTH else ratio
            size += 1
            if size > 1 and is_goal[strand]:
                outcome = ARRIVED
                break
            ways = chosen = 0
            for base in range(4):
                if successors[strand, base] >= 0:
                    ways, chosen = ways + 1, base
            if not ways:
                outcome = DEAD_END
                break
            for base in range(4):
                for kind in range(KINDS):
                    for level in range(size + 1):
                        votes[base, kind, level] = 0
                successor = walk[size] = successors[strand, base]
                if successor >= 0:
                    _vote(paths, kmers[successor] + k - 1, walk, starts, size, votes[base])
            is_direct = True
            if ways > 1:
                chosen, reason, is_direct = _decide(votes, copies, size)
                if chosen < 0:
                    outcome = reason
                    break
            direct += direct == size and is_direct
            # Even the only way on may be another copy's, if this copy's own was never read.
            if supported == size and (ways > 1 or _is_tied_to_walk(votes[chosen], copies, size)):
                supported += 1
            strand = successors[strand, chosen]
        endings[index, SIZE], endings[index, OUTCOME] = size, outcome
        endings[index, SUPPORTED], endings[index, DIRECT] = min(supported, size), direct


@dataclass(frozen=True)
class Walk:
    strands: list[int]  # after the seed; with the goal, if it ARRIVED
    outcome: int
    supported: int  # how many of the strands, from the first, the reads support
    direct: int  # and how many were chosen by reads that start in the seed


class Walker:
    """Each rank holds the pairs of some connected components, and walks those."""

    def __init__(
        self,
        world: World,
        graph: Unitigs,
        pairs: Pairs,
        inserts: list[InsertSizes | None],
        copy_depth: float,
    ) -> None:
        self.world = world
        sources, targets = graph.links()
        labels = np.repeat(components(len(graph), sources >> 1, targets >> 1), 2)
        owners = np.unique(labels, return_inverse=True)[1] % world.size
        self.can_start = (owners == world.rank) & (graph.exits > 0)
        self.graph = WalkGraph(graph.k, graph.successors, graph.kmers, graph.depths, copy_depth)
        pairs = pairs.sent_to(world, owners)
        paths = pairs.paths
        limits = np.array([(one.min_length, one.max_length) if one else (0, 0) for one in inserts])
        self.read_paths = ReadPaths(
            paths.steps,
            paths.offsets,
            np.repeat(np.arange(len(paths.sizes)), paths.sizes),
            *bucket_order(paths.steps[:, STRAND], 2 * len(graph)),
            limits[pairs.libraries],
        )

    def _walk(self, seeds: np.ndarray, is_goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        capacity = MAX_STEPS + 1
        votes = np.empty((4, KINDS, capacity), np.int64)
        scratch = np.empty(capacity, np.int64), np.empty(capacity), votes
        walks = np.empty((len(seeds), capacity), np.int64)
        endings = np.empty((len(seeds), 4), np.int64)
        _walk_all(self.graph, self.read_paths, is_goal, seeds, scratch, walks, endings)
        return walks[np.arange(capacity) < endings[:, :1]], endings

    def walks(self, is_seed: np.ndarray, is_goal: np.ndarray) -> dict[int, Walk]:
        """On every rank, the walk from each seed strand that is no dead end, in their order."""
        seeds = np.flatnonzero(is_seed & self.can_start)
        tasks = np.array_split(seeds, len(seeds) // SEEDS_PER_TASK + 1)
        parts = self.world.map(lambda task: self._walk(task, is_goal), tasks)
        strands, endings = (
            share_with_all(self.world, np.concatenate(column))
            for column in zip(*parts, strict=True)
        )
        steps, found, start = strands.tolist(), {}, 0
        for size, outcome, supported, direct in endings.tolist():
            seed, *onward = steps[start : start + size]
            found[seed] = Walk(onward, outcome, supported - 1, direct - 1)
            start += size
        return dict(sorted(found.items()))


def _either_strand(flags: np.ndarray) -> np.ndarray:
    return np.repeat(flags[0::2] | flags[1::2], 2)


def _first_anchors(
    graph: Unitigs, in_loop: np.ndarray, max_fragment: int, copy_depth: float
) -> np.ndarray:
    strands = np.arange(2 * len(graph))
    plain = ~_either_strand(graph.exits > 1) & (graph.kmers >= MIN_ANCHOR_KMERS)
    plain &= ~in_loop  # depth is too rough to tell one copy in a tandem repeat from two
    leads_away = ((graph.successors >= 0) & (graph.successors != strands[:, None])).any(axis=1)
    return (
        (graph.lengths >= max_fragment)
        | (plain & (graph.depths < SINGLE_COPY_DEPTH * copy_depth))
        | ~_either_strand(leads_away)
    )


def _arrivals(walks: dict[int, Walk]) -> Counter[int]:
    return Counter(walk.strands[-1] for walk in walks.values() if walk.outcome == ARRIVED)


def _is_confirmed(
    graph: Unitigs, start: int, walks: dict[int, Walk], arrivals: Counter[int]
) -> bool:
    """Whether the walk back from the goal agrees, or at least nothing contradicts this one."""
    *between, goal = walks[start].strands
    back = walks[goal ^ 1]
    if back.outcome == ARRIVED:
        return back.strands[-1] == start ^ 1
    return (
        back.outcome == UNDECIDED
        and walks[start].supported > len(between)
        and back.strands == backwards(between)[: len(back.strands)]
        and arrivals[goal] == 1
        and not arrivals[start ^ 1]
        and not may_be_repeat(graph, goal ^ 1, start)
        and not may_be_repeat(graph, start, goal)
    )


def resolve_repeats(
    graph: Unitigs, walker: Walker, max_fragment: int, copy_depth: float
) -> tuple[Layout, dict[int, Walk]]:
    """The layout, and each anchor's walk. `max_fragment` is the longest fragment or read."""
    in_loop = find_loops(graph, MAX_LOOP_FRAGMENTS * max_fragment) & (graph.lengths < max_fragment)
    is_anchor = _first_anchors(graph, in_loop, max_fragment, copy_depth)
    for round_number in range(MAX_DEMOTIONS + 1):
        walks = walker.walks(is_anchor, is_anchor)
        arrivals = _arrivals(walks)
        # A short anchor that proves to be a repeat would stop walks that could cross it.
        repeated = np.zeros(len(is_anchor), bool)
        repeated[[goal for goal, times in arrivals.items() if times > 1]] = True
        repeated = _either_strand(repeated) & (graph.lengths < max_fragment)
        if not repeated.any() or round_number == MAX_DEMOTIONS:
            break
        is_anchor &= ~repeated

    layout = Layout(graph, is_anchor, in_loop)
    for start, walk in walks.items():
        if walk.outcome == ARRIVED and start not in layout.following:
            *between, goal = walk.strands
            if goal != start ^ 1 and _is_confirmed(graph, start, walks, arrivals):
                layout.join(start, goal, GraphPath(between))
    return layout, walks
