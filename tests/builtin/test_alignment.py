"""Smith-Waterman and the rule for several regions, with no filter in the way."""

import numpy as np
import pyopal
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from families import collection, evolve, protein

from kinloom.kernels.jit import kernel
from kinloom.search.builtin.alignment import GAP, Rectangle, align, tile_width, workspace
from kinloom.search.builtin.blosum import ALPHABET, ODDS, SCORES
from kinloom.search.builtin.proteins import encode_proteins, protein_at
from kinloom.search.builtin.regions import MAX_REGIONS, align_pairs
from kinloom.search.engine import Sequences

BLOSUM62 = substitution_matrices.load("BLOSUM62")
STAND_INS = bytes.maketrans(b"UJO", b"CLX")


def exact_score(first, second):
    first, second = (letters.translate(STAND_INS).decode() for letters in (first, second))
    if "*" in first + second:  # which pyopal refuses
        options = {"substitution_matrix": BLOSUM62, "open_gap_score": -12, "extend_gap_score": -1}
        return PairwiseAligner(mode="local", **options).score(first, second)
    aligner = pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1)
    return aligner.align(first, pyopal.Database([second]), algorithm="sw")[0].score


@kernel
def _align(proteins, space):
    down, across = protein_at(proteins, 0), protein_at(proteins, 1)
    area = Rectangle(down.codes, down.length, across.codes, across.length)
    return align(area, tile_width(down.length, across.length), 1, space)


def check_alignment(down, across):
    """The path must be unbroken and must earn the score that is claimed for it."""
    space = workspace(len(down), len(across))
    score, steps = _align(encode_proteins(Sequences.of([down, across])), space)
    path = space.path[:steps][::-1]
    for side in path.T:
        assert (np.diff(side[side != GAP]) == 1).all()
    earned, last_gap = 0, None
    for row, column in path.tolist():
        gap = (row == GAP, column == GAP)
        if any(gap):
            earned -= 1 if gap == last_gap else 12
        else:
            earned += BLOSUM62[
                tuple(bytes([down[row], across[column]]).translate(STAND_INS).decode())
            ]
        last_gap = gap
    assert earned == score
    return score


def regions(first, second):
    proteins = encode_proteins(Sequences.of([first, second]))
    return align_pairs(proteins, proteins, np.array([[0, 1]]), 1e-10)


def test_the_matrix_is_the_published_one():
    assert SCORES.tolist() == [[BLOSUM62[a][b] for b in ALPHABET] for a in ALPHABET]
    # The frequencies have four decimals, which is coarse for the rarest pairs.
    assert np.abs(2 * np.log2(ODDS) - SCORES[:20, :20]).max() < 1.5
    assert np.mean(np.round(2 * np.log2(ODDS)) == SCORES[:20, :20]) > 0.9


def test_scores_are_exact_for_any_pair():
    proteins = collection(1, families=8)
    for down in proteins:
        for across in proteins[:20]:
            assert check_alignment(down, across) == exact_score(down, across)


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 632, 633, 768, 2500])
def test_scores_are_exact_at_the_edges_of_vectors_and_tiles(length):
    rng = np.random.default_rng(length)
    for changes in (0.1, 0.6, 1):
        down = protein(rng, length)
        across = evolve(rng, down, changes, gaps=0.05)
        assert check_alignment(down, across) == exact_score(down, across)


@pytest.mark.parametrize("insertion", [20, 130, 300, 900])
def test_long_gaps_cross_lanes_tiles_and_windows(insertion):
    rng = np.random.default_rng(insertion)
    for _ in range(8):
        head, tail = protein(rng, rng.integers(300, 700)), protein(rng, 400)
        long, short = head + protein(rng, insertion) + tail, evolve(rng, head + tail, 0.2)
        exact = exact_score(long, short)
        assert exact > max(exact_score(head, short), exact_score(tail, short))
        assert check_alignment(long, short) == check_alignment(short, long) == exact


def test_scores_round_the_limits_of_8_and_16_bits():
    for score in (253, 254, 255, 256, 257, 65533, 65534, 65535, 65536, 65537):
        serines = next(n for n in range(11) if (score - 4 * n) % 11 == 0)
        letters = b"W" * ((score - 4 * serines) // 11) + b"S" * serines
        assert check_alignment(letters + b"P", letters + b"C") == score


def test_proteins_of_40000_residues_are_exact():
    rng = np.random.default_rng(2)
    down = protein(rng, 40_000)
    across = evolve(rng, down, 0.2, gaps=0.005)
    assert check_alignment(down, across) == exact_score(down, across) > 1 << 16


def test_each_region_is_the_best_in_what_earlier_ones_leave():
    def free_stretches(letters, used):
        bounds = [0, *(bound for span in sorted(used) for bound in span), len(letters)]
        pairs = zip(bounds[::2], bounds[1::2], strict=True)
        return [letters[start:end] for start, end in pairs if start < end]

    rng, further = np.random.default_rng(3), 0
    domains = [protein(rng, length) for length in (40, 60, 90, 150, 250, 400)]
    proteins = [
        b"".join(evolve(rng, domains[n], rng.random()) for n in rng.choice(len(domains), 5))
        for _ in range(14)
    ]
    for number, first in enumerate(proteins):
        for second in proteins[:number]:
            used_first, used_second = [], []
            found = regions(first, second)
            for region in [*found, None]:
                left = [
                    exact_score(one, other)
                    for one in free_stretches(first, used_first)
                    for other in free_stretches(second, used_second)
                ]
                if region is None:
                    assert max(left, default=0) < 100 or len(found) == MAX_REGIONS
                else:
                    assert region["score"] == max(left)
                    used_first.append((region["query_start"] - 1, region["query_end"]))
                    used_second.append((region["target_start"] - 1, region["target_end"]))
            further += len(found) > 1
    assert further > 20


def test_a_pair_has_a_bounded_number_of_regions():
    rng = np.random.default_rng(4)
    domains = [protein(rng, 60) for _ in range(2 * MAX_REGIONS)]
    assert len(regions(b"".join(domains), b"".join(reversed(domains)))) == MAX_REGIONS
