import numpy as np
import pytest

from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices


@pytest.mark.parametrize(("items", "count"), [(0, 3), (1, 1), (1000, 7), (500, 4000)])
def test_bucket_order_is_a_stable_sort(items, count):
    buckets = np.random.default_rng(items).integers(0, count, items)
    order, offsets = bucket_order(buckets, count)
    assert order.tolist() == sorted(range(items), key=buckets.__getitem__)
    assert offsets.tolist() == [np.count_nonzero(buckets < limit) for limit in range(count + 1)]


def test_ragged_indices_list_the_items_of_the_pieces():
    offsets = offsets_of(np.array([2, 0, 3, 1], np.uint8))
    assert ragged_indices(offsets, np.array([2, 1, 0, 2])).tolist() == [2, 3, 4, 0, 1, 2, 3, 4]
