from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from kinloom.search.blocks import plan_blocks
from kinloom.search.engine import Sequences


def sequences_of(lengths):
    return Sequences.of([b"A" * int(length) for length in lengths])


@pytest.mark.parametrize("both_ways", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_blocks_cover_each_pair_once_at_their_stated_cost(seed, both_ways):
    rng = np.random.default_rng(seed)
    sequences = sequences_of(rng.integers(1, 400, 60))
    queries, targets = (np.sort(rng.choice(60, rng.integers(1, 50), False)) for _ in range(2))
    engine = SimpleNamespace(
        block_residues=int(rng.integers(1, 900)), shard_residues=int(rng.integers(100, 9000))
    )
    blocks = plan_blocks(sequences, sequences, [(queries, targets)], engine, both_ways=both_ways)

    def met(some_queries, some_targets):
        return [(q, t) for q in some_queries for t in some_targets if t <= q or not both_ways]

    covered = Counter(pair for each in blocks for pair in met(each.numbers, each.shared.numbers))
    assert covered == Counter(met(queries, targets))
    lengths = sequences.lengths
    for block in blocks:
        pairs = met(block.numbers, block.shared.numbers)
        assert block.cost == sum(lengths[q] * lengths[t] for q, t in pairs)
        assert block.residues == lengths[block.numbers].sum()


def test_blocks_grow_against_a_small_shard_and_shrink_towards_the_end():
    sequences = sequences_of([100] * 4000)
    engine = SimpleNamespace(block_residues=2000, shard_residues=400_000)
    everything = np.arange(4000)

    def sizes(targets, **options):
        rectangles = [(everything, everything[:targets])]
        blocks = plan_blocks(sequences, sequences, rectangles, engine, both_ways=False, **options)
        return [block.residues for block in blocks]

    assert sizes(4000)[0] == 2000
    assert sizes(1000)[0] == 8000
    assert sizes(1000) == sorted(sizes(1000), reverse=True)
    assert sizes(1000)[-1] <= 500
    assert max(sizes(1000, block_residues=300)) == 300
