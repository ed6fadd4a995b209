import io

import numpy as np
import pytest
from Bio import Phylo

from kinloom.collection.config import NAME
from kinloom.orthology.exports.identity import newick


@pytest.mark.parametrize("count", [1, 3, 5])
def test_every_allowed_name_comes_back_from_the_tree(count):
    names = ["001", "1e5", "a.b+c", "é-1", "K_12"][:count]
    assert all(map(NAME.fullmatch, names))
    identity = 100 - abs(np.subtract.outer(np.arange(count), np.arange(count)))
    tree = Phylo.read(io.StringIO(newick(names, identity.astype(float))), "newick")
    assert sorted(tip.name for tip in tree.get_terminals()) == sorted(names)


@pytest.mark.parametrize("mark", "()[]:;,' ")
def test_no_name_may_hold_what_a_tree_would_have_to_escape(mark):
    assert not NAME.fullmatch(f"a{mark}b")
