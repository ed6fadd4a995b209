"""Small genomes, each with one difficulty, and what must come out."""

import pytest

from kinloom.assembly.preprocess.fastq import ADAPTERS

from support.reads import fastq, occurs_in, reverse_complement

END_LOSS = 150  # a linear genome's ends are thinly read


def assert_whole(sequences, genome):
    assert len(sequences) == 1
    assert occurs_in(sequences[0], genome) and len(sequences[0]) > len(genome) - END_LOSS


def with_repeats(sequencer, *repeats):
    return "".join(sequencer.dna(2000) + repeat for repeat in repeats) + sequencer.dna(2000)


def avoiding(pairs, stretch):
    return [pair for pair in pairs if not any(occurs_in(stretch, read) for read in pair)]


@pytest.mark.parametrize(("length", "insert"), [(36, 150), (100, 300), (300, 600)])
def test_read_lengths(sequencer, assembled, length, insert):
    genome = sequencer.dna(6000)
    result = assembled(sequencer.library(sequencer.pairs(genome, 60, length, insert)))
    assert_whole(result.contigs, genome)
    assert result.stats["libraries"][0]["insert_size"] == pytest.approx(insert, rel=0.03)
    assert result.stats["estimated_genome_size"] == pytest.approx(len(genome), rel=0.15)


def test_single_reads_resolve_a_repeat_longer_than_k(sequencer, assembled):
    repeat = sequencer.dna(50)
    genome = with_repeats(sequencer, repeat, reverse_complement(repeat), repeat)
    reads = [pair[0] for pair in sequencer.pairs(genome, 100)]
    assert_whole(assembled([sequencer.write(fastq(reads))], k=31).contigs, genome)


@pytest.mark.parametrize("outward", [False, True])
def test_pairs_resolve_a_repeat_longer_than_a_read(sequencer, assembled, outward):
    genome = with_repeats(sequencer, *[sequencer.dna(180)] * 3)
    pairs = sequencer.pairs(genome)
    if outward:
        pairs = [list(map(reverse_complement, pair)) for pair in pairs]
    result = assembled(sequencer.library(pairs))
    assert_whole(result.contigs, genome)
    assert result.stats["libraries"][0]["orientation"] == ("outward" if outward else "inward")


def test_differences_between_copies_are_phased(sequencer, assembled):
    repeat = sequencer.dna(1500)
    other = "".join("CGTA"["ACGT".index(b)] if at % 120 == 60 else b for at, b in enumerate(repeat))
    genome = with_repeats(sequencer, repeat, other)
    assert_whole(assembled(sequencer.library(sequencer.pairs(genome, 60))).contigs, genome)


def test_a_repeat_longer_than_the_fragments_is_not_guessed(sequencer, assembled):
    genome = with_repeats(sequencer, *[sequencer.dna(800)] * 3)
    scaffolds = assembled(sequencer.library(sequencer.pairs(genome))).scaffolds
    assert len(scaffolds) == 5 and all(occurs_in(scaffold, genome) for scaffold in scaffolds)


def test_a_gap_that_k_leaves_is_closed(sequencer, assembled):
    genome = sequencer.dna(6000)
    pairs = avoiding(sequencer.pairs(genome, errors=0), genome[3000:3030])
    result = assembled(sequencer.library(pairs), k=55)
    assert_whole(result.contigs, genome)
    assert result.stats["joins"]["gaps_closed"] == 1


def test_a_stretch_without_reads_becomes_a_gap_of_its_length(sequencer, assembled):
    genome = sequencer.dna(6000)
    pairs = sequencer.pairs(genome, 80, insert=500, errors=0)
    for start in range(2970, 3100, 30):
        pairs = avoiding(pairs, genome[start : start + 15])
    result = assembled(sequencer.library(pairs))
    (scaffold,) = result.scaffolds
    if scaffold[:50] not in genome:
        scaffold = reverse_complement(scaffold)
    left, right = scaffold[: scaffold.index("N")], scaffold[scaffold.rindex("N") + 1 :]
    true_gap = genome.index(right) - genome.index(left) - len(left)
    assert scaffold.count("N") == pytest.approx(true_gap, abs=25) and len(result.contigs) == 2


def test_plasmids_of_any_copy_number_are_circles(sequencer, assembled):
    repeat = sequencer.dna(120)
    circles = {sequencer.dna(30_000): 50, with_repeats(sequencer, repeat, repeat): 20}
    circles[sequencer.dna(1500)] = 1500
    pairs = [p for c, depth in circles.items() for p in sequencer.pairs(c, depth, circular=True)]
    records = assembled(sequencer.library(pairs)).records()
    for (header, contig), circle in zip(records.items(), circles, strict=True):
        assert header.endswith("circular=true")
        assert len(contig) == len(circle) and occurs_in(contig, circle * 2)


def test_deep_reads_are_downsampled(sequencer, assembled):
    genome = sequencer.dna(3000)
    result = assembled(sequencer.library(sequencer.pairs(genome, 900)))
    assert_whole(result.contigs, genome)
    assert result.stats["reads"]["used"] * 100 / len(genome) == pytest.approx(150, rel=0.2)


def test_reading_through_short_fragments_adds_no_adapter(sequencer, assembled):
    genome = sequencer.dna(4000)
    tail = ADAPTERS[0] + "ACACGTCTGAACTCC" + "G" * 100
    pairs = [
        [(read + tail)[:150] for read in pair] for pair in sequencer.pairs(genome, 60, 150, 100)
    ]
    assert_whole(assembled(sequencer.library(pairs)).contigs, genome)


def test_meta_keeps_a_rare_member(sequencer, assembled):
    common, rare = sequencer.dna(8000), sequencer.dna(8000)
    library = sequencer.library(sequencer.pairs(common, 600) + sequencer.pairs(rare, 6, errors=0))
    contigs = assembled(library, meta=True).contigs
    assert_whole([contig for contig in contigs if occurs_in(contig[100:150], common)], common)
    assert sum(len(contig) for contig in contigs if occurs_in(contig, rare)) > 0.9 * len(rare)


def test_the_gfa_spells_the_contigs(sequencer, assembled):
    genome = with_repeats(sequencer, *[sequencer.dna(150), sequencer.dna(700)] * 2)
    result = assembled(sequencer.library(sequencer.pairs(genome)))
    overlap = result.stats["k"] - 1
    lines = [line.split("\t") for line in result.files["graph.gfa"].decode().splitlines()]
    spelt = {}
    for _, name, sequence, depth, count in (line for line in lines if line[0] == "S"):
        spelt |= {name + "+": sequence, name + "-": reverse_complement(sequence)}
        kmers = len(sequence) - overlap
        assert float(depth[5:]) == pytest.approx(int(count[5:]) / kmers, abs=0.01)

    def flipped(segment):
        return segment.translate(str.maketrans("+-", "-+"))

    links = {(line[1] + line[2], line[3] + line[4]) for line in lines if line[0] == "L"}
    links |= {(flipped(b), flipped(a)) for a, b in links}
    assert links == {
        (a, b) for a in spelt for b in spelt if spelt[a][-overlap:] == spelt[b][:overlap]
    }
    paths = [line[2].split(",") for line in lines if line[0] == "P"]
    assert max(map(len, paths)) > 1
    assert result.contigs == [
        spelt[path[0]] + "".join(spelt[step][overlap:] for step in path[1:]) for path in paths
    ]


def test_a_mix_of_close_variants_gives_their_consensus(sequencer, assembled):
    genome = sequencer.dna(5000)
    pairs = sequencer.pairs(genome, 80)
    for _ in range(2):
        pairs += sequencer.pairs(sequencer.mutated(genome, 0.02), 30)
    result = assembled(sequencer.library(pairs))
    assert "more than one strain" in result.stats["mixed_culture"]
    longest = result.contigs[0]
    assert len(longest) > 4700 and occurs_in(longest[100:-100], genome)


def test_low_complexity_reads_are_no_mix_of_variants(sequencer, assembled):
    genome = with_repeats(sequencer, *[sequencer.dna(180)] * 2)
    junk = [["A" * 100, "T" * 100], ["AC" * 50, "GT" * 50]] * 600
    result = assembled(sequencer.library(sequencer.pairs(genome) + junk))
    assert_whole(result.contigs, genome)
    assert result.stats["mixed_culture"] is None
