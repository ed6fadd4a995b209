import random
from itertools import pairwise

import pyrodigal
import pytest
from Bio.Seq import Seq
from genes.samples import (
    coding,
    column,
    fasta,
    opposite,
    protein,
    proteins,
    read,
    read_back,
    warned,
)

from kinloom.errors import DataError
from kinloom.genes.checks import genome_statistics, genome_warnings
from kinloom.genes.eukaryotes import EUKARYOTIC_PEPTIDES
from kinloom.genes.model import Contig
from kinloom.genes.readers.fasta import read_fasta

from support.programs import REPOSITORY


def pylori(strain):
    path = REPOSITORY / "example" / "genomes" / f"hpylori_{strain}.fna.gz"
    return read_fasta(path).sequences[0].decode()


@pytest.fixture(scope="module")
def contigs():
    bases = pylori("G27")
    return {"one": bases[:90_000], "two": bases[90_000:150_000], "tiny": "AC"}


@pytest.fixture(scope="module")
def called(tmp_path_factory, contigs):
    return read(tmp_path_factory.mktemp("called"), assembly=fasta(**contigs))


def test_genes_are_prodigals(called, contigs):
    def keto(bases):
        return bases.count("G") + bases.count("T")

    strands = {name: max(bases, opposite(bases), key=keto) for name, bases in contigs.items()}
    finder = pyrodigal.GeneFinder()
    finder.train(*strands.values())
    expected = {}
    for name, bases in strands.items():
        found = [gene.translate(include_stop=False) for gene in finder.find_genes(bases)]
        along_the_given = found if bases == contigs[name] else found[::-1]
        expected |= {f"{name}_{at}": protein for at, protein in enumerate(along_the_given, 1)}
    assert proteins(called) == expected
    figures = [called.summary[key] for key in ("genetic_code", "contig_count", "length", "n50")]
    assert figures == [11, 3, 150_002, 90_000]
    assert not called.summary["warnings"]


def genes_by_sequence(folder, sequences, turned):
    """Each gene with its contig's sequence and its place there, as before any contig was turned."""
    names = {f"c{at}": bases for at, bases in enumerate(sequences)}
    given = {
        f"{name} circular={len(bases) % 2 == 0}": (
            str(Seq(bases).reverse_complement()) if bases in turned else bases
        )
        for name, bases in names.items()
    }
    genes = []
    for row in read(folder, assembly=fasta(**given)).table.to_pylist():
        bases, place = names[row["contig"]], (row["start"], row["end"], row["strand"] == "+")
        if bases in turned:
            place = len(bases) + 1 - place[1], len(bases) + 1 - place[0], not place[2]
        genes.append((bases, *place, row["partial_start"], row["partial_end"], row["protein"]))
    return sorted(genes)


@pytest.mark.parametrize("length", [12_000, 110_000], ids=["short", "trained"])
def test_order_names_and_strands_of_contigs_change_no_gene(tmp_path, length):
    rng = random.Random(length)
    bases = pylori("G27")[:length]
    cuts = [0, *sorted(rng.sample(range(length), 12)), length]
    pieces = [bases[start:end] for start, end in pairwise(cuts)]
    scaffold = bases[:1500] + "N" * 70 + bases[1500:2500] + "RYKB" + bases[2500:4000]
    balanced = bases[4000:5000] + opposite(bases[4000:5000])[::-1]  # as much G and T on each strand
    pieces += [scaffold, balanced, pieces[3]]
    expected = genes_by_sequence(tmp_path, pieces, [])
    assert {gene[3:6] for gene in expected} >= {
        (forward, start, not start) for forward in (True, False) for start in (True, False)
    }
    for turned in ([], pieces, rng.sample(pieces, 7)):
        rng.shuffle(pieces)
        assert genes_by_sequence(tmp_path, pieces, turned) == expected


def test_threads_and_letter_case_change_nothing(called, contigs, tmp_path):
    assert read(tmp_path, assembly=fasta(**contigs).lower(), threads=3) == called


def test_called_genes_read_back(called, contigs, tmp_path):
    assert any(column(called, "partial_start") + column(called, "partial_end"))
    assert read_back(tmp_path, called, fasta(**contigs)).table.equals(called.table)


def in_code_4(bases, genes):
    """The same genes as a mycoplasma would spell them: TGA for tryptophan, and never for a stop."""
    letters = list(bases)
    for gene in genes:
        start, end = gene["start"] - 1, gene["end"]
        turned = opposite if gene["strand"] == "-" else str
        frame = turned("".join(letters[start:end]))
        codons = (frame[at : at + 3] for at in range(0, len(frame), 3))
        letters[start:end] = turned("".join({"TGG": "TGA", "TGA": "TAA"}.get(c, c) for c in codons))
    return "".join(letters)


@pytest.mark.parametrize("length", [20_000, None], ids=["short", "trained"])
def test_code_4_is_told_from_11(called, contigs, tmp_path, length):
    rows = called.table.to_pylist()
    assembly = fasta(
        **{
            name: in_code_4(bases, [row for row in rows if row["contig"] == name])[:length]
            for name, bases in contigs.items()
        }
    )
    genes = read(tmp_path, assembly=assembly)
    assert genes.summary["genetic_code"] == 4
    with_tryptophan = [protein for protein in column(genes, "protein") if "W" in protein]
    ends = {protein[-30:] for protein in column(called, "protein")}
    assert (
        sum(protein[-30:] in ends for protein in with_tryptophan) > 0.8 * len(with_tryptophan) > 10
    )
    assert read(tmp_path, assembly=assembly, genetic_code=11).summary["genetic_code"] == 11


def test_short_input_with_repeated_contig_names(contigs, tmp_path):
    assembly = (
        f">contig 1 circular=true\n{contigs['one'][:10_000]}\n>contig 2\n{contigs['two'][:3000]}\n"
    )
    genes = read(tmp_path, assembly=assembly)
    assert genes.summary["genetic_code"] == 11 and genes.summary["coding_density"] > 0.7
    assert [contig["circular"] for contig in genes.summary["contigs"]] == [True, False]
    assert {"contig_1", "contig~2_1"} <= set(proteins(genes))
    assert warned(genes, "metagenomic mode") and warned(genes, "Repeated contig names")
    assert read_back(tmp_path, genes, assembly).table.equals(genes.table)


@pytest.mark.parametrize("bases", ["A", "ACGTACGTACGT", "N" * 120_000, "TTAA" * 30_000], ids=len)
def test_no_genes_is_a_data_error(tmp_path, bases):
    with pytest.raises(DataError, match="no genes were found"):
        read(tmp_path, assembly=fasta(c=bases))


def test_a_eukaryote_is_refused_however_dense_its_genes(tmp_path):
    genes = "".join(
        coding(f"M{peptide}{protein(0, 300)}") for peptide in EUKARYOTIC_PEPTIDES.values()
    )
    with pytest.raises(DataError, match=r"assembly: this is a eukaryote's.*histone H3.*`proteins`"):
        read(tmp_path, assembly=fasta(chromosome=genes))


def test_two_strains_in_one_sample_are_warned_of(tmp_path):
    genes = read(tmp_path, assembly=fasta(a=pylori("G27"), b=pylori("Puno120")), threads=2)
    assert warned(genes, "Likely contaminated") and not warned(genes, "GC")


@pytest.mark.parametrize(
    ("lengths_and_letters", "coding_density", "expected"),
    [
        ([(100_000, "ACGT")] * 3, 0.9, None),
        ([(300_000, "ACGT"), (9_000, "AATTGC")], 0.9, None),
        ([(300_000, "ACGT"), (40_000, "AATTGC")], 0.9, "Likely contaminated: 12%"),
        ([(3_000, "ACGT")] * 100, 0.9, "Likely fragmented: 100 contigs with an N50 of 3,000"),
        ([(270_000, "ACGT"), (30_000, "N")], 0.9, "10% of the bases are N"),
        ([(300_000, "ACGT")], 0.3, "Genes cover only 30%"),
    ],
)
def test_warnings_about_the_sequence(lengths_and_letters, coding_density, expected):
    rng = random.Random(0)
    contigs = {
        str(at): Contig(length, bytes(rng.choices(letters.encode(), k=length)))
        for at, (length, letters) in enumerate(lengths_and_letters)
    }
    summary = genome_statistics(contigs, [])
    summary |= {"source": "assembly", "coding_density": coding_density}
    warnings = list(map(str, genome_warnings(contigs, [], summary)))
    assert [warning[: len(expected or "")] for warning in warnings] == (
        [expected] if expected else []
    )
