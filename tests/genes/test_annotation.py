import gzip
import random
from itertools import pairwise

import pytest
from genes.samples import (
    CONTIG,
    GENBANK,
    GFF3,
    A,
    B,
    C,
    coding,
    column,
    fasta,
    genbank,
    gff3,
    opposite,
    protein,
    proteins,
    read,
    read_back,
    skipped,
    warned,
)

from kinloom.errors import DataError
from kinloom.genes.table import write_gff3


@pytest.fixture
def annotated(tmp_path):
    """Read an annotation, checking on the way that its export reads back as the same genes."""

    def annotated(content, contigs=None, **settings):
        genes = read(tmp_path, annotation=content, **settings)
        again = read_back(tmp_path, genes, fasta(**contigs or {"c": CONTIG}), **settings)
        assert again.table.to_pylist() == genes.table.to_pylist()
        assert again.summary["contigs"] == genes.summary["contigs"]
        return genes

    return annotated


def test_genbank_and_gff3_agree(annotated, tmp_path):
    genes = annotated(GFF3)
    assert genes.table.equals(annotated(GENBANK).table)
    assert [column(genes, name) for name in ("start", "end", "strand", "name")] == [
        [1, 131, 261],
        [123, 253, 413],
        ["+", "-", "+"],
        ["dnaA", None, None],
    ]
    assert genes.summary["gc"] == round((CONTIG.count("G") + CONTIG.count("C")) / 420, 4)
    assert genes.summary["coding_density"] == round(369 / 420, 4)
    write_gff3(genes, tmp_path / "out")
    rows = [line.split("\t") for line in (tmp_path / "out").read_text().splitlines()[2:]]
    assert [row[7] for row in rows] == ["0", "0", "0", "1"]
    assert "product=one%2C two%3B 5%25" in rows[0][8]


@pytest.mark.parametrize(
    ("first", "second", "parents", "gene_id"),
    [
        ("ID=x", "ID=x", [], "x"),
        ("Parent=t", "Parent=t", [], "t"),
        ("ID=t.CDS.1;Parent=t", "ID=t.CDS.2;Parent=t", ["mRNA ID=t"], "t"),
        ("Parent=g", "Parent=g", ["gene ID=g"], "g"),
        ("ID=CDS:P;Parent=t;protein_id=P",) * 2 + (["mRNA ID=t;Parent=g", "gene ID=g"], "P"),
        ("ID=cds-P;Parent=g;protein_id=P",) * 2 + (["gene ID=g;locus_tag=T_1"], "T_1"),
    ],
)
@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("step", [1, -1])
def test_rows_are_joined_in_every_dialect(annotated, first, second, parents, gene_id, strand, step):
    contig = CONTIG if strand == "+" else opposite(CONTIG)
    places = ("261 310", "341 413") if strand == "+" else ("111 160", "8 80")
    rows = [f"c {parent.replace(' ', f' 1 420 {strand} . ')}" for parent in parents]
    rows += [f"c CDS {places[0]} {strand} 0 {first}", f"c CDS {places[1]} {strand} 1 {second}"]
    assert proteins(annotated(gff3(rows[::step], c=contig), {"c": contig})) == {gene_id: C}


# A, with one base skipped after its tenth codon, and the origin after its twentieth.
SLIPPED = coding(A)[60:] + "C" * 300 + coding(A)[:30] + "G" + coding(A)[30:60]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("style", ["past the end", "cut at the origin"])
def test_a_frameshifted_gene_across_the_origin(annotated, declared, strand, style):
    contig = SLIPPED if strand == "+" else opposite(SLIPPED)
    places = {
        ("+", "past the end"): ["364 393", "395 487"],
        ("+", "cut at the origin"): ["1 63", "364 393", "395 424"],
        ("-", "past the end"): ["362 454", "456 485"],
        ("-", "cut at the origin"): ["1 30", "32 61", "362 424"],
    }[strand, style]
    rows = [f"c CDS {place} {strand} 0 ID=a" for place in places]
    rows += ["c region 1 424 + . Is_circular=true"] * declared
    genes = annotated(gff3(rows, c=contig), {"c": contig})
    assert proteins(genes) == {"a": A}
    assert column(genes, "start") + column(genes, "end") == (
        [364, 487] if strand == "+" else [362, 485]
    )


def test_genbank_across_the_origin(annotated):
    content = genbank(
        ['CDS join(364..393,395..424,1..63) /locus_tag="a"'], SLIPPED, "c", "circular"
    )
    genes = annotated(content, {"c": SLIPPED})
    assert proteins(genes) == {"a": A}
    assert genes.summary["contigs"] == [{"name": "c", "length": 424, "circular": True}]


def test_a_spliced_gene_that_fills_a_linear_contig_is_not_wrapped(annotated):
    contig = CONTIG[260:413]
    genes = annotated(
        gff3(["c CDS 1 50 + 0 ID=x", "c CDS 81 153 + 1 ID=x"], c=contig), {"c": contig}
    )
    assert proteins(genes) == {"x": C}


def test_trans_splicing_between_contigs_and_strands(annotated):
    contigs = {"c": opposite(coding(A)[50:]), "d": coding(A)[:50]}
    rows = ["c CDS 1 73 - 1 ID=x;part=2", "d CDS 1 50 + 0 ID=x;part=1"]
    assert proteins(annotated(gff3(rows, **contigs), contigs)) == {"x": A}
    records = genbank([], contigs["c"]) + genbank(
        ["CDS join(1..50,complement(c:1..73))"], contigs["d"], "d"
    )
    assert proteins(annotated(records, contigs)) == {"d_1": A}


def test_start_codons_phase_and_partial_genes(annotated):
    contig = "TTG" + coding(A)[3:] + "GT"
    rows = [
        "c CDS 1 123 + 0 ID=whole",
        "c CDS 1 123 + 0 ID=ncbi;partial=true;start_range=.,1",
        "c CDS 1 60 + 0 ID=prodigal;partial=11",
        "c CDS 2 123 + 2 ID=phased",
    ]
    genes = annotated(gff3(rows, c=contig), {"c": contig})
    assert column(genes, "protein") == [A, "L" + A[1:], "L" + A[1:20], A[1:]]
    contig = opposite("CTTGAAAGT")
    genes = annotated(genbank(["CDS complement(<1..>9) /codon_start=2"], contig), {"c": contig})
    assert column(genes, "protein") == ["LKV"]
    assert column(genes, "partial_start") == column(genes, "partial_end") == [True]


def test_a_supplied_translation_wins(annotated):
    genes = annotated(genbank([f'CDS 1..122 /locus_tag="a" /translation="{B}{C}*"'], CONTIG))
    assert proteins(genes) == {"a": B + C}
    assert column(genes, "protein_differs") == [True]


def test_recoded_and_unexplained_stops(annotated):
    contig = opposite(coding("MKUAAUK", U="TGA")) + coding("MKUAA", U="TGA")
    recoded = [f"(pos:complement({place}),aa:Sec)" for place in ("16..18", "7..9")]
    rows = [
        "c CDS 1 24 - 0 ID=sec;transl_except="
        + ",".join(item.replace(",", "%2C") for item in recoded),
        "c CDS 1 24 - 0 ID=broken",
        "c CDS 25 42 + 0 ID=single",
    ]
    genes = annotated(gff3(rows, c=contig), {"c": contig}, genetic_code=11)
    assert proteins(genes) == {"sec": "MKUAAUK", "single": "MKXAA"}
    assert skipped(genes) == {"broken": "stop codons inside"}
    assert warned(genes, "broken, single")
    feature = "CDS complement(1..24)" + "".join(f" /transl_except={item}" for item in recoded)
    assert column(annotated(genbank([feature], contig), {"c": contig}), "protein") == ["MKUAAUK"]


def test_pseudogenes_are_counted(annotated):
    rows = [
        "c CDS 1 123 + 0 ID=a;product=pseudouridine synthase;pseudo=false",
        "c CDS 131 252 - 0 ID=b;pseudo=true",
        "c pseudogene 261 310 + . ID=g",
        "c CDS 261 310 + 0 ID=c;Parent=g",
    ]
    features = [
        'CDS 1..123 /locus_tag="a"',
        'CDS 131..252 /locus_tag="b" /pseudo',
        'gene 261..310 /locus_tag="c" /pseudogene="unknown"',
        'CDS 261..310 /locus_tag="c"',
    ]
    for content in (gff3(rows, c=CONTIG), genbank(features, CONTIG)):
        genes = annotated(content)
        assert proteins(genes) == {"a": A}
        assert skipped(genes) == {"b": "pseudogene", "c": "pseudogene"}


def test_isoforms_from_parents_and_from_locus_tags(annotated):
    rows = [
        "c gene 261 413 + . ID=g;Name=abc1",
        "c mRNA 261 413 + . ID=short;Parent=g",
        "c mRNA 261 413 + . ID=long;Parent=g",
        "c CDS 261 310 + 0 Parent=short,long",
        "c CDS 341 413 + 1 Parent=long",
    ]
    features = [
        'CDS 261..310 /locus_tag="long" /gene="abc1" /protein_id="short"',
        'CDS join(261..310,341..413) /locus_tag="long" /gene="abc1" /protein_id="P2"',
    ]
    for content in (gff3(rows, c=CONTIG), genbank(features, CONTIG)):
        genes = annotated(content)
        assert (proteins(genes), skipped(genes)) == ({"long": C}, {"short": "shorter isoform"})
        assert column(genes, "name") == ["abc1"]
        assert proteins(annotated(content, isoforms="all")) == {"short": C[:16], "long": C}


@pytest.mark.parametrize("parent", ["operon", "mRNA"])
def test_the_genes_of_an_operon_stay_apart(annotated, parent):
    contig = coding(A) + coding(B)
    rows = [
        f"c {parent} 1 246 + . ID=o",
        "c CDS 1 123 + 0 ID=a;Parent=o",
        "c CDS 124 246 + 0 ID=b;Parent=o",
    ]
    assert proteins(annotated(gff3(rows, c=contig), {"c": contig})) == {"a": A, "b": B}


def test_reused_ids_are_neither_joined_nor_lost(annotated):
    contigs = {"c": coding(A) + coding(B), "d": coding(C)}
    rows = [
        f"{place} + 0 ID=x;locus_tag=x" for place in ("c CDS 1 123", "c CDS 124 246", "d CDS 1 123")
    ]
    first, second = (f'CDS {place} /locus_tag="x"' for place in ("1..123", "124..246"))
    records = genbank([first, second], contigs["c"]) + genbank([first], contigs["d"], "d")
    for content in (gff3(rows, **contigs), records):
        genes = annotated(content, contigs)
        assert proteins(genes) == {"x": A, "x~2": B, "x~3": C}
        assert warned(genes, "Repeated gene IDs")


def test_punctuation_in_ids_and_contig_names(annotated):
    contigs = {"#a;b%|é": CONTIG}
    rows = [
        "%23a;b%25|é CDS 1 123 + 0 ID=x%3D1%2C(é)%2541",
        "%23a;b%25|é CDS 131 253 - 0 ID=my gene",
    ]
    genes = annotated(gff3(rows, **contigs), contigs)
    assert proteins(genes) == {"x=1,(é)%41": A, "my_gene": B}
    assert warned(genes, "my gene")


def test_code_4_is_told_from_11(annotated, tmp_path):
    wanted = [protein(seed, 38) + "WW" for seed in range(8)]
    contigs = {"c": "".join(coding(residues + "K", W="TGA") for residues in wanted)}
    rows = [f"c CDS {126 * at + 1} {126 * at + 126} + 0 ID=g{at}" for at in range(8)]
    genes = annotated(gff3(rows, **contigs), contigs)
    assert column(genes, "protein") == [residues + "K" for residues in wanted]
    assert genes.summary["genetic_code"] == 4
    with pytest.raises(DataError, match=r"8 of 8 .* under genetic code 11"):
        read(tmp_path, annotation=gff3(rows, **contigs), genetic_code=11)
    named = gff3([row + ";transl_table=4" for row in rows], **contigs)
    assert warned(read(tmp_path, annotation=named, genetic_code=11), "names code 4")


def test_a_locus_line_whose_name_runs_into_its_length(tmp_path):
    content = (
        "LOCUS       NODE_1_length_420_cov_7.25420 bp   DNA linear\n" + GENBANK.partition("\n")[2]
    )
    assert set(column(read(tmp_path, annotation=content), "contig")) == {
        "NODE_1_length_420_cov_7.25"
    }


@pytest.mark.parametrize(
    ("old", "new"), [(" ", "\xa0"), (" " * 21, "\t\t"), (" " * 21 + "/", "  /")]
)
def test_genbank_with_other_indents(tmp_path, old, new):
    assert read(tmp_path, annotation=GENBANK.replace(old, new)) == read(
        tmp_path, annotation=GENBANK
    )


def test_genbank_without_its_sequence(tmp_path):
    features = [
        f'CDS 1..123 /locus_tag="a" /translation="{A}"',
        'CDS complement(131..253) /locus_tag="b"',
        'CDS join(1..9,X1.1:1..9) /locus_tag="c"',
    ]
    content = genbank(features, CONTIG, with_sequence=False)
    genes = read(tmp_path, annotation=content)
    assert proteins(genes) == {"a": A}
    assert skipped(genes) == {"b": "no sequence or translation", "c": "continues in another file"}
    assert proteins(read(tmp_path, annotation=content, assembly=fasta(c=CONTIG))) == {
        "a": A,
        "b": B,
    }


ONE_GENE = gff3(["c CDS 1 123 + 0 ID=a"])


@pytest.mark.parametrize(
    ("annotation", "assembly", "message"),
    [
        ("\n", None, "empty"),
        (fasta(c=CONTIG), None, "line 1: .* this is FASTA"),
        (gff3(["c gene 1 123 + . ID=a"], c=CONTIG), None, "no genes"),
        (genbank([], CONTIG), None, "no genes"),
        (genbank(["CDS 1..123 /pseudo"], CONTIG), None, r"skipped \(pseudogene: 1\)"),
        (ONE_GENE, None, "no ##FASTA"),
        (ONE_GENE, fasta(d=CONTIG[1:]), "line 2: the contig 'c' is not among"),
        (ONE_GENE, fasta(c=CONTIG) * 2, "several sequences are named 'c'"),
        (ONE_GENE, fasta(c=CONTIG[:100]), "line 2: .* does not fit c"),
        (gff3(["c CDS 401 430 + 0 ID=a"], c=CONTIG), None, "line 2: .* does not fit c"),
        (ONE_GENE + "##sequence-region c 1 999\n", fasta(c=CONTIG), "999 bases"),
        (ONE_GENE + "c\ttest\tCDS\t131\n", fasta(c=CONTIG), "line 3: .* 9 columns"),
        (ONE_GENE + "c\tCDS\t131\t253\t-\n", fasta(c=CONTIG), "line 3: .* 9 columns"),
        (ONE_GENE + "c\ttest\tgene\t13", fasta(c=CONTIG), "line 3: .* is complete"),
        (ONE_GENE + "c\tx\tCDS\tabout 131\t253\t.\t-\t0\tID=b\n", fasta(c=CONTIG), "whole numbers"),
        (ONE_GENE + "c x CDS about 131 253 . - 0 ID=b\n", fasta(c=CONTIG), "line 3: .* 9 columns"),
        ("Dear colleague,\nhere are the genes.\n", None, "line 1: .* must be GenBank"),
        ("Genes\n" + GENBANK, None, "line 2: this is GenBank, but"),
        (gff3(["c CDS 0 123 + 0 ID=a"], c=CONTIG), None, "counted from 1"),
        (gff3(["c CDS 1 1e2 + 0 ID=a"], c=CONTIG), None, "whole numbers"),
        (gff3(["c CDS 1 123 . 0 ID=a"], c="C" * 200), None, "equally well either way"),
        (gff3(["c CDS 1 123 + 0 transl_table=7"], c=CONTIG), None, "transl_table is '7'"),
        (gff3(["c CDS 1 300009 + 0 ID=a"], c=CONTIG), None, "limit of 100,000"),
        (GFF3 + "A!\n", None, "line 11: '!'"),
        (gzip.compress(GFF3.encode())[:-3], fasta(c=CONTIG), "cut short"),
        (GENBANK[:-40], None, "cut short"),
        (GENBANK[:-3] + GENBANK, None, "cut short"),
        (GENBANK.replace(" 420 bp", " 421 bp"), None, "says 421 bases"),
        (GENBANK.replace("ORIGIN\n", ""), None, "without an ORIGIN"),
        (GENBANK.replace(" bp ", " aa "), None, "protein record"),
        (GENBANK.replace("1..123", "1...123"), None, "line 4: the location"),
        (GENBANK.replace("codon_start=1", "codon_start=0"), None, "codon_start"),
        (GENBANK.replace('"c"', '"c'), None, "quotes"),
        (GENBANK.replace('"b"', '"b').replace("/codon_start=1", '/note="x"'), None, "quotes"),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_faults_are_named(tmp_path, annotation, assembly, message):
    with pytest.raises(DataError, match=f"annotation.*{message}"):
        read(tmp_path, annotation=annotation, **({"assembly": assembly} if assembly else {}))


@pytest.mark.parametrize("seed", range(20))
def test_random_spliced_genes_in_shuffled_rows(annotated, seed):
    rng = random.Random(seed)
    contig, rows, wanted = "", [], {}
    for number in range(6):
        wanted[f"t{number}"] = protein(rng.random(), rng.randint(5, 60))
        bases = coding(wanted[f"t{number}"])
        cuts = [0, *sorted(rng.sample(range(1, len(bases)), rng.randint(0, 4))), len(bases)]
        gene, exons = "", []
        for left, right in pairwise(cuts):
            exons.append((len(gene) + 1, len(gene) + right - left, -left % 3))
            gene += bases[left:right] + "".join(rng.choices("ACGT", k=20))
        strand = rng.choice("+-")
        for start, end, phase in exons:
            if strand == "-":
                start, end = len(gene) + 1 - end, len(gene) + 1 - start
            rows.append(
                f"c CDS {len(contig) + start} {len(contig) + end} {strand} {phase} Parent=t{number}"
            )
        contig += gene if strand == "+" else opposite(gene)
    rng.shuffle(rows)
    assert proteins(annotated(gff3(rows, c=contig), {"c": contig})) == wanted
