"""Each kernel against a plain version of it."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from kinloom.orthology.methods import strains
from kinloom.orthology.methods.gene_trees import (
    Clades,
    branch_of_root,
    farthest_genomes,
    join_neighbours,
    rooted_joins,
    split_family,
)
from kinloom.orthology.methods.links import Links
from kinloom.orthology.methods.markov import markov_clusters
from kinloom.orthology.methods.reciprocal import reciprocal_best
from kinloom.orthology.presence import Presence, genome_bitsets, greedy_joins, overlaps

seeds = pytest.mark.parametrize("seed", range(12))


def parts(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in labels}


def random_presence(rng, items, genomes):
    sets = [set(rng.choice(genomes, rng.integers(1, 4)).tolist()) for _ in range(items)]
    pairs = np.array([(item, genome) for item, own in enumerate(sets) for genome in own])
    return sets, Presence.of(*pairs.T, genomes)


def random_edges(rng, items, share):
    return np.array(
        [pair for pair in combinations(range(items), 2) if rng.random() < share], "i4"
    ).T


def random_tree(rng, leaves):
    tree, loose = nx.Graph(), list(range(leaves))
    for node in range(leaves, 2 * leaves - 1):
        for _ in range(2):
            tree.add_edge(node, loose.pop(rng.integers(len(loose))), weight=rng.uniform(0.05, 1))
        loose.append(node)
    return tree


def as_graph(parents, lengths):
    edges = ((node, parents[node], lengths[node]) for node in range(len(parents) - 1))
    return nx.Graph((node, parent, {"weight": length}) for node, parent, length in edges)


def leaf_distances(tree, leaves):
    return nx.floyd_warshall_numpy(tree, sorted(tree))[:leaves, :leaves]


@seeds
@pytest.mark.parametrize("exact", [False, True])
def test_neighbour_joining_recovers_a_tree_from_its_distances(seed, exact):
    leaves = 2 + 3 * seed
    distances = leaf_distances(random_tree(np.random.default_rng(seed), leaves), leaves)
    tree = as_graph(*join_neighbours(distances.astype(np.float32), exact))
    assert leaf_distances(tree, leaves) == pytest.approx(distances, abs=1e-4)


@seeds
def test_the_root_is_where_depths_vary_least_and_the_joins_are_its_clades(seed):
    leaves = 3 + 2 * seed
    distances = leaf_distances(random_tree(np.random.default_rng(seed), leaves), leaves)
    parents, lengths = join_neighbours(distances.astype(np.float32), False)
    tree = as_graph(parents, lengths)
    depths = nx.floyd_warshall_numpy(tree, sorted(tree))[:, :leaves]

    def min_variance(node):
        steps = np.linspace(0, 1, 1001)[:, None]
        return ((1 - steps) * depths[node] + steps * depths[parents[node]]).var(axis=1).min()

    branch = branch_of_root(parents, lengths)
    assert min_variance(branch) <= min(map(min_variance, range(len(parents) - 1))) + 1e-5

    tree.remove_edge(branch, parents[branch])
    tree.add_edges_from([("root", branch), ("root", parents[branch])])
    rooted = nx.bfs_tree(tree, "root")
    expected = {frozenset(nx.descendants(rooted, node) & set(range(leaves))) for node in rooted}
    clades, found = {leaf: frozenset([leaf]) for leaf in range(leaves)}, set()
    for first, second in rooted_joins(parents, branch):
        clades[first] |= clades.pop(second)
        found.add(clades[first])
    assert found == {clade for clade in expected if len(clade) > 1}


@seeds
def test_markov_clusters_are_those_of_dense_matrices(seed):
    rng, size = np.random.default_rng(seed), 60
    ends = random_edges(rng, size, 1)
    ends = ends[:, rng.random(ends.shape[1]) < np.where(ends[0] % 5 == ends[1] % 5, 0.8, 0.01)]
    weights = rng.uniform(0.2, 1, ends.shape[1]).astype(np.float32)
    walk = np.zeros((size, size))
    walk[*ends] = walk[*ends[::-1]] = weights
    np.fill_diagonal(walk, walk.max(axis=1))
    for _ in range(150):
        walk /= walk.sum(axis=1, keepdims=True)
        walk = (walk @ walk) ** 1.25
    expected = set(map(frozenset, nx.connected_components(nx.Graph(walk > 1e-6))))
    assert len(expected) > 2
    assert parts(markov_clusters(size, tuple(ends), weights, 1 + seed % 3)) == expected


@seeds
def test_a_family_that_is_wider_than_a_row_stays_whole(seed, monkeypatch):
    monkeypatch.setattr("kinloom.orthology.methods.markov.MAX_ROW_ENTRIES", 60)
    rng, size = np.random.default_rng(seed), 80
    ends = random_edges(rng, size, 1)
    weights = rng.uniform(0.8, 0.8 + seed / 100, ends.shape[1]).astype(np.float32)
    assert len(parts(markov_clusters(size, tuple(ends), weights, 1))) == 1


@seeds
def test_reciprocal_best_hits_are_those_of_each_pair_of_genomes(seed):
    rng, items, genomes = np.random.default_rng(seed), 40, 5
    sets, presence = random_presence(rng, items, genomes)
    low, high = random_edges(rng, items, 0.06)
    bits, distances = rng.integers(50, 56, len(low)).astype("f4"), rng.integers(99, size=len(low))
    rows = {
        pair: row
        for row, ends in enumerate(zip(low, high, strict=True))
        for pair in (ends, ends[::-1])
    }

    def best(item, genome):
        if genome in sets[item]:
            return item
        hits = [other for other in range(items) if (item, other) in rows and genome in sets[other]]
        return max(hits, key=lambda other: bits[rows[item, other]], default=None)

    links = Links(low, high, bits, *[np.zeros(len(low))] * 3)
    found = reciprocal_best(links, distances.astype("i4"), presence, 1 + seed % 3)
    is_best = set()
    for one, other in combinations(range(genomes), 2):
        own = (item for item in range(items) if one in sets[item])
        pairs = [(a, b) for a in own if (b := best(a, other)) is not None and best(b, one) == a]
        is_best |= {rows[pair] for pair in pairs if pair in rows}
        mean = np.mean([distances[rows[pair]] if pair in rows else 0 for pair in pairs])
        assert found.pairs[one, other] == found.pairs[other, one] == len(pairs)
        assert found.mean_distance[one, other] == pytest.approx(mean)
    assert set(np.flatnonzero(found.is_best)) == is_best


@seeds
@pytest.mark.parametrize("max_overlap", [0, 0.3, 1])
def test_joins_are_taken_best_first_unless_genomes_overlap(seed, max_overlap):
    rng = np.random.default_rng(seed)
    sets, presence = random_presence(rng, 80, 70)
    ends = random_edges(rng, 80, 0.05)
    scores = rng.integers(20, size=ends.shape[1])

    def overlap(one, other):
        return len(one & other) / min(len(one), len(other))

    shares = [overlap(sets[one], sets[other]) for one, other in ends.T]
    assert overlaps(genome_bitsets(presence), *ends).tolist() == shares
    groups, expected = {item: {item} for item in range(80)}, []
    for edge in sorted(range(len(scores)), key=lambda edge: -scores[edge]):
        one, other = (groups[end] for end in ends[:, edge])
        genomes = (set().union(*(sets[item] for item in group)) for group in (one, other))
        if one != other and overlap(*genomes) <= max_overlap:
            groups |= dict.fromkeys(one | other, one | other)
            expected.append(edge)
    assert greedy_joins(presence, tuple(ends), scores, max_overlap).tolist() == expected


@seeds
def test_the_farthest_genomes_are_exact_on_a_tree(seed):
    rng = np.random.default_rng(seed)
    genome_distances = leaf_distances(random_tree(rng, 9), 9)
    sets, presence = random_presence(rng, 30, 9)
    farthest = farthest_genomes(presence.offsets, presence.genomes, genome_distances)
    spans = [max(genome_distances[pair] for pair in product(own, own)) for own in sets]
    assert genome_distances[*farthest.T] == pytest.approx(spans)


# Genomes 0 and 1 parted at 0.1, and from 2 at 0.4. Copies are listed with the time of their birth.
@pytest.mark.parametrize(
    ("age", "copy_in", "groups"),
    [(0.6, [0, 1, 2], 2), (0.6, [0, 1], 2), (0.25, [0, 1], 1), (0.05, [0], 1)],
    ids=["old", "old, and lost once", "young", "in one genome"],
)
def test_only_a_duplication_older_than_the_genomes_splits_a_family(age, copy_in, groups):
    genome_distances = 2 * np.array([[0, 0.1, 0.4], [0.1, 0, 0.4], [0.4, 0.4, 0]])
    genomes = np.array([0, 1, 2, *copy_in])
    ones, others = np.triu_indices(len(genomes), 1)
    distances = genome_distances[genomes[ones], genomes[others]]
    distances = np.where((ones < 3) & (others >= 3), np.maximum(distances, 2 * age), distances)
    presence = Presence.of(np.arange(len(genomes)), genomes, 3)
    clades = Clades(
        genome_bitsets(presence),
        farthest_genomes(presence.offsets, presence.genomes, genome_distances),
    )
    found = split_family(
        ones.astype("i4"), others.astype("i4"), distances, clades, genome_distances, 0.8
    )
    copies = frozenset(range(3, len(genomes)))
    first = frozenset(range(3))
    assert parts(found) == ({first, copies} if groups == 2 else {first | copies})


@seeds
def test_copies_take_the_loci_whose_genes_have_their_features(seed):
    rng, weights = np.random.default_rng(seed), strains._WEIGHTS
    genomes = np.sort(rng.integers(8, size=30))
    features = rng.integers(60, size=(5, len(weights)))[rng.integers(5, size=30)]
    features = np.where(
        rng.random(features.shape) < 0.4, rng.integers(-1, 60, features.shape), features
    )

    def agreement(gene, locus):
        known = [(at, feature) for at, feature in enumerate(features[gene]) if feature >= 0]
        shared = (
            min(weights[at], ((features[locus] == feature) * weights).sum() / len(locus))
            for at, feature in known
        )
        total = sum(weights[at] for at, _ in known)
        return sum(share / total for share in shared)

    expected = []
    for genome in np.unique(genomes):
        left, taken = np.flatnonzero(genomes == genome).tolist(), set()
        candidates = [
            (-agreement(g, locus), g, at) for g in left for at, locus in enumerate(expected)
        ]
        for score, gene, at in sorted(candidates):
            if -score >= strains.MIN_AGREEMENT and gene in left and at not in taken:
                expected[at].append(gene)
                left.remove(gene)
                taken.add(at)
        expected += [[gene] for gene in left]
    found = strains._assign_loci(genomes.astype("i4"), features, np.full(30, True), np.full(60, -1))
    assert parts(found) == set(map(frozenset, expected))
