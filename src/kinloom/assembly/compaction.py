"""Joins edges into unitigs across ranks: the longest paths whose inner vertices do not branch.

Each strand learns its predecessor from its vertex's owner. Pointer doubling then tells it the head
of its chain and its place there, in a number of exchanges logarithmic in the chain's length.

Over the memory budget, each pass joins edges at its own share of the vertices. An edge waits on
the shelf for the next pass that has one of its two ends.
"""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from kinloom.assembly.edges import Edges, saved_sizes
from kinloom.assembly.job import Job
from kinloom.assembly.passes import Shelf, count_passes
from kinloom.assembly.vertices import meet, start_keys, turns_of
from kinloom.kernels.hashing import GOLDEN
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Numbering, Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

TARGET, STEPS = range(2)
BYTES_PER_BASE = 3


def _predecessors(edges: Edges, k: int, strands: Numbering, turn: int, passes: int) -> np.ndarray:
    """The strand that each one must follow, or -1."""
    keys = start_keys(strands.world, edges, k)
    route, junctions = meet(strands.world, keys)
    only = junctions.highest(route.send(strands.own))[junctions.opposite]
    predecessors = route.reply(np.where(junctions.passable(), only ^ 1, -1))
    if passes > 1:
        predecessors[turns_of(keys, passes) != turn] = -1
    return predecessors


def _find_heads(strands: Numbering, predecessors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each strand's head and its steps from it; and the strands that have none, being in cycles."""
    # A strand that knows its head stores the head's bitwise complement.
    follows = predecessors >= 0
    pointers = np.column_stack([np.where(follows, predecessors, ~strands.own), follows])
    seeking = np.flatnonzero(follows)
    earlier = None
    while (remaining := int(add_up(strands.world, len(seeking)))) not in (0, earlier):
        earlier = remaining
        own = pointers.take(seeking, axis=0)
        further = strands.fetch(pointers, own[:, TARGET])
        further[:, STEPS] += own[:, STEPS]
        pointers[seeking] = further
        seeking = seeking[further[:, TARGET] >= 0]
    pointers[:, TARGET] = ~pointers[:, TARGET]
    return pointers, seeking


def _cut_cycles(strands: Numbering, predecessors: np.ndarray, cyclic: np.ndarray, n: int) -> None:
    """Open each cycle, of which all together have `n` strands, just before its lowest edge."""
    pointers = np.column_stack([predecessors, strands.own])
    for _ in range(n.bit_length()):
        further = strands.fetch(pointers, pointers[cyclic, 0])
        further[:, 1] = np.minimum(further[:, 1], pointers[cyclic, 1])
        pointers[cyclic] = further
    lowest = pointers[cyclic, 1]
    is_head = np.where(lowest & 1, predecessors[cyclic], strands.own[cyclic]) == lowest
    predecessors[cyclic[is_head]] = -1


def _compact(world: World, edges: Edges, k: int, turn: int, passes: int) -> Edges:
    strands = Numbering(world, 2 * len(edges))
    predecessors = _predecessors(edges, k, strands, turn, passes)
    pointers, cyclic = _find_heads(strands, predecessors)
    if count := int(add_up(world, len(cyclic))):
        _cut_cycles(strands, predecessors, cyclic, count)
        pointers, _ = _find_heads(strands, predecessors)

    # A chain is built at one of its two heads, picked by hash so as to favour no rank.
    draws = pointers[:, TARGET].astype(np.uint64) * GOLDEN
    flips = draws[1::2] < draws[0::2]
    places = np.column_stack([pointers[2 * np.arange(len(edges)) + flips], flips])
    route = Route(world, strands.owners(places[:, TARGET]))
    edges = edges.send(route)
    heads, steps, flips = route.send(places).T

    firsts = offsets_of(np.bincount(heads - strands.first))
    pieces = np.empty(len(edges), np.int64)
    pieces[firsts[heads - strands.first] + steps] = 2 * np.arange(len(edges)) + flips
    order = pieces >> 1
    skips = (k - 1) * (steps[order] > 0)
    bounds = np.append(np.flatnonzero(skips == 0), len(edges))
    return Edges(
        edges.spell(pieces, skips),
        offsets_of(edges.lengths[order] - skips)[bounds],
        np.diff(offsets_of(edges.counts[order])[bounds]),
    )


def compact_in_passes(job: Job, slices: Iterable[Edges], k: int, passes: int) -> Iterator[Edges]:
    """This rank's unitigs, a slice a pass. Order, strands and cycles' starts are arbitrary."""
    world = job.world
    if passes == 1:
        yield _compact(world, Edges.concatenate(list(slices)), k, 0, 1)
        return
    shelf = Shelf[Edges](job, passes)

    def shelve(edges: Edges, first_turn: int) -> Edges:
        """Returns the edges that no pass from `first_turn` on can add to."""
        turns = turns_of(start_keys(world, edges, k), passes).reshape(-1, 2)
        piles = edges.split(np.where(turns < first_turn, passes, turns).min(axis=1), passes + 1)
        for turn in range(passes):
            if len(waiting := next(piles)):
                shelf.put(waiting, turn)
        return next(piles)

    for edges in slices:
        shelve(edges, 0)
    for turn in range(passes):
        edges = Edges.concatenate(list(shelf.items(turn)))
        yield shelve(_compact(world, edges, k, turn, passes), turn + 1)


def passes_for(job: Job, edges: float, bases: float, bytes_per_edge: int) -> int:
    size = edges * bytes_per_edge + bases * BYTES_PER_BASE
    # Having two ends, an edge is twice as likely as a vertex to be in a given pass.
    return 1 if count_passes(job, size) == 1 else count_passes(job, 2 * size)


def load_slices(job: Job, stage: str, bytes_per_edge: int) -> tuple[int, Iterator[Edges]]:
    """The passes needed for this rank's share of a stage's edges, and as many slices of it."""
    world, folder = job.world, job.work / stage
    edges, bases = np.sum([(0, 0), *saved_sizes(folder).values()], axis=0) / world.size
    passes = passes_for(job, edges, bases, bytes_per_edge)
    if passes > 1:
        log.info("Working on the graph in %d passes, to stay within the memory budget", passes)
    shares = range(world.rank * passes, (world.rank + 1) * passes)
    return passes, (Edges.load(folder, share, world.size * passes) for share in shares)
