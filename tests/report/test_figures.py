"""The figures' numbers, against plain ways to work them out."""

from io import StringIO
from itertools import combinations

import numpy as np
import pytest
from Bio import Phylo

from kinloom.orthology.exports.tables import genome_tree
from kinloom.report.figures import accumulation, midpoint_rooted, nx_curve, spectrum_curve


def test_accumulation_is_the_mean_over_every_choice_of_genomes():
    rng, genomes = np.random.default_rng(0), 22
    has = rng.random((300, genomes)) < rng.beta(0.5, 0.3, (300, 1))
    has = has[has.any(axis=1)]
    curves = accumulation(np.bincount(has.sum(axis=1), minlength=genomes + 1))
    for size in (1, 2, 3, 19, 20, 21, 22):
        genome_counts = np.array(
            [has[:, list(c)].sum(axis=1) for c in combinations(range(22), size)]
        )
        for name, minimum in (("pan", 1), ("soft", 0.95 * size), ("strict", size)):
            mean = (genome_counts >= minimum).sum(axis=1).mean()
            assert curves[name][size - 1] == pytest.approx(mean, abs=0.051)
    assert curves["soft"][19] > curves["strict"][19]


@pytest.mark.parametrize("contigs", [1, 2, 7, 5000])
def test_the_contig_curve_gives_nx_at_every_percentage(contigs):
    lengths = np.random.default_rng(contigs).lognormal(8, 2, contigs).astype(int).tolist()
    curve = nx_curve(lengths)
    assert len(curve["x"]) <= 101
    for percentage in (0, 1, 25, 50, 90, 99, 100):
        left = percentage * sum(lengths)
        nx = next(each for each in sorted(lengths)[::-1] if (left := left - 100 * each) <= 0)
        assert next(y for x, y in zip(*curve.values(), strict=True) if x >= percentage) == nx


def test_a_spectrum_is_cut_at_three_times_its_depth_and_averaged_if_deep():
    assert spectrum_curve([1, 2, 12, 36, 37], [90, 9, 50, 1, 1], 12) == {
        "x": [1, 2, 12, 36],
        "y": [90, 9, 50, 1],
    }
    counts = list(range(1, 5000))
    deep = spectrum_curve(counts, [2 * count for count in counts], 1000)
    assert len(deep["x"]) <= 120
    assert deep["y"] == [2 * x for x in deep["x"]]


def path_length(tree, one, other):
    def lineage(name):
        tips = set(range(len(tree.parents))) - set(tree.parents[1:])
        nodes = [next(tip for tip in tips if tree.rows[tip] == tree.tips.index(name))]
        while nodes[-1]:
            nodes.append(tree.parents[nodes[-1]])
        return nodes

    ones, others = lineage(one), lineage(other)
    shared = next(node for node in ones if node in others)
    return tree.depths[ones[0]] + tree.depths[others[0]] - 2 * tree.depths[shared]


@pytest.mark.parametrize("genomes", [2, 3, 4, 15])
@pytest.mark.parametrize("spread", [0, 20])
def test_rooting_keeps_every_distance_and_halves_the_longest(genomes, spread):
    places = np.random.default_rng(genomes).random((genomes, 3)) * spread
    names = [f"{number}.é+-_" for number in range(genomes)]
    unrooted = genome_tree(names, 100 - np.linalg.norm(places[:, None] - places, axis=2))
    tree, original = midpoint_rooted(*unrooted), Phylo.read(StringIO(unrooted.newick()), "newick")
    tips = {tip.name: tip for tip in original.get_terminals()}
    lengths = {pair: original.distance(*map(tips.get, pair)) for pair in combinations(names, 2)}
    assert sorted(tree.tips) == sorted(names)
    assert {pair: path_length(tree, *pair) for pair in lengths} == pytest.approx(lengths, abs=1e-6)
    assert max(tree.depths) == pytest.approx(max(lengths.values()) / 2, abs=1e-6)


def test_a_ladder_of_thousands_keeps_its_order():
    names = [f"g{number}" for number in range(3000)]
    parents = [3000, *range(3000, 5999), *range(3001, 5999)]
    tips = midpoint_rooted(names, parents, [1, *range(1, 3000), *[1] * 2998]).tips
    assert [*sorted(tips[:2]), *tips[2:]] == names  # the first two are sisters
