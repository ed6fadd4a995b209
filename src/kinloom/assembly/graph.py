"""Stage 3: compact the runs of solid k-mers into unitigs, the longest paths that do not branch.

Each strand learns its predecessor from its vertex's rank. Pointer doubling then tells it the head
of its chain and its place there, in a number of exchanges logarithmic in the chain's length.

Over the memory budget, each pass joins edges at its own share of the vertices. An edge waits in
a spill file for the next pass that has one of its two ends.
"""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from kinloom.assembly.debruijn import (
    Edges,
    Junctions,
    pass_of,
    route_to_vertices,
    saved_sizes,
    start_keys,
)
from kinloom.assembly.stages import Job, SpillFile, count_passes
from kinloom.kernels.hashing import GOLDEN
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Numbering, Route, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

TARGET, STEPS = range(2)  # the columns of a pointer
BYTES_PER_BASE = 3
BYTES_PER_RUN = 250  # peak memory during compaction, not counting the bases


def _predecessors(
    edges: Edges, k: int, strands: Numbering, pass_index: int, passes: int
) -> np.ndarray:
    """The strand that each one must follow, or -1."""
    keys = start_keys(strands.world, edges, k)
    route = route_to_vertices(strands.world, keys)
    junctions = Junctions.of(route.send(keys))
    only = junctions.highest(route.send(strands.own))[junctions.opposite]
    predecessors = route.reply(np.where(junctions.passable(), only ^ 1, -1))
    if passes > 1:
        predecessors[pass_of(keys, passes) != pass_index] = -1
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
    """Open each cycle just before its lowest edge. `n` is the number of strands in cycles."""
    pointers = np.column_stack([predecessors, strands.own])
    for _ in range(n.bit_length()):
        further = strands.fetch(pointers, pointers[cyclic, 0])
        further[:, 1] = np.minimum(further[:, 1], pointers[cyclic, 1])
        pointers[cyclic] = further
    lowest = pointers[cyclic, 1]
    is_head = np.where(lowest & 1, predecessors[cyclic], strands.own[cyclic]) == lowest
    predecessors[cyclic[is_head]] = -1


def _compact(world: World, edges: Edges, k: int, pass_index: int, passes: int) -> Edges:
    strands = Numbering(world, 2 * len(edges))
    predecessors = _predecessors(edges, k, strands, pass_index, passes)
    pointers, cyclic = _find_heads(strands, predecessors)
    if count := int(add_up(world, len(cyclic))):
        _cut_cycles(strands, predecessors, cyclic, count)
        pointers, _ = _find_heads(strands, predecessors)

    # A chain is built at one of its two heads, picked by hash so as to favour no rank.
    head_hashes = pointers[:, TARGET].astype(np.uint64) * GOLDEN
    flips = head_hashes[1::2] < head_hashes[0::2]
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
    """This rank's unitigs, one slice per pass. Order, strands and cycles' starts are arbitrary."""
    world = job.world
    if passes == 1:
        yield _compact(world, Edges.concatenate(list(slices)), k, 0, 1)
        return
    spill = SpillFile[Edges](job, passes)

    def set_aside(edges: Edges, first_pass: int) -> Edges:
        """Store edges for their next pass. Returns those that no later pass can extend."""
        end_passes = pass_of(start_keys(world, edges, k), passes).reshape(-1, 2)
        next_pass = np.where(end_passes < first_pass, passes, end_passes).min(axis=1)
        groups = edges.split(next_pass, passes + 1)
        for pass_index in range(passes):
            if len(waiting := next(groups)):
                spill.put(waiting, pass_index)
        return next(groups)

    for edges in slices:
        set_aside(edges, 0)
    for pass_index in range(passes):
        edges = Edges.concatenate(list(spill.items(pass_index)))
        yield set_aside(_compact(world, edges, k, pass_index, passes), pass_index + 1)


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


def run(job: Job) -> None:
    passes, runs = load_slices(job, "spectrum", BYTES_PER_RUN)
    k = job.summary("spectrum")["k"]
    own = 0
    for part, unitigs in enumerate(compact_in_passes(job, runs, k, passes)):
        unitigs.save(job, str(part))
        own += len(unitigs)
    count = int(add_up(job.world, own))
    log.info("The graph has %s unitigs", f"{count:,}")
    job.save_summary({"unitigs": count})
