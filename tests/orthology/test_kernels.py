"""Each kernel against a plain version of it."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from kinloom.orthology import loci
from kinloom.orthology.duplications import Clades, farthest_genomes, split_family
from kinloom.orthology.gene_trees import branch_of_root, join_neighbours, rooted_joins
from kinloom.orthology.genome_sets import as_sets, overlaps, strongest_joins
from kinloom.orthology.links import Links
from kinloom.orthology.markov import markov_clusters
from kinloom.orthology.members import Carriers
from kinloom.orthology.reciprocal import reciprocal_best

seeds = pytest.mark.parametrize("seed", range(12))


def parts(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in labels}


def random_carriers(rng, items, genomes):
    sets = [set(rng.choice(genomes, rng.integers(1, 4)).tolist()) for _ in range(items)]
    pairs = np.array([(item, genome) for item, own in enumerate(sets) for genome in own])
    return sets, Carriers.of(*pairs.T, genomes)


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

    def least_variance(node):
        steps = np.linspace(0, 1, 1001)[:, None]
        return ((1 - steps) * depths[node] + steps * depths[parents[node]]).var(axis=1).min()

    branch = branch_of_root(parents, lengths)
    assert least_variance(branch) <= min(map(least_variance, range(len(parents) - 1))) + 1e-5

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
def test_a_family_that_is_wider_than_a_row_stays_whole(seed):
    rng, size = np.random.default_rng(seed), 80
    ends = random_edges(rng, size, 1)
    weights = rng.uniform(0.8, 0.8 + seed / 100, ends.shape[1]).astype(np.float32)
    assert len(parts(markov_clusters(size, tuple(ends), weights, 1, width=60))) == 1


@seeds
def test_reciprocal_best_hits_are_those_of_each_pair_of_genomes(seed):
    rng, items, genomes = np.random.default_rng(seed), 40, 5
    sets, carriers = random_carriers(rng, items, genomes)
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
    found = reciprocal_best(links, distances.astype("i4"), carriers, 1 + seed % 3)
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
@pytest.mark.parametrize("tolerated", [0, 0.3, 1])
def test_joins_are_taken_best_first_unless_genomes_overlap(seed, tolerated):
    rng = np.random.default_rng(seed)
    sets, carriers = random_carriers(rng, 80, 70)
    ends = random_edges(rng, 80, 0.05)
    scores = rng.integers(20, size=ends.shape[1])

    def overlap(one, other):
        return len(one & other) / min(len(one), len(other))

    shares = [overlap(sets[one], sets[other]) for one, other in ends.T]
    assert overlaps(as_sets(carriers), *ends).tolist() == shares
    groups, expected = {item: {item} for item in range(80)}, []
    for edge in sorted(range(len(scores)), key=lambda edge: -scores[edge]):
        one, other = (groups[end] for end in ends[:, edge])
        genomes = (set().union(*(sets[item] for item in group)) for group in (one, other))
        if one != other and overlap(*genomes) <= tolerated:
            groups |= dict.fromkeys(one | other, one | other)
            expected.append(edge)
    assert strongest_joins(carriers, tuple(ends), scores, tolerated).tolist() == expected


@seeds
def test_the_farthest_genomes_are_exact_on_a_tree(seed):
    rng = np.random.default_rng(seed)
    apart = leaf_distances(random_tree(rng, 9), 9)
    sets, carriers = random_carriers(rng, 30, 9)
    farthest = farthest_genomes(carriers.offsets, carriers.genomes, apart)
    spans = [max(apart[pair] for pair in product(own, own)) for own in sets]
    assert apart[*farthest.T] == pytest.approx(spans)


# Genomes 0 and 1 parted at 0.1, and from 2 at 0.4. Copies are listed with the time of their birth.
@pytest.mark.parametrize(
    ("age", "copy_in", "groups"),
    [(0.6, [0, 1, 2], 2), (0.6, [0, 1], 2), (0.25, [0, 1], 1), (0.05, [0], 1)],
    ids=["old", "old, and lost once", "young", "in one genome"],
)
def test_only_a_duplication_older_than_the_genomes_splits_a_family(age, copy_in, groups):
    apart = 2 * np.array([[0, 0.1, 0.4], [0.1, 0, 0.4], [0.4, 0.4, 0]])
    genomes = np.array([0, 1, 2, *copy_in])
    ones, others = np.triu_indices(len(genomes), 1)
    distances = apart[genomes[ones], genomes[others]]
    distances = np.where((ones < 3) & (others >= 3), np.maximum(distances, 2 * age), distances)
    carriers = Carriers.of(np.arange(len(genomes)), genomes, 3)
    clades = Clades(as_sets(carriers), farthest_genomes(carriers.offsets, carriers.genomes, apart))
    found = split_family(ones.astype("i4"), others.astype("i4"), distances, clades, apart, 0.8)
    copies = frozenset(range(3, len(genomes)))
    first = frozenset(range(3))
    assert parts(found) == ({first, copies} if groups == 2 else {first | copies})


@seeds
def test_copies_take_the_loci_whose_genes_have_their_traits(seed):
    rng, weights = np.random.default_rng(seed), loci._WEIGHTS
    genomes = np.sort(rng.integers(8, size=30))
    traits = rng.integers(60, size=(5, len(weights)))[rng.integers(5, size=30)]
    traits = np.where(rng.random(traits.shape) < 0.4, rng.integers(-1, 60, traits.shape), traits)

    def agreement(gene, locus):
        known = [(at, trait) for at, trait in enumerate(traits[gene]) if trait >= 0]
        shared = (
            min(weights[at], ((traits[locus] == trait) * weights).sum() / len(locus))
            for at, trait in known
        )
        total = sum(weights[at] for at, _ in known)
        return sum(share / total for share in shared)

    expected = []
    for genome in np.unique(genomes):
        left, taken = np.flatnonzero(genomes == genome).tolist(), set()
        offers = [(-agreement(g, locus), g, at) for g in left for at, locus in enumerate(expected)]
        for score, gene, at in sorted(offers):
            if -score >= loci.MIN_AGREEMENT and gene in left and at not in taken:
                expected[at].append(gene)
                left.remove(gene)
                taken.add(at)
        expected += [[gene] for gene in left]
    found = loci._assign(genomes.astype("i4"), traits, np.full(30, True), np.full(60, -1))
    assert parts(found) == set(map(frozenset, expected))
