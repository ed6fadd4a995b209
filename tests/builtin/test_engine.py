"""What the engine promises to the farm and the store."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from families import CUTOFF, collection, evolve, prepare, protein, raw_scores, rows, search, spans

from kinloom.errors import UsageError
from kinloom.search.builtin import SENSITIVITIES, BuiltinEngine, database
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.hits import HIT_COLUMNS

from support.programs import run


def test_asking_the_version_does_not_import_numba():
    program = (
        "import sys; from kinloom.search.builtin import BuiltinEngine;"
        "print(BuiltinEngine().version(), 'numba' in sys.modules)"
    )
    assert run(sys.executable, "-c", program).stdout.split()[-1] == "False"


def test_an_unknown_sensitivity_is_refused():
    with pytest.raises(UsageError, match="default or high"):
        BuiltinEngine("ultra")


@pytest.mark.parametrize("sensitivity", SENSITIVITIES)
@pytest.mark.parametrize("seed", range(4))
def test_a_pairs_hits_depend_on_nothing_else(seed, sensitivity):
    proteins, rng = collection(seed), np.random.default_rng(seed)
    expected = rows(search(proteins, proteins, CUTOFF, sensitivity), proteins, proteins)
    assert len(expected) > 5 * len(proteins)

    def cut(count):
        order = [proteins[n] for n in rng.permutation(len(proteins))]
        bounds = [0, *sorted(rng.choice(len(order), count - 1).tolist()), len(order)]
        return order, list(pairwise(bounds))

    one_way = []
    (queries, blocks), (targets, shards) = cut(4), cut(3)
    for shard in (targets[start:end] for start, end in shards):
        prepared = prepare(shard, CUTOFF, sensitivity, threads=2)
        for block in (queries[start:end] for start, end in blocks):
            one_way += rows(prepared.search(Sequences.of(block)), block, shard)
    assert sorted(one_way) == expected

    both_ways = []
    for first, last in shards:
        shard = targets[first:last]
        prepared = prepare(shard, CUTOFF, sensitivity)
        for start, end in blocks:
            block = targets[start:end]
            limits = np.clip(np.arange(start, end) + 1 - first, 0, len(shard))
            there, back = prepared.search_both_ways(Sequences.of(block), limits)
            both_ways += rows(there, block, shard)
            both_ways += [row for row in rows(back, shard, block) if row[0] != row[1]]
    assert sorted(both_ways) == expected


def test_threads_share_a_database_and_large_blocks_are_split(monkeypatch):
    proteins = collection(7)
    expected = rows(search(proteins, proteins), proteins, proteins)
    monkeypatch.setattr(database, "MAX_QUERIES", 17)
    prepared = prepare(proteins)
    with ThreadPoolExecutor(4) as pool:
        for hits in pool.map(prepared.search, [Sequences.of(proteins)] * 8):
            assert rows(hits, proteins, proteins) == expected


def test_a_larger_database_scales_evalues_and_only_removes_hits():
    proteins = collection(8)
    small = rows(search(proteins, proteins), proteins, proteins)
    large = search(proteins, proteins, Cutoff(CUTOFF.evalue, 4096 * CUTOFF.database_size))
    scaled = [(*row[:-2], 4096 * row[-2], row[-1]) for row in small]
    kept = [row for row in scaled if row[-2] <= CUTOFF.evalue]
    assert len(kept) < len(small)
    assert rows(large, proteins, proteins) == sorted(kept)


@pytest.mark.parametrize("evalue", [10, 1e-5, 1e-200])
def test_identical_proteins_always_match_from_end_to_end(evalue):
    ordinary = protein(np.random.default_rng(0), 150)
    for letters in (b"M", b"X", b"*", b"MKV", b"Q" * 500, b"XXUOJBZ", b"XX" + ordinary + b"X"):
        hits = search([letters], [b"WW", letters, letters], Cutoff(evalue, 10**9))
        assert hits["target"].tolist() == [1, 2]
        assert spans(hits) == [(1, len(letters), 1, len(letters))] * 2
        assert (hits["identity"] == 100).all()
        assert (hits["evalue"] <= evalue).all()


def test_the_columns_describe_the_alignment():
    head, tail = b"MKTAYIWDGHRLFECVNPSDEVLKRHGYTW", b"NAFICMSPQWERTYHKLDFGCVNMAISTRE"
    query = b"PPP" + head + tail
    hits = search([query], [head.replace(b"GHR", b"GYR") + b"GGGG" + tail + b"DD"])
    assert {name: column.dtype for name, column in hits.items()} == HIT_COLUMNS
    assert spans(hits) == [(4, 63, 1, 64)]
    assert [hits[name][0] for name in ("length", "mismatches", "gap_opens")] == [64, 1, 1]
    assert hits["identity"][0] == pytest.approx(100 * 59 / 64)
    assert raw_scores(hits) == raw_scores(search([head + tail], [head + tail])) - (8 - 2) - (11 + 4)


def test_rearranged_domains_are_each_reported():
    rng = np.random.default_rng(1)
    a, b, c = (protein(rng, length) for length in (100, 150, 200))
    expected = [(1, 100, 351, 450), (101, 250, 201, 350), (251, 450, 1, 200)]
    assert np.allclose(spans(search([a + b + c], [c + b + a])), expected, atol=8)


def test_tandem_repeats_give_one_row():
    rng = np.random.default_rng(2)
    finger = b"YKCPECGKSFSQSSNLQKHQRTHTGEKP"
    arrays = [evolve(rng, finger * count, 0.3, gaps=0) for count in (12, 20)]
    hits = search(arrays[:1], arrays[1:])
    assert len(hits["query"]) == 1
    assert hits["length"][0] > 11 * len(finger)


def test_a_shared_bias_is_not_homology():
    rng = np.random.default_rng(3)

    def biased(letters):
        return protein(rng, 100) + bytes(rng.choice(list(letters), 200).tolist()) + protein(rng, 50)

    for letters in (b"Q", b"QQQN", b"GS", b"EEEKKKRQLAD", b"PPPSSTTAG", b"CCCWHYFGNP"):
        queries, targets = ([biased(letters) for _ in range(10)] for _ in range(2))
        assert len(search(queries, targets)["query"]) <= 2, letters


def test_proteins_at_the_length_limit_are_searched():
    rng = np.random.default_rng(4)
    giant = protein(rng, 100_000)
    hits = search([giant, giant[70_000:70_300]], [giant])
    assert spans(hits) == [(1, 300, 70_001, 70_300), (1, 100_000, 1, 100_000)]
