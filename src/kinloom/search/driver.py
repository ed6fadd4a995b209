"""Running an engine over planned blocks on the farm."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from kinloom.parallel.farm import Balance, Collect, Record, run_farm
from kinloom.parallel.world import World
from kinloom.search.blocks import Block
from kinloom.search.engine import Cutoff, Database, Engine, Sequences, SymmetricDatabase
from kinloom.search.hits import Hits, Numbers, concatenate, renumber, take


def search_blocks(
    world: World,
    engine: Engine,
    cutoff: Cutoff,
    blocks: Sequence[Block],
    *,
    both_ways: bool,
    encode: Callable[[Hits], Any],
    collect: Collect[Block],
    balance: Balance,
) -> Record:
    """Search rank 0's blocks. Workers `encode` their hits, so that `collect` has little to do."""

    def prepare(shard: tuple[Numbers, Sequences]) -> tuple[Numbers, Database]:
        return shard[0], engine.prepare(shard[1], cutoff, world.threads)

    def work(shard: tuple[Numbers, Database], block: tuple[Numbers, Sequences]) -> Any:
        (targets, database), (queries, sequences) = shard, block
        if not both_ways:
            return encode(renumber(database.search(sequences), queries, targets))
        limits = np.searchsorted(targets, queries, "right")
        forward, reverse = cast(SymmetricDatabase, database).search_both_ways(sequences, limits)
        forward, reverse = renumber(forward, queries, targets), renumber(reverse, targets, queries)
        return encode(concatenate([forward, take(reverse, reverse["query"] != reverse["target"])]))

    return run_farm(
        world,
        blocks,
        prepare=prepare,
        work=work,
        collect=collect,
        workers=1 if engine.threaded else world.threads,
        balance=balance,
        label="Searching",
    )
