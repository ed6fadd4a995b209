"""Molecules of very unlike depth in one isolate, and two strains in one culture."""

import logging

import pytest

from support.programs import kinloom
from support.reads import Assembly, occurs_in


def assert_circle(contig, circle):
    assert len(contig) == len(circle) and occurs_in(contig, circle * 2)


def test_deep_plasmids_hide_no_chromosome_and_leave_no_litter(sequencer, assembled, tmp_path):
    chromosome, plasmids = sequencer.dna(12_000), [sequencer.dna(2000), sequencer.dna(1200)]
    pairs = sequencer.pairs(chromosome, 30, circular=True)
    for plasmid, depth in zip(plasmids, (500, 5000), strict=True):
        pairs += sequencer.pairs(plasmid, depth, errors=0.01, circular=True)
    library = sequencer.library(pairs)
    result = assembled(library)
    for contig, circle in zip(result.contigs, [chromosome, *plasmids], strict=True):
        assert_circle(contig, circle)
    assert result.stats["estimated_genome_size"] == pytest.approx(15_200, rel=0.15)
    assert result.stats["mixed_culture"] is None

    options = "-1", library[0], "-2", library[1], "-o", tmp_path / "ranks", "--threads", 1
    kinloom("assemble", *options, ranks=2)
    assert Assembly(tmp_path / "ranks").files == result.files


def test_an_induced_prophage_hides_no_chromosome(sequencer, assembled):
    left, site, phage, right = map(sequencer.dna, (5000, 20, 3000, 5000))
    chromosome = left + site + phage + site + right
    pairs = sequencer.pairs(chromosome, 30) + sequencer.pairs(site + phage, 2000, circular=True)
    contigs = assembled(sequencer.library(pairs)).contigs
    for part in left[200:], phage, right[:-200]:
        words = [part[at : at + 50] for at in range(0, len(part), 50)]
        assert all(any(occurs_in(word, contig) for contig in contigs) for word in words)
    assert all(occurs_in(one, chromosome) or occurs_in(one, (site + phage) * 2) for one in contigs)


def test_downsampling_keeps_a_thin_plasmid(sequencer, assembled):
    circles = {sequencer.dna(5000): 900, sequencer.dna(3000): 25}
    pairs = [p for c, depth in circles.items() for p in sequencer.pairs(c, depth, circular=True)]
    for contig, circle in zip(assembled(sequencer.library(pairs)).contigs, circles, strict=True):
        assert_circle(contig, circle)


@pytest.mark.parametrize("divergence", [0.002, 0.03])
@pytest.mark.parametrize("minor_depth", [9, 30])
def test_two_strains_are_a_mixed_culture(sequencer, assembled, caplog, divergence, minor_depth):
    genome = sequencer.dna(30_000)
    pairs = sequencer.pairs(genome, 60 - minor_depth)
    pairs += sequencer.pairs(sequencer.mutated(genome, divergence), minor_depth)
    library = sequencer.library(pairs)
    verdict = assembled(library).stats["mixed_culture"]
    assert "more than one strain" in verdict and "single colony" in verdict
    assert (logging.WARNING, verdict) in [record[1:] for record in caplog.record_tuples]
    assert assembled(library, meta=True).stats["mixed_culture"] is None


def test_unlike_copies_of_a_repeat_and_errors_are_no_mixed_culture(sequencer, assembled):
    repeat = sequencer.dna(4000)
    genome = "".join(sequencer.dna(15_000) + sequencer.mutated(repeat, 0.005) for _ in range(2))
    pairs = sequencer.pairs(genome, 40, errors=0.015)
    assert assembled(sequencer.library(pairs)).stats["mixed_culture"] is None
