"""Stage 4: remove the tips, bubbles and weak links that sequencing errors leave.

Each round judges every edge against the frozen graph, from what the owners of its two vertices
tell it, and then compacts what is left. Depths are integers and ties go by sequence, so the
outcome does not depend on which rank holds an edge.
"""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kinloom.assembly.compaction import compact
from kinloom.assembly.edges import Edges
from kinloom.assembly.job import Job
from kinloom.assembly.vertices import HASH, SIDE, meet, start_keys, strand_names
from kinloom.kernels.hashing import first_equal_rows
from kinloom.parallel.exchange import add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

DEPTH_UNIT = 256
TIE_BITS = 30
MOST_ROUNDS = 24
# The first rounds take only the weakest edges, whose removal lets true ones grow and stand out.
FIRST_STRICTNESS = (0.5, 0.75)

# Shares of the genome's depth, below which an edge may be an error.
WEAK_LINK_SHARE = 0.25
WEAK_BUBBLE_SHARE = 0.35
# Shares of its rivals' depth below which an edge is an error, however deep it is.
DWARFED_SHARE = 0.04
META_DWARFED_SHARE = 0.15
BUBBLE_LENGTH_SLACK = 10


@dataclass(frozen=True)
class Surroundings:
    """A row for each edge. In two columns, one for each of its ends, but for `depth`."""

    depth: np.ndarray
    dead_end: np.ndarray
    outranked: np.ndarray  # whether an alternative at that vertex is deeper
    rival_depth: np.ndarray  # of the deepest alternative, itself included
    twin_depth: np.ndarray  # of a deeper edge of like length between the same vertices, or 0


def _highest_of_equals(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the index of the row with the same key that has the highest value."""
    groups = first_equal_rows(keys)
    highest, winners = np.full(len(keys), -1), np.empty(len(keys), np.int64)
    np.maximum.at(highest, groups, values)
    best = np.flatnonzero(values == highest[groups])
    winners[groups[best]] = best
    return winners[groups]


def look_around(world: World, edges: Edges, k: int) -> Surroundings:
    keys = start_keys(world, edges, k)
    depth = np.minimum(edges.counts * DEPTH_UNIT // (edges.lengths - k + 1), 1 << 32)
    names = strand_names(keys, edges, k)
    own_ranks = np.repeat(depth << TIE_BITS | (names[0::2] + names[1::2]) % (1 << TIE_BITS), 2)
    own_far_ends = (keys[:, HASH] + keys[:, SIDE])[np.arange(len(keys)) ^ 1]

    route, junctions = meet(world, keys)
    told = np.column_stack([own_ranks, own_far_ends, np.repeat(edges.lengths, 2)])
    ranks, far_ends, lengths = route.send(told).T
    highest = junctions.highest(ranks)
    twins = _highest_of_equals(np.column_stack([junctions.side, far_ends]), ranks)
    has_twin = (ranks[twins] > ranks) & (abs(lengths[twins] - lengths) <= BUBBLE_LENGTH_SLACK)
    answers = [highest[junctions.opposite], highest[junctions.side], ranks[twins] * has_twin]
    before, rival, twin = route.reply(np.column_stack(answers)).T.reshape(3, -1, 2)
    outranked = rival > own_ranks.reshape(-1, 2)
    return Surroundings(depth, before < 0, outranked, rival >> TIE_BITS, twin >> TIE_BITS)


@dataclass(frozen=True)
class Rules:
    k: int
    read_length: int
    genome_depth: int
    meta: bool

    def errors(self, edges: Edges, seen: Surroundings, strictness: float) -> dict[str, np.ndarray]:
        """Which edges to remove, by kind. No rule makes a new dead end."""
        kmers = edges.lengths - self.k + 1
        depth = seen.depth / strictness
        genome = self.genome_depth * DEPTH_UNIT
        short = kmers <= max(self.read_length, 2 * self.k + 10)
        tip = short & (seen.dead_end & seen.outranked[:, ::-1]).any(axis=1)
        tip &= depth <= seen.rival_depth.max(axis=1)

        twin = seen.twin_depth[:, 0]
        dwarfed = META_DWARFED_SHARE if self.meta else DWARFED_SHARE
        weak = depth < dwarfed * seen.rival_depth.min(axis=1)
        if self.meta:
            bubble = (depth <= twin) & (kmers <= 10 * self.k)
        else:
            # Deeper bubbles are differences between copies of a repeat, which reads can phase.
            bubble = short & (depth <= twin) & (depth < WEAK_BUBBLE_SHARE * genome)
            weak |= (depth < WEAK_LINK_SHARE * genome) & (2 * depth < seen.rival_depth.max(axis=1))
        weak &= short & seen.outranked.all(axis=1)
        return {"tips": tip, "bubbles": bubble & ~tip, "weak_links": weak & ~bubble & ~tip}

    def debris(self, edges: Edges, seen: Surroundings) -> np.ndarray:
        """Lone edges that a read or two with the same error would make."""
        lone = seen.dead_end.all(axis=1) & (edges.lengths <= self.read_length)
        return lone & (seen.depth < max(3, WEAK_LINK_SHARE * self.genome_depth) * DEPTH_UNIT)


def run(job: Job) -> None:
    world = job.world
    facts = job.facts("spectrum")
    k = facts["k"]
    rules = Rules(k, facts["read_length"], facts["depth"], job.settings.meta)
    edges = Edges.load(job.work / "graph", world.rank, world.size)
    removed: Counter[str] = Counter()
    for number in range(MOST_ROUNDS):
        strictness = FIRST_STRICTNESS[number] if number < len(FIRST_STRICTNESS) else 1
        seen = look_around(world, edges, k)
        errors = rules.errors(edges, seen, strictness) | {"debris": rules.debris(edges, seen)}
        counts = add_up(world, np.array([kind.sum() for kind in errors.values()]))
        removed.update(dict(zip(errors, counts.tolist(), strict=True)))
        if counts.any():
            kept = np.flatnonzero(~np.any(list(errors.values()), axis=0))
            edges = compact(world, edges.take(2 * kept), k)
        elif strictness == 1:
            break
    edges.save(job)
    left = int(add_up(world, len(edges)))
    summary = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in removed.items())
    log.info("Removed %s; %s unitigs are left", summary, f"{left:,}")
    job.record({"removed": removed, "unitigs": left})
