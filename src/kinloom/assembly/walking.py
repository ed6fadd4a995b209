"""Walks through repeats, choosing at each fork the way that reads and pairs tie to the walk.

A fragment that enters one of the ways on is a vote for it. Its level is the earliest step of the
walk that it agrees with. Near the fork, every copy of the repeat votes; far enough back, only the
copy being walked does. A fork is decided at the earliest level where the votes agree and are too
many, for the number of copies there, to have missed another way by chance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinloom.assembly.evidence import Pairs
from kinloom.assembly.inserts import Inserts
from kinloom.assembly.tracing import POSITION, STRAND
from kinloom.assembly.unitigs import Unitigs
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of
from kinloom.parallel.exchange import share_with_all
from kinloom.parallel.world import World

# Why a walk ended. At FORKED, its first strand itself goes on in several ways.
ARRIVED, DEAD_END, UNDECIDED, FORKED = range(4)
# Kinds of vote, the most exact first. Each includes those before it.
READS, PAIRS_ACROSS_FORK, ALL_PAIRS = range(3)
KINDS = 3

MAX_STEPS = 400
SINGLE_COPY_DEPTH = 1.5
VOTES_IF_SINGLE_COPY = 2
VOTES_PER_COPY = 6
VOTES_PER_DISSENT = 6
SEEDS_PER_TASK = 256


class Ballots(NamedTuple):
    """The steps of all the reads' paths, and those on each strand."""

    steps: np.ndarray
    offsets: np.ndarray
    read_of_step: np.ndarray
    by_strand: np.ndarray
    strand_offsets: np.ndarray
    fragment_limits: np.ndarray  # for each pair


class Terrain(NamedTuple):
    k: int
    successors: np.ndarray
    kmers: np.ndarray
    depths: np.ndarray
    copy_depth: float  # the most that one copy is taken to have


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
    ballots: Ballots, mate: int, fragment_end: int, walk: np.ndarray, starts: np.ndarray, size: int
) -> int:
    """The earliest step of the walk on which the mate lies at a fitting distance, or `size`."""
    steps, end = ballots.steps, ballots.offsets[mate + 1]
    shortest, longest = ballots.fragment_limits[mate >> 1, 0], ballots.fragment_limits[mate >> 1, 1]
    level = size
    for index in range(size - 1, -1, -1):
        if fragment_end - starts[index + 1] > longest:
            break
        for step in range(ballots.offsets[mate], end):
            fragment = fragment_end - starts[index] - steps[step, POSITION]
            fits = shortest <= fragment <= longest
            for ahead in range(min(end - step, size + 1 - index)):
                fits &= steps[step + ahead, STRAND] == walk[index + ahead]
            if fits:
                level = index
    return level


@kernel
def _vote(
    ballots: Ballots,
    length: int,
    walk: np.ndarray,
    starts: np.ndarray,
    size: int,
    votes: np.ndarray,
) -> None:
    """Count, by kind and level, the votes for the strand walk[size], which has this length."""
    steps, offsets, read_of_step, by_strand, strand_offsets, _ = ballots
    way = walk[size]
    for flip in range(2):
        for place in range(strand_offsets[way ^ flip], strand_offsets[(way ^ flip) + 1]):
            step = by_strand[place]
            read = read_of_step[step]
            direction, end = (1, offsets[read + 1]) if flip else (-1, offsets[read] - 1)
            agreeing = _steps_agreeing(steps, step + direction, end, direction, walk, size)
            level = with_mate = size - agreeing
            if flip and step + 1 + agreeing == end:
                fragment_end = starts[size] + length - steps[step, POSITION]
                with_mate = _mate_level(ballots, read ^ 1, fragment_end, walk, starts, size)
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
            dissent = total - votes[best, kind, level]
            needed = VOTES_IF_SINGLE_COPY if copies[level] == 1 else VOTES_PER_COPY
            if support >= max(needed, VOTES_PER_DISSENT * dissent):
                return best, outcome, kind == READS and level == 0
            if not level and dissent >= VOTES_IF_SINGLE_COPY and kind != ALL_PAIRS:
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
    terrain: Terrain,
    ballots: Ballots,
    is_goal: np.ndarray,
    seeds: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    walks: np.ndarray,
    endings: np.ndarray,
) -> None:
    k, successors, kmers, depths, copy_depth = terrain
    starts, copies, votes = scratch
    for index in range(len(seeds)):
        walk, strand, size = walks[index], seeds[index], 0
        one_copy = min(depths[strand], copy_depth)
        outcome, starts[0], sure, direct = UNDECIDED, 0, 1, 1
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
                way = walk[size] = successors[strand, base]
                if way >= 0:
                    _vote(ballots, kmers[way] + k - 1, walk, starts, size, votes[base])
            is_direct = True
            if ways > 1:
                chosen, why_not, is_direct = _decide(votes, copies, size)
                if chosen < 0:
                    outcome = why_not
                    break
            direct += direct == size and is_direct
            # Even the only way on may be another copy's, if this copy's own was never read.
            if sure == size and (ways > 1 or _is_tied_to_walk(votes[chosen], copies, size)):
                sure += 1
            strand = successors[strand, chosen]
        endings[index, 0], endings[index, 1], endings[index, 2] = size, outcome, min(sure, size)
        endings[index, 3] = direct


@dataclass(frozen=True)
class Walk:
    strands: list[int]  # after the seed; with the goal, if it ARRIVED
    outcome: int
    sure: int  # how many of the strands, from the first, the reads vouch for
    direct: int  # and how many were chosen by reads that start in the seed


class Walker:
    """Each rank holds the pairs of some connected components, and walks those."""

    def __init__(
        self,
        world: World,
        graph: Unitigs,
        pairs: Pairs,
        inserts: list[Inserts | None],
        copy_depth: float,
    ) -> None:
        self.world = world
        owners = np.unique(graph.components(), return_inverse=True)[1] % world.size
        self.is_own = owners == world.rank
        self.exits = graph.exits
        self.terrain = Terrain(graph.k, graph.successors, graph.kmers, graph.depths, copy_depth)
        pairs = pairs.sent_to(world, owners)
        paths = pairs.paths
        limits = np.array([(one.shortest, one.longest) if one else (0, 0) for one in inserts])
        self.ballots = Ballots(
            paths.steps,
            paths.offsets,
            np.repeat(np.arange(len(paths.sizes)), paths.sizes),
            *bucket_order(paths.steps[:, STRAND], 2 * len(graph)),
            limits[pairs.libraries],
        )

    def _walk(self, seeds: np.ndarray, is_goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        room = MAX_STEPS + 1
        scratch = np.empty(room, np.int64), np.empty(room), np.empty((4, KINDS, room), np.int64)
        walks, endings = np.empty((len(seeds), room), np.int64), np.empty((len(seeds), 4), np.int64)
        _walk_all(self.terrain, self.ballots, is_goal, seeds, scratch, walks, endings)
        return walks[np.arange(room) < endings[:, :1]], endings

    def walks(self, is_seed: np.ndarray, is_goal: np.ndarray) -> dict[int, Walk]:
        """On every rank, the walk from each seed strand that is no dead end, in their order."""
        seeds = np.flatnonzero(is_seed & self.is_own & (self.exits > 0))
        tasks = np.array_split(seeds, len(seeds) // SEEDS_PER_TASK + 1)
        parts = self.world.map(lambda task: self._walk(task, is_goal), tasks)
        strands, endings = (
            share_with_all(self.world, np.concatenate(column))
            for column in zip(*parts, strict=True)
        )
        steps, offsets = strands.tolist(), offsets_of(endings[:, 0]).tolist()
        found = {
            steps[start]: Walk(steps[start + 1 : start + size], outcome, sure - 1, direct - 1)
            for start, (size, outcome, sure, direct) in zip(offsets, endings.tolist(), strict=False)
        }
        return dict(sorted(found.items()))
