"""Masking, seeds and the two filters, each against a plain version of itself."""

import math
from collections import defaultdict

import numpy as np
import pytest
from families import collection, protein

from kinloom.search.builtin import filters, seeds
from kinloom.search.builtin.database import PRESETS
from kinloom.search.builtin.proteins import (
    GROUP_BACKGROUND,
    GROUP_SCORES,
    GROUPS,
    MASKED,
    encode_proteins,
)
from kinloom.search.engine import Sequences

SCORES = np.pad(GROUP_SCORES[:16].astype(int), (0, 1))  # MASKED indexes the last row and column


def masked(letters):
    proteins = encode_proteins(Sequences.of([letters]))
    groups = proteins.groups[proteins.starts[0] :][: len(letters)]
    return bytes(np.where(groups == MASKED, ord("x"), list(letters)).tolist())


def test_low_complexity_is_masked_and_its_flanks_are_not():
    head, tail = b"MKTAYIWDGHRLFECVNPS", b"DEVLKRHGYTWNAFICMSP"
    for plain in (b"Q" * 12, b"GS" * 15, b"PPA" * 40):
        assert masked(head + plain + tail)[1:-1].count(b"x") in range(len(plain), len(plain) + 3)
    assert masked(head + tail) == head + tail
    assert masked(b"A" * 10_000) == b"x" * 10_000
    assert masked(protein(np.random.default_rng(0), 20_000)).count(b"x") < 400


def test_group_scores_treat_query_and_target_alike():
    assert (SCORES == SCORES.T).all()


def test_seeds_fall_in_the_buckets_of_their_arithmetic_codes():
    shares = [sum(GROUP_BACKGROUND[[g in c for g in GROUPS]]) for c in seeds.CLASSES]
    classes = [next(n for n, c in enumerate(seeds.CLASSES) if g in c) for g in GROUPS]
    proteins, shape, buckets = (
        encode_proteins(Sequences.of(collection(0, 5))),
        (0, 2, -5, 4, -1, 7),
        500,
    )
    expected = {}
    for place in np.flatnonzero(proteins.groups != MASKED).tolist():
        letters = proteins.groups[place + np.array(shape)]
        if MASKED not in letters:
            code, width = 0, 1
            for letter in letters:
                code += width * sum(shares[: classes[letter]])
                width *= shares[classes[letter]]
            expected[place] = (code + width / 2) * buckets

    bounds, places = seeds.index_seeds(proteins, shape, buckets)
    assert sorted(places[: bounds[-1]]) == list(expected)
    for bucket in range(buckets):
        members = places[bounds[bucket] : bounds[bucket + 1]].tolist()
        assert members == sorted(members)
        assert all(bucket - 1e-3 <= expected[place] <= bucket + 1.001 for place in members)


def window_scores(first, second):
    """For rows of groups; the best is taken after every second residue."""
    total = best = np.zeros(len(first), int)
    for at in range(filters.WINDOW):
        total = np.maximum(total + SCORES[first[:, at], second[:, at]], 0)
        best = np.maximum(best, total) if at % 2 else best
    return best


def band_score(down, across, seed_row, seed_column):
    band, diagonal = filters.BAND, seed_column - seed_row
    first = max(seed_row - filters.REACH, 0, -diagonal - band // 4)
    last = min(seed_row + filters.REACH, len(down), len(across) - diagonal + band // 4)
    down, across = (np.pad(groups, 128, constant_values=MASKED) for groups in (down, across))
    sums, best, source = np.zeros(band, int), 0, 0
    for start in range(first, last, filters.JUMP_ROWS):
        recent = 0
        for step, row in enumerate(range(start + 128, start + 128 + filters.JUMP_ROWS)):
            letters = across[row + diagonal - band // 2 :][:band]
            sums = np.maximum(sums + SCORES[down[row], letters], 0)
            recent = max(recent, sums.max()) if step % 2 else recent
        best, source = max(best, recent), max(source - filters.JUMP_DECAY, recent)
        sums = np.maximum(sums, source - filters.JUMP_COST)
    return best


@pytest.mark.parametrize("thresholds", [PRESETS["default"].thresholds, filters.Thresholds(30, 45)])
def test_chosen_pairs_are_those_with_a_seed_that_passes_both_tests(thresholds):
    letters = collection(5, families=8)
    proteins, count = encode_proteins(Sequences.of(letters)), len(letters)
    index = seeds.index_seeds(proteins, PRESETS["default"].shapes[0], 400)
    limits = np.arange(count) * 3 // 4
    chosen = np.zeros((count, count // 8 + 1), np.uint8)
    filters.choose_pairs(
        filters.Pairs(proteins, proteins, limits, thresholds, chosen), index, index
    )

    passing, flanks = defaultdict(list), np.arange(filters.WINDOW) - filters.WINDOW // 2
    for bucket in np.split(index.places[: index.bounds[-1]], index.bounds[1:-1]):
        places = np.stack(np.meshgrid(bucket, bucket)).reshape(2, -1)
        scores = window_scores(*proteins.groups[places[..., None] + flanks])
        places = places[:, scores >= thresholds.window_score]
        owners = np.searchsorted(proteins.starts, places, "right") - 1
        for pair, seed in zip(owners.T.tolist(), (places - proteins.starts[owners]).T, strict=True):
            if pair[1] < limits[pair[0]]:
                passing[tuple(pair)].append(seed)

    def passes(pair, seed):
        down, across = sorted((0, 1), key=lambda n: (len(letters[pair[n]]), letters[pair[n]]))
        groups = [proteins.groups[proteins.starts[n] :][: len(letters[n])] for n in pair]
        area = min(len(groups[0]) * len(groups[1]), filters.MAX_AREA) / filters.USUAL_AREA
        needed = thresholds.band_score + filters.SCORE_PER_LOG_AREA * math.log(area)
        return band_score(groups[down], groups[across], seed[down], seed[across]) >= needed

    expected = {pair for pair, found in passing.items() if any(passes(pair, s) for s in found)}
    assert 50 < len(expected) < len(passing)
    assert set(map(tuple, np.argwhere(np.unpackbits(chosen, 1, bitorder="little")))) == expected
