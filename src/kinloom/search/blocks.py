"""Cutting search work into target shards and query blocks.

The blocks do not depend on the number of workers. BLAST's results shift slightly with the other
queries in a batch, so only identical blocks give identical results on any number of ranks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinloom.search.engine import Engine, Sequences
from kinloom.search.hits import Numbers

# A block grows as its shard shrinks, up to this many times the engine's usual residues.
MAX_GROWTH = 8
# No block takes more than this share of the remaining work, so that workers finish together even
# if one runs at half speed.
TAIL_SHARE = 1 / 3
# But none shrinks below this share of the usual residues.
MIN_SHARE = 1 / 4

Rectangles = Iterable[tuple[Numbers, Numbers]]  # queries, and the targets that they are to meet


@dataclass(frozen=True, eq=False)
class Shard:
    """The targets of one database. Calling it gives what the farm sends to a rank."""

    sequences: Sequences
    numbers: Numbers

    def __call__(self) -> tuple[Numbers, Sequences]:
        return self.numbers, self.sequences.take(self.numbers)


@dataclass(frozen=True, eq=False)
class Block:
    """One task of the farm: some queries, to be searched against the shard `shared`."""

    sequences: Sequences
    numbers: Numbers
    shared: Shard
    residues: int
    cost: float  # query residues times target residues

    def payload(self) -> tuple[Numbers, Sequences]:
        return self.numbers, self.sequences.take(self.numbers)


def _shards(targets: Sequences, numbers: Numbers, max_residues: int) -> list[Shard]:
    ends = np.cumsum(targets.lengths[numbers])
    count = -(-int(ends[-1]) // max_residues)
    cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, "right")
    return [Shard(targets, part) for part in np.split(numbers, cuts) if len(part)]


def _strips(
    targets: Sequences, rectangles: Rectangles, engine: Engine, both_ways: bool
) -> Iterator[tuple[Numbers, Shard]]:
    """Each shard of each rectangle, with the queries that are to be searched against it."""
    for query_numbers, target_numbers in rectangles:
        if both_ways:
            target_numbers = target_numbers[target_numbers <= query_numbers[-1]]
        if len(target_numbers):
            for shard in _shards(targets, target_numbers, engine.shard_residues):
                first = np.searchsorted(query_numbers, shard.numbers[0]) if both_ways else 0
                yield query_numbers[first:], shard


def plan_blocks(
    queries: Sequences,
    targets: Sequences,
    rectangles: Rectangles,
    engine: Engine,
    *,
    both_ways: bool,
    block_residues: int | None = None,
) -> list[Block]:
    """Cover each rectangle of ascending query and target numbers, costliest work first.

    With `both_ways`, queries and targets are one set, and a query meets only the targets whose
    number is at most its own. `block_residues` overrides the size that the engine asks for.
    """
    lengths = queries.lengths

    def costs(numbers: Numbers, shard: Shard) -> NDArray[np.float64]:
        """Each query's residues, times those of the shard that it is searched against."""
        ends = np.cumsum(np.append(0, targets.lengths[shard.numbers]))
        met = np.searchsorted(shard.numbers, numbers, "right") if both_ways else len(shard.numbers)
        return lengths[numbers] * ends[met].astype(float)

    strips = [
        (costs(*strip).sum(), *strip) for strip in _strips(targets, rectangles, engine, both_ways)
    ]
    strips.sort(key=lambda strip: -strip[0])
    cost_left = sum(cost for cost, *_ in strips)
    usual_residues = block_residues or engine.block_residues
    max_residues = block_residues or usual_residues * MAX_GROWTH
    max_cost = np.inf if block_residues else usual_residues * engine.shard_residues
    min_residues = min(usual_residues, engine.block_residues * MIN_SHARE)

    blocks = []
    for _, numbers, shard in strips:
        residues_before = np.cumsum(np.append(0, lengths[numbers]))
        cost_before = np.cumsum(np.append(0, costs(numbers, shard)))
        strip_blocks, start = [], 0
        while start < len(numbers):
            residues, cost = residues_before[start], cost_before[start]
            by_cost = np.searchsorted(cost_before, cost + min(max_cost, cost_left * TAIL_SHARE))
            min_end, max_end = np.searchsorted(
                residues_before, [residues + min_residues, residues + max_residues]
            )
            end = min(max(by_cost, min_end), max_end, len(numbers))
            size = int(residues_before[end] - residues), float(cost_before[end] - cost)
            strip_blocks.append(Block(queries, numbers[start:end], shard, *size))
            cost_left -= size[1]
            start = int(end)
        blocks += sorted(strip_blocks, key=lambda block: -block.cost)
    return blocks
