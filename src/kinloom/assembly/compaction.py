"""Joins edges into unitigs across ranks: the longest paths whose inner vertices do not branch.

Each strand learns its predecessor from its vertex's owner. Pointer doubling then tells it the head
of its chain and its place there, in a number of exchanges logarithmic in the chain's length.
"""

import numpy as np

from kinloom.assembly.edges import Edges
from kinloom.assembly.vertices import meet, start_keys
from kinloom.kernels.hashing import GOLDEN
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Numbering, Route, add_up
from kinloom.parallel.world import World

TARGET, STEPS = range(2)


def _predecessors(world: World, edges: Edges, k: int, strands: Numbering) -> np.ndarray:
    """The strand that each one must follow, or -1."""
    route, junctions = meet(world, start_keys(world, edges, k))
    only = junctions.highest(route.send(strands.own))[junctions.opposite]
    return route.reply(np.where(junctions.passable(), only ^ 1, -1))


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


def compact(world: World, edges: Edges, k: int) -> Edges:
    """This rank's share of the unitigs. Their order, strand and a cycle's start are arbitrary."""
    strands = Numbering(world, 2 * len(edges))
    predecessors = _predecessors(world, edges, k, strands)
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
