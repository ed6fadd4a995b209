"""Depths, parents and components against SciPy, on real ranks."""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array, csgraph

from kinloom.genes.readers.fasta import read_fasta
from kinloom.graph.distributed import decode, encode
from kinloom.graph.rmat import draw_edges

from support.programs import REPOSITORY, run
from support.proteomes import rows

RANKS = (1, 2, 3, 4)
SCHEMES = ("block", "shuffle", "hybrid", "replicas")
RNG = np.random.default_rng(0)


def path_of(vertices):
    return np.stack([vertices[:-1], vertices[1:]])


def kmer_graph():
    """A real de Bruijn graph: the overlapping 7-mers at the start of H. pylori G27."""
    genome = read_fasta(REPOSITORY / "example/genomes/hpylori_G27.fna.gz").sequences[0]
    kmers = [genome[at : at + 7] for at in range(6000)]
    return path_of(np.unique(kmers, return_inverse=True)[1])


GRAPHS = {
    "rmat": draw_edges(11, 1, 0, 16 << 11),
    "sparse_rmat": draw_edges(12, 2, 0, 2 << 12),
    "disconnected": RNG.integers(3000, size=(2, 1900)),
    "path": path_of(RNG.permutation(120)),
    "star_and_loops": np.array([[0, 0, 0, 0, 3, 7, 8, 1], [1, 2, 3, 4, 3, 7, 9, 0]]),
    "one_edge": np.array([[5], [6]]),
    "genome": kmer_graph(),
}
LONG_PATH = path_of(RNG.permutation(1_000_000))


def sources_of(ends):
    return [int(ends[0, 0]), int(ends[1, -1]), int(ends[0, -3 % ends.shape[1]])]


def write_graph(folder, name, ends, sources):
    text = "".join(f"{one}\t{other}\n" for one, other in ends.T.tolist())
    (folder / f"{name}.edges").write_text(text)
    (folder / f"{name}.sources").write_text(" ".join(map(str, sources)))


def run_on_ranks(folder, ranks, **how):
    run(
        sys.executable,
        Path(__file__).with_name("ranks_driver.py"),
        folder,
        1 + ranks % 2,
        ranks=ranks,
        **how,
    )
    return json.loads((folder / f"records.{ranks}").read_text())


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    for name, ends in GRAPHS.items():
        write_graph(folder, name, ends, sources_of(ends))
    small_buffers = {"KINLOOM_BUFFER_BYTES": "30000"}
    return folder, {ranks: run_on_ranks(folder, ranks, env=small_buffers) for ranks in RANKS}


def matrix(ends):
    size = ends.max() + 1
    return coo_array((np.ones(ends.shape[1]), tuple(ends)), (size, size)).tocsr()


@pytest.mark.parametrize("name", GRAPHS)
def test_depths_equal_scipys_and_parents_follow_the_rule(results, name):
    ends, expected = GRAPHS[name], [["source", "vertex", "depth", "parent"]]
    lines = Counter(ends.reshape(-1).tolist())
    for source in sources_of(ends):
        depths = csgraph.shortest_path(
            matrix(ends), directed=False, unweighted=True, indices=source
        )
        closer = {source: [source]}
        for one, other in [*ends.T.tolist(), *ends[::-1].T.tolist()]:
            if depths[one] + 1 == depths[other] < np.inf:
                closer.setdefault(other, []).append(one)
        for vertex in np.flatnonzero(depths < np.inf).tolist():
            parent = min(closer[vertex], key=lambda each: (-lines[each], each))
            expected.append([*map(str, (source, vertex, int(depths[vertex]), parent))])
    folder, _ = results
    alone = (folder / f"{name}.block.1").read_text()
    assert rows(alone) == expected
    for scheme in SCHEMES:
        for ranks in RANKS:
            assert (folder / f"{name}.{scheme}.{ranks}").read_text() == alone, (scheme, ranks)


@pytest.mark.parametrize("name", GRAPHS)
def test_components_equal_scipys(results, name):
    _, labels = csgraph.connected_components(matrix(GRAPHS[name]), directed=False)
    lowest = np.unique(labels, return_index=True)[1][labels]
    expected = [[str(vertex), str(lowest[vertex])] for vertex in np.unique(GRAPHS[name])]
    for ranks in RANKS:
        found = rows((results[0] / f"{name}.components.{ranks}").read_text())
        assert found == [["vertex", "component"], *expected]


def test_ranks_hold_their_share_and_the_hybrid_partition_sends_the_fewest_bytes(results):
    _, records = results
    (whole,) = records[1]["rmat.hybrid"]["edges_per_rank"]
    on_four = {scheme: records[4][f"rmat.{scheme}"] for scheme in SCHEMES}
    assert max(on_four["hybrid"]["edges_per_rank"]) < 0.42 * whole
    assert (on_four["replicas"]["parts"], on_four["replicas"]["replicas"]) == (2, 2)
    sent = {scheme: record["sent"]["bytes"] for scheme, record in on_four.items()}
    assert 0 < sent["replicas"] < sent["hybrid"] < min(sent["block"], sent["shuffle"])


def test_a_path_of_a_million_vertices_is_labelled_in_few_steps(tmp_path):
    write_graph(tmp_path, "long", LONG_PATH[:, RNG.permutation(LONG_PATH.shape[1])], [])
    assert (
        0
        < run_on_ranks(tmp_path, 3, env={"KINLOOM_BUFFER_BYTES": "500000"})["long.collectives"]
        < 150
    )
    found = rows((tmp_path / "long.components.3").read_text())[1:]
    assert (len(found), {component for _, component in found}) == (1_000_000, {"0"})


@pytest.mark.parametrize("size", [0, 1, 8, 9, 255, 256, 70_000])
def test_a_frontier_travels_in_its_smaller_form(size):
    for count in {0, min(1, size), size // 40, size // 8, size}:
        positions = np.sort(RNG.choice(size, count, replace=False))
        message = encode(positions, size)
        assert decode(message, size).tolist() == positions.tolist()
        assert len(message) <= min(4 * count, (size + 7) // 8)


def test_rmat_has_graph500s_quadrants_and_does_not_depend_on_chunks():
    sources, targets = draw_edges(1, 3, 0, 200_000)
    shares = sorted(np.bincount(2 * sources + targets) / 200_000)
    assert shares == pytest.approx([0.05, 0.19, 0.19, 0.57], abs=0.005)
    whole = draw_edges(6, 3, 0, 400_000)
    assert len(np.unique(whole)) == 64
    assert np.bincount(whole[0]).max() / 400_000 == pytest.approx(0.76**6, rel=0.03)
    assert (draw_edges(6, 3, 1000, 50) == whole[:, 1000:1050]).all()
    assert (draw_edges(6, 4, 0, 50) != whole[:, :50]).any()
