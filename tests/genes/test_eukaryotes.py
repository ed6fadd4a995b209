import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import translate
from genes.samples import coding, opposite, protein

from kinloom.errors import DataError
from kinloom.genes import eukaryotes
from kinloom.genes.eukaryotes import (
    EUKARYOTIC_PEPTIDES,
    PROKARYOTIC_PEPTIDES,
    SixFrameScan,
    check_for_eukaryote,
)
from kinloom.genes.readers.fasta import read_fasta

from support.programs import REPOSITORY

PEPTIDES = EUKARYOTIC_PEPTIDES | PROKARYOTIC_PEPTIDES


def noncoding(length, gc=0.41):
    shares = [(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]
    letters = np.random.default_rng(length).choice(list(b"ACGT"), length, p=shares)
    return letters.astype(np.uint8).tobytes().decode()


def diverged(peptide, changes, rng):
    residues = list(peptide)
    for at in rng.sample(range(len(residues)), changes):
        residues[at] = rng.choice("ACDEFGHIKLMNPQRSTVWY".replace(residues[at], ""))
    return "".join(residues)


def exons(families=None):
    """One of each eukaryotic family, a little diverged, on either strand and between introns."""
    rng = random.Random(0)
    return "".join(
        rng.choice([str, opposite])(coding(diverged(peptide, 4, rng))[:-3]) + noncoding(100 + at)
        for at, peptide in enumerate(list(EUKARYOTIC_PEPTIDES.values())[:families])
    )


def warnings(*contigs, meta=False):
    found = check_for_eukaryote(Path("x.fna"), [each.encode() for each in contigs], meta)
    return list(map(str, found))


@pytest.fixture(scope="module")
def pylori():
    path = REPOSITORY / "example" / "genomes" / "hpylori_G27.fna.gz"
    return read_fasta(path).sequences[0].decode()


@pytest.mark.parametrize("seed", range(3))
def test_the_survey_agrees_with_a_plain_search_of_six_frames(seed):
    rng = random.Random(seed)
    genes = [
        coding(diverged(rng.choice(list(PEPTIDES.values())), rng.randrange(11), rng))[:-3]
        for _ in range(14)
    ] + [coding(protein(seed, 250))]
    contig = "".join(
        "GCN"[: rng.randrange(4)] + rng.choice([str, opposite])(gene) for gene in genes
    )
    code = 4 if len(re.findall("[GC]", contig)) <= 0.38 * len(contig.replace("N", "")) else 11
    matches, orf_bases = Counter(), 0
    for strand in (contig, opposite(contig)):
        for start in range(3):
            codons = re.findall("...", strand[start:])
            frame = "".join("*" if "N" in each else translate(each, code) for each in codons)
            orf_bases += sum(3 * len(orf) for orf in frame.split("*") if len(orf) >= 200)
            for name, peptide in PEPTIDES.items():
                for at in range(len(frame)):
                    same = bytes(map(str.__eq__, frame[at : at + 24], peptide))
                    matches[name] += sum(same) >= 16 and b"\1" * 4 in same
    scan = SixFrameScan([contig.encode()])
    assert scan.matches == +matches != Counter()
    assert scan.orf_bases == orf_bases > 0


def test_a_eukaryote_is_known_by_its_exons_but_an_archaeon_may_share_a_few():
    with pytest.raises(DataError, match=r"x\.fna: .* only eukaryotes have \(histone H3"):
        warnings(exons())
    assert not warnings(exons(families=7))


def test_dna_with_hardly_any_genes_is_refused_unless_it_is_short():
    with pytest.raises(DataError, match=r"reading frames make up only \d%"):
        warnings(noncoding(1_100_000))
    assert not warnings(noncoding(300_000))
    assert not warnings(*re.findall(".{400}", noncoding(1_100_000)))


def test_prokaryotes_pass_with_broken_genes_or_their_hosts_dna(pylori):
    frameshifted = "A".join(re.findall(".{300}", pylori))
    assert SixFrameScan([frameshifted.encode()]).orf_bases < eukaryotes.MIN_ORF_SHARE * len(pylori)
    assert not warnings(frameshifted)
    assert not warnings(pylori, noncoding(4_000_000), exons(families=3))
    assert warnings(pylori, exons())[0].startswith("Likely contaminated: some DNA is a eukaryote's")
    assert warnings(exons(), meta=True)


def test_genes_of_code_4_count_without_any_conserved_protein():
    residues = "MKNIWFLYKDE" * 30
    gene = coding(residues, W="TGA", K="AAA", N="AAT", I="ATT", F="TTT", L="TTA", Y="TAT")
    assert not warnings((gene + noncoding(100, gc=0.2)) * 1_000)


def test_a_large_input_is_searched_whole_if_its_sample_does_not_decide(monkeypatch):
    monkeypatch.setattr(eukaryotes, "SAMPLE_BASES", 200_000)
    contigs = [noncoding(250_000), exons() + noncoding(250_000)]
    assert not SixFrameScan([each.encode() for each in contigs], 0.4).evidence
    with pytest.raises(DataError, match="only eukaryotes have"):
        warnings(*contigs)
