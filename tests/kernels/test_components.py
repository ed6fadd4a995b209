import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kinloom.graph.components import components


@pytest.mark.parametrize("edges", [0, 100, 250, 2000])
def test_components_agree_with_scipy(edges):
    ends = np.random.default_rng(edges).integers(0, 400, (2, edges))
    _, labels = connected_components(coo_array((np.ones(edges), tuple(ends)), shape=(400, 400)))
    lowest = np.unique(labels, return_index=True)[1]
    assert components(400, *ends).tolist() == lowest[labels].tolist()
