"""Tandem repeats are crossed with the right number of copies, or not at all."""

import re

import numpy as np
import pytest

from kinloom.assembly.debruijn import Edges, Unitigs
from kinloom.assembly.scaffold import tandem_repeats
from kinloom.assembly.scaffold.tandem_repeats import Candidate, Fragments
from kinloom.kernels.radix import offsets_of

from support.reads import Sequencer, assemble, occurs_in

FLANK = 2000


def codes(sequence):
    return np.array(["ACGT".index(base) for base in sequence], np.uint8)


def assembled_array(folder, seed, period, copies, divergence, depth):
    """The array with a little of its flanks, the genome, and each stretch of result without N."""
    sequencer = Sequencer(folder, seed)
    array = sequencer.mutated(sequencer.dna(period) * copies, divergence)
    genome = sequencer.dna(FLANK) + array + sequencer.dna(FLANK)
    result = assemble([sequencer.library(sequencer.pairs(genome, depth, 150, 400))], folder / "out")
    pieces = [piece for one in result.contigs + result.scaffolds for piece in re.split("N+", one)]
    return genome[FLANK - 50 : 50 - FLANK], genome, pieces


@pytest.mark.parametrize(
    "case",
    [
        (15, 100, 3, 0, 25),
        (19, 100, 3, 0, 25),
        (2, 150, 3, 0, 50),
        (3, 60, 7, 0, 30),
        (6, 90, 7, 0.005, 40),
    ],
)
def test_no_copy_is_dropped_or_added(tmp_path, case):
    _, genome, pieces = assembled_array(tmp_path, *case)
    assert all(occurs_in(piece, genome) for piece in pieces)
    assert sum(map(len, set(pieces))) > 1.9 * FLANK


@pytest.mark.parametrize(
    "case",
    [(1, 30, 4, 0, 50), (1, 100, 2, 0, 50), (1, 70, 4, 0, 60), (1, 200, 5, 0.02, 50)],
    ids=["spanned by reads", "two copies", "measured by pairs", "unlike copies"],
)
def test_an_array_that_the_reads_fix_is_crossed(tmp_path, case):
    array, _, pieces = assembled_array(tmp_path, *case)
    assert any(occurs_in(array, piece) for piece in pieces)


@pytest.mark.parametrize("seed", range(5))
def test_loops_are_the_strands_that_lead_back_to_themselves(seed):
    random = np.random.default_rng(seed)
    successors = np.where(random.random((60, 4)) < 0.3, random.integers(0, 60, (60, 4)), -1)
    edges = Edges(np.zeros(30 * 24, np.uint8), 24 * np.arange(31), np.ones(30, np.int64))
    expected = set()
    for origin in range(60):
        reached = {origin}
        for _ in range(4):
            reached = {way for strand in reached for way in successors[strand] if way >= 0}
            expected |= {origin, origin ^ 1} if origin in reached else set()
    found = tandem_repeats.find_loops(Unitigs(15, edges, successors), 4 * 10)
    assert expected and set(np.flatnonzero(found)) == expected


def test_repeats_are_all_the_maximal_ones(sequencer):
    text = sequencer.dna(30) + sequencer.mutated(sequencer.dna(23) * 6, 0.02) + "A" * 19
    expected = [
        (period, *run.span())
        for period in range(1, len(text))
        for run in re.finditer(
            "1{16,}", "".join(str(int(a == b)) for a, b in zip(text, text[period:], strict=False))
        )
    ]
    assert len(expected) > 5 and tandem_repeats.find_repeats(codes(text), 16) == expected


@pytest.mark.parametrize("is_paired", [True, False])
def test_a_fragment_s_likelihood_sums_over_its_placements(sequencer, is_paired):
    text = sequencer.dna(150) + sequencer.dna(40) * 5 + sequencer.dna(150)
    probabilities = np.full(300, 1 / 300)
    ends = []
    for start in sequencer.random.integers(0, 350, 30):
        left, right = (sequencer.mutated(text[at : at + 80], 0.005) for at in (start, start + 70))
        ends.append((left, right if is_paired else left))

    def placements(read):
        for at in range(len(text) - 79):
            mismatches = sum(a != b for a, b in zip(read, text[at:], strict=False))
            if mismatches <= tandem_repeats.MAX_MISMATCHES:
                yield at, tandem_repeats.MISMATCH_PROBABILITY**mismatches

    def plain(left, right):
        if not is_paired:
            return sum(probability for _, probability in placements(left))
        both = ((a, b) for a in placements(left) for b in placements(right))
        return sum(a[1] * b[1] / 300 for a, b in both if 0 < b[0] + 80 - a[0] < 300)

    reads = Edges(codes("".join(sum(ends, ()))), offsets_of(np.full(60, 80)), np.zeros(60, int))
    fragments = Fragments(reads, probabilities if is_paired else None)
    found = tandem_repeats.fit(Candidate(codes(text), 150, 350), fragments)
    assert found.likelihoods == pytest.approx([plain(*pair) for pair in ends], rel=1e-4)
