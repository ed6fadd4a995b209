import io
from itertools import combinations

import numpy as np
import pytest
from Bio import Phylo
from Bio.Phylo.TreeConstruction import DistanceMatrix, DistanceTreeConstructor

from kinloom.orthology.exports.tables import genome_tree
from kinloom.project.config import NAME


@pytest.mark.parametrize("count", [1, 3, 5])
def test_every_allowed_name_comes_back_from_the_tree(count):
    names = ["001", "1e5", "a.b+c", "é-1", "K_12"][:count]
    assert all(map(NAME.fullmatch, names))
    identity = 100 - abs(np.subtract.outer(np.arange(count), np.arange(count)))
    tree = Phylo.read(io.StringIO(genome_tree(names, identity.astype(float)).newick()), "newick")
    assert sorted(tip.name for tip in tree.get_terminals()) == sorted(names)


@pytest.mark.parametrize("mark", "()[]:;,' ")
def test_no_name_may_hold_what_a_tree_would_have_to_escape(mark):
    assert not NAME.fullmatch(f"a{mark}b")


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_is_that_of_plain_neighbour_joining_where_distances_fit_none(seed):
    names = [f"g{number}" for number in range(3 + 4 * seed)]
    noise = np.random.default_rng(seed).uniform(0.2, 0.3, (len(names),) * 2)
    distances = (noise + noise.T) * (1 - np.eye(len(names)))
    lower = [row[: at + 1] for at, row in enumerate(distances.tolist())]
    expected = DistanceTreeConstructor().nj(DistanceMatrix(names, lower))
    tree = Phylo.read(io.StringIO(genome_tree(names, 100 - 100 * distances).newick()), "newick")
    assert len(tree.root.clades) == 3
    for pair in combinations(names, 2):
        assert tree.distance(*pair) == pytest.approx(expected.distance(*pair), abs=1e-4)
