import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from kinloom.store.catalogue import as_bits, as_numbers
from kinloom.store.ledger import Ledger


def pairs(queries, targets):
    return set(product(as_numbers(queries).tolist(), as_numbers(targets).tolist()))


@pytest.mark.parametrize("seed", range(20))
def test_missing_rectangles_equal_a_plain_set_of_pairs(seed):
    rng = random.Random(seed)
    ledger, searched = Ledger(), set()
    for _ in range(10):
        queries, targets = (rng.getrandbits(20) & rng.getrandbits(20) for _ in range(2))
        ledger.add(queries, targets)
        searched |= pairs(queries, targets)
        ledger = Ledger.from_json(ledger.as_json())
        asked = rng.getrandbits(22), rng.getrandbits(22)
        missing = Counter(pair for each in ledger.missing(*asked) for pair in pairs(*each))
        assert missing == Counter(pairs(*asked) - searched)


def test_a_growing_collection_stays_one_rectangle():
    ledger = Ledger()
    for size in range(10, 500, 10):
        everything = as_bits(np.arange(size))
        missing = ledger.missing(everything, everything)
        assert len(missing) <= 2
        for rectangle in missing:
            ledger.add(*rectangle)
        assert len(ledger.as_json()) == 1
