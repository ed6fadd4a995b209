import numpy as np
import pytest

from kinloom.kernels.hashing import first_equal_rows


@pytest.mark.parametrize(("rows", "values"), [(0, 1), (1, 1), (3000, 20), (3000, 2**62)])
def test_first_equal_rows_agrees_with_a_dict(rows, values):
    keys = np.random.default_rng(rows).integers(-values, values, (rows, 2))
    seen = {}
    expected = [seen.setdefault(tuple(key), row) for row, key in enumerate(keys.tolist())]
    assert first_equal_rows(keys).tolist() == expected
