"""Annotations as other programs and spreadsheets write them give the genes of a clean file."""

import csv
import io
import random
import re

import pytest
from genes.samples import (
    CONTIG,
    EMBL,
    FEATURES,
    GENBANK,
    GFF3,
    GTF,
    PROTEINS,
    A,
    B,
    C,
    coding,
    column,
    embl,
    fasta,
    genbank,
    gff3,
    gtf,
    opposite,
    protein,
    proteins,
    read,
    skipped,
    warned,
)

from kinloom.errors import DataError
from kinloom.genes.readers import text

ROWS = GFF3.partition("##FASTA")[0]
DNA = fasta(c=CONTIG)
ABC = {"a": A, "b": B, "c": C}


def in_cds_rows(change):
    rows = [line.split("\t") for line in ROWS.splitlines()]
    for row in rows:
        if row[2:3] == ["CDS"]:
            for at, cell in change(row).items():
                row[at] = cell
    return "".join("\t".join(row) + "\n" for row in rows)


def as_table(**dialect):
    saved = io.StringIO()
    rows = [line.split("\t") for line in ROWS.splitlines()]
    csv.writer(saved, **dialect).writerows(row + [""] * (10 - len(row)) for row in rows)
    return saved.getvalue()


SPELLINGS = {
    "lower-case type": ROWS.replace("CDS", "cds"),
    "ontology terms": ROWS.replace("CDS", "SO:0000316").replace("\tgene\t", "\tSO:0000704\t"),
    "numeric strands": in_cds_rows(lambda row: {6: row[6].strip("+") + "1"}),
    "no strands": re.sub(r"\t[+-]\t", "\t.\t", ROWS),
    "strands lost to a formula": re.sub(r"\t[+-]\t", "\t#NAME?\t", ROWS),
    "no phases": in_cds_rows(lambda row: {7: "."}),
    "phase 1 throughout": in_cds_rows(lambda row: {7: "1"}),
    "phase 3 throughout": in_cds_rows(lambda row: {7: "3"}),
    "start as phase": in_cds_rows(lambda row: {7: str(int(row[3]) % 3)}),
    "swapped ends": in_cds_rows(lambda row: {3: row[4], 4: row[3]}),
    "swapped ends as strand": in_cds_rows(
        lambda row: {3: row[4], 4: row[3], 6: "+"} if row[6] == "-" else {}
    ),
    "decimal positions": in_cds_rows(lambda row: {3: row[3] + ".0", 4: row[4] + ".0"}),
    "spaces": ROWS.replace("\t", "  "),
    "spaces and a spaced source": ROWS.replace("\ttest", "\tmy tool").replace("\t", " "),
    "no-break spaces": re.sub(r"=([^;\n]+)", '\xa0"\\1"', ROWS),
    "doubled tabs": ROWS.replace("\t", "\t\t"),
    "quoted values": re.sub(r"=([^;\n]+)", r'="\1"', ROWS),
    "GFF2 attributes": re.sub(r"=([^;\n]+)", r' "\1" ', ROWS),
    "lower-case keys": ROWS.replace("ID=", "id=").replace("Parent=", "parent="),
    "bare semicolon": ROWS.replace("%3B", ";"),
    "quoted cells": as_table(delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas": as_table(),
    "semicolons": as_table(delimiter=";"),
    "glued version": ROWS.replace("3\n", "3", 1),
    "glued to a second file": ROWS.replace("ID=b\n", "ID=b##gff-version 3\n"),
    "title and header": "My CDS table\nseqid\tsource\ttype\tstart\tend\ta\tb\tc\td\n" + ROWS,
    "broken rows of other types": ROWS.replace("gene\t261", "gene\tNA")
    + "c\tx\trepeat_region\t-5\t\t.\t?\t.\tNote=near a CDS 1\nc\tx\tCRISPR\t9\ntrack name=x\n",
    "a gene given twice": ROWS + "c\tother\tCDS\t131\t253\t.\t-\t0\tID=again\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_of_the_columns(tmp_path, spelling):
    genes = read(tmp_path, annotation=SPELLINGS[spelling], assembly=DNA)
    assert genes.table.to_pylist() == read(tmp_path, annotation=GFF3).table.to_pylist()


@pytest.mark.parametrize("place", ["100,000 100.122", "1e+05 100122"])
def test_positions_as_spreadsheets_and_r_write_them(tmp_path, place):
    content = gff3([f"c CDS {place} + 0 ID=a"], c="C" * 99_999 + CONTIG)
    assert proteins(read(tmp_path, annotation=content)) == {"a": A}


def test_an_end_before_the_start_may_cross_the_origin(tmp_path):
    content = gff3(["c CDS 361 63 + 0 ID=a"], c=CONTIG[60:] + CONTIG[:60])
    assert proteins(read(tmp_path, annotation=content)) == {"a": A}


@pytest.mark.parametrize("phase", "012.")
@pytest.mark.parametrize("strand", "+-")
def test_the_frame_of_a_partial_gene_comes_from_its_sequence(tmp_path, phase, strand):
    whole = protein(5, 200)
    bases = coding(whole, L="CTA", K="AAG", I="ATA", N="AAC", V="GTA", T="ACT")[4:]
    place, bases = ("<1 599", bases) if strand == "+" else ("1 >599", opposite(bases))
    genes = read(tmp_path, annotation=gff3([f"c CDS {place} {strand} {phase} ID=x"], c=bases))
    assert proteins(genes) == {"x": whole[2:]}
    assert (column(genes, "partial_start"), column(genes, "partial_end")) == ([True], [False])


def test_a_right_phase_stays_when_other_frames_are_open_too(tmp_path):
    content = gff3(["c CDS 1 33 + 1 ID=x"], c="CCA" * 10 + "TAA")
    assert proteins(read(tmp_path, annotation=content)) == {"x": "H" * 10}


def test_wrong_phases_do_not_hide_code_4(tmp_path):
    wanted = [protein(seed, 38) + "WWK" for seed in range(8)]
    rows = [f"c CDS {126 * at + 1} {126 * at + 126} + 1 ID=g{at}" for at in range(8)]
    content = gff3(rows, c="".join(coding(residues, W="TGA") for residues in wanted))
    assert column(read(tmp_path, annotation=content), "protein") == wanted


def test_a_frameshifted_gene_is_not_moved_to_another_frame(tmp_path):
    bases = "CCC" + "ATGTAACTAAC" + coding(A)[3:]
    genes = read(
        tmp_path,
        annotation=gff3(
            [f"c CDS 4 {len(bases)} + 0 ID=x", "d CDS 1 123 + 0 ID=a"], c=bases, d=CONTIG
        ),
    )
    assert warned(genes, "stop codons inside (x)") and not warned(genes, "phase")


@pytest.mark.parametrize(
    ("annotated", "sequences"),
    [
        (("accn|X1", "accn|X2"), ("X1", "X2")),
        (("X1", "X2"), ("gnl|Prokka|X1", "lcl|X2")),
        (("NC_1.1", "NC_2"), ("gi|5|ref|NC_1.1|", "ENA|NC_2|NC_2.3")),
        (("1", "MT"), ("Chr01", "chrM")),
        (("a%7Cb", "c d"), ("a%7Cb", "c")),
        (("NODE_1_length_12", "NODE_12_length"), ("NODE_1_length_123_cov_9", "NODE_12")),
        (("one", "two"), ("CP1.1", "CP2.1")),
        (("contig001", "contig002"), ("contig_2", "contig_1")),
    ],
)
def test_contigs_are_found_under_other_names(tmp_path, annotated, sequences):
    rows = [f"{name}\tx\tCDS\t1\t123\t.\t+\t0\tID=g{at}\n" for at, name in enumerate(annotated)]
    contigs = {"spare": "C" * 200, sequences[1]: coding(B), sequences[0]: coding(A)}
    # Both genes have one place, so where names say nothing, lengths must.
    contigs[sequences[1]] += "CC"
    regions = "".join(
        f"##sequence-region {name.replace(' ', '%20')} 1 {length}\n"
        for name, length in zip(annotated, (123, 125), strict=True)
    )
    if annotated[0] == "contig001":
        contigs[sequences[1]] = "C" * 124 + coding(B)
        rows[1], regions = rows[1].replace("1\t123", "125\t247"), ""
    genes = read(
        tmp_path,
        annotation=(regions if annotated[0] == "one" else "") + "".join(rows),
        assembly=fasta(**contigs),
    )
    assert proteins(genes) == {"g0": A, "g1": B}
    assert column(genes, "contig") == list(sequences)


def test_a_contig_that_could_be_two_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"line 2: the contig 'c' could be any of x, y\."):
        read(tmp_path, annotation=gff3(["c CDS 1 123 + 0 ID=a"], x=coding(A), y=coding(B)))


@pytest.mark.parametrize("seed", range(5))
def test_renamed_and_shuffled_contigs_are_matched_by_their_genes(tmp_path, seed):
    rng = random.Random(seed)
    rows, contigs, wanted = [], [], {}
    for number in range(30):
        bases = "".join(rng.choices("ACGT", k=rng.randint(0, 300)))
        for gene in range(rng.randint(1, 4)):
            residues = wanted[f"g{number}_{gene}"] = protein(rng.random(), rng.randint(90, 300))
            start, bases = len(bases) + 1, bases + coding(residues)
            rows.append(f"s{number} CDS {start} {len(bases)} + 0 ID=g{number}_{gene}")
        contigs.append(bases)
    rng.shuffle(contigs)
    named = {f"S_{number}": bases for number, bases in enumerate(contigs)}
    assert proteins(read(tmp_path, annotation=gff3(rows, **named))) == wanted


def test_genbank_finds_its_sequence_under_another_name(tmp_path):
    content = genbank(FEATURES, CONTIG, with_sequence=False)
    assert proteins(read(tmp_path, annotation=content, assembly=f">lcl|c\n{CONTIG}\n")) == ABC


@pytest.mark.parametrize("block", [50, 1 << 20])
@pytest.mark.parametrize("name", ["c", "d"])
@pytest.mark.parametrize("joint", ["\n##gff-version 3\n", "##gff-version 3\n", "\n"])
def test_files_joined_with_cat(tmp_path, monkeypatch, block, name, joint):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    second = gff3([f"{name} CDS 1 123 + 0 ID=z"], **{name: coding(protein(9))})
    content = GFF3.rstrip() + joint + second.partition("\n")[2]
    assert proteins(read(tmp_path, annotation=content)) == ABC | {"z": protein(9)}
    with pytest.raises(DataError, match=f"line {content.count(chr(10)) + 1}: '!'"):
        read(tmp_path, annotation=content + "!\n")


def test_proteins_and_genes_under_fasta_are_no_contigs(tmp_path):
    content = GFF3.replace("ID=b", "ID=b;translation=length.40") + fasta(a=A, b=coding(B))
    assert read(tmp_path, annotation=content) == read(tmp_path, annotation=GFF3)
    named_like_a_gene = read(tmp_path, annotation=GFF3 + fasta(a="ACGT" * 50))
    assert named_like_a_gene.summary["contig_count"] == 2


@pytest.mark.parametrize(
    ("parents", "named"),
    [
        (["gene ID=g", "mRNA ID=t"], "g,t"),
        (["gene ID=g", "mRNA ID=t;Parent=g"], "t,g,t"),
        (["gene ID=g", "mRNA ID=t;Parent=g", "protein ID=p;Derives_from=t"], "t,p"),
        (["mRNA ID=t"], "p,t"),
        ([], "t,u"),
    ],
)
def test_several_parents_make_one_gene(tmp_path, parents, named):
    rows = [f"c {parent.replace(' ', ' 261 413 + . ')}" for parent in parents]
    rows += [f"c CDS 261 310 + 0 Parent={named}", f"c CDS 341 413 + 1 Parent={named}"]
    genes = read(tmp_path, annotation=gff3(rows, c=CONTIG), isoforms="all")
    assert (proteins(genes), skipped(genes)) == ({"t": C}, {})


def test_the_sequence_says_which_namesakes_are_one_gene(tmp_path):
    exons = ["c CDS 261 310 + 0 ID=e1;locus_tag=x", "c CDS 341 413 + 1 ID=e2;locus_tag=x"]
    assert proteins(read(tmp_path, annotation=gff3(exons, c=CONTIG))) == {"x": C}
    rows = [f"c CDS {place} 0 ID=x" for place in ("1 123 +", "131 253 -", "261 308 +")]
    assert column(read(tmp_path, annotation=gff3(rows, c=CONTIG)), "protein") == [A, B, C[:16]]


@pytest.mark.parametrize("attributes", ["ID=x", "Name=x", "locus_tag=x", "hypothetical"])
@pytest.mark.parametrize("second", [123, 90])
def test_a_gene_that_ends_in_tga_is_not_joined_to_its_namesake(tmp_path, attributes, second):
    rows = [f"c CDS {place} + 0 {attributes}" for place in ("1 123", f"124 {123 + second}")]
    genes = read(tmp_path, annotation=gff3(rows, c=coding(A)[:-3] + "TGA" + coding(B)))
    assert column(genes, "protein") == [A, B[: second // 3]]


@pytest.mark.parametrize("strands", ["++", "--", "+-", "-+", ".."])
@pytest.mark.parametrize(
    "attributes", ["Name=kinase", "ID=x", "ID=g{};Parent=c", 'gene_id "x"; transcript_id "x";']
)
def test_namesakes_without_their_stop_codons_stay_apart(tmp_path, strands, attributes):
    rows, bases = [], ""
    for residues, strand in zip((A, B), strands, strict=True):
        start = len(bases) + (4 if strand == "-" else 1)
        rows.append(f"c CDS {start} {start + 119} {strand} 0 {attributes.format(start)}")
        bases += (opposite if strand == "-" else str)(coding(residues)) + "CCCC"
    assert column(read(tmp_path, annotation=gff3(rows, c=bases)), "protein") == [A, B]


def test_stop_codon_rows_part_spliced_namesakes(tmp_path):
    places = ["transcript 1 543 + .", "CDS 261 310 + 0", "CDS 341 410 + 1", "CDS 421 540 + 0"]
    places += ["stop_codon 411 413 + 0", "stop_codon 541 543 + 0"]
    content = gtf([f'c {place} gene_id "x"; transcript_id "x";' for place in places])
    genes = read(tmp_path, annotation=content, assembly=fasta(c=CONTIG + "ATT" + coding(A)[3:]))
    assert column(genes, "protein") == [C, A]


@pytest.mark.parametrize(
    ("second", "end", "others"),
    [
        ("K" + B[1:], 250, []),
        (B, 253, []),
        (B, 250, ["c mRNA 1 253 + . ID=t"]),
        (B, 250, ["c stop_codon 251 253 + 0 Parent=t"]),
    ],
    ids=["no start", "stop included", "transcript row", "stop row"],
)
def test_an_intron_may_start_with_a_stop_codon(tmp_path, second, end, others):
    rows = ["c CDS 1 120 + 0 Parent=t", f"c CDS 131 {end} + 0 Parent=t", *others]
    content = gff3(rows, c=coding(A) + "C" * 7 + coding(second))
    assert proteins(read(tmp_path, annotation=content)) == {"t": A + second}


def test_overlapping_genes_of_one_parent_are_no_isoforms(tmp_path):
    bases = "ATGCATG" + "CCA" * 20 + "CCTAAC" + "TTAA"
    rows = ["c CDS 1 72 + 0 ID=a;Parent=c", "c CDS 5 77 + 0 ID=b;Parent=c"]
    assert list(proteins(read(tmp_path, annotation=gff3(rows, c=bases)))) == ["a", "b"]


@pytest.mark.parametrize(("left", "right"), [(-1, 0), (0, 1), (0, -1), (-1, -1), (1, 1), (1, 0)])
def test_positions_that_are_off_by_one(tmp_path, left, right):
    content = in_cds_rows(lambda row: {3: str(int(row[3]) + left), 4: str(int(row[4]) + right)})
    content += "d\tmerged\tCDS\t1\t123\t.\t+\t0\tID=d\n"
    genes = read(tmp_path, annotation=content, assembly=DNA + fasta(d=coding(A)))
    clean = read(tmp_path, annotation=GFF3)
    assert column(genes, "parts")[:3] == column(clean, "parts")
    assert proteins(genes) == ABC | {"d": A} and warned(genes, "off by one")


def test_a_row_is_a_comment_unless_a_contig_is_so_named(tmp_path):
    rows = ["#2 CDS 1 123 + 0 ID=a", "#c CDS 1 123 + 0 ID=removed", "c CDS 1 123 + 0 ID=b"]
    content = gff3(rows, **{"#2": coding(A), "c": coding(B)})
    assert proteins(read(tmp_path, annotation=content)) == {"a": A, "b": B}


@pytest.mark.parametrize("indent", [10, 21])
def test_genbank_keys_may_be_indented_deeply(tmp_path, indent):
    content = re.sub(r"(?m)^ {5}(?=CDS)", " " * indent, GENBANK)
    note = "".join(f"{' ' * 21}{line}\n" for line in ('/note="like the', "CDS 1..60", 'of x"'))
    content = content.replace("1..123\n", "1..123\n" + note)
    assert proteins(read(tmp_path, annotation=content)) == ABC


@pytest.mark.parametrize(
    ("gene", "cds"), [("1..123", ""), ('1..130 /gene="x"', ' /gene="x"'), ("<1..123", ' /gene="y"')]
)
def test_a_pseudogene_needs_no_locus_tag(tmp_path, gene, cds):
    features = [f"gene {gene} /pseudo", f"CDS 1..123{cds}", 'CDS complement(131..253) /gene="x"']
    genes = read(tmp_path, annotation=genbank(features, CONTIG))
    assert (proteins(genes), list(skipped(genes).values())) == ({"x": B}, ["pseudogene"])


def test_a_gene_on_an_alternate_scaffold_counts_once(tmp_path):
    contigs = {"NT_1.1": coding(A + "K"), "NC_1.1": coding(A)}
    places = [(name, len(bases)) for name, bases in contigs.items()]
    rows = [f"{name} CDS 1 {end} + 0 ID={name};Dbxref=CCDS:1,GeneID:7" for name, end in places]
    records = [
        genbank([f'CDS 1..{end} /db_xref="CCDS:1" /db_xref="GeneID:7"'], contigs[name], name)
        for name, end in places
    ]
    for content in (gff3(rows, **contigs), "".join(records)):
        genes = read(tmp_path, annotation=content)
        assert column(genes, "protein") == [A]
        assert list(skipped(genes).values()) == ["alternate locus"]


@pytest.mark.parametrize("function", ["Thioredoxin", "Enzyme (EC 1.1.1.1); Other enzyme"])
def test_rast_keeps_its_functions_and_ids(tmp_path, function):
    gene_id = "fig|6.1.peg.1"
    for content in (
        gff3([f"c CDS 1 123 + 1 ID={gene_id};Name={function}"], c=CONTIG),
        genbank(
            [f'CDS 1..123 /db_xref="GO:1" /db_xref="SEED:{gene_id}" /product="{function}"'], CONTIG
        ),
    ):
        genes = read(tmp_path, annotation=content)
        assert proteins(genes) == {gene_id: A}
        assert column(genes, "product") + column(genes, "name") == [function, None]


def test_embl_and_gtf_agree_with_genbank(tmp_path):
    wanted = read(tmp_path, annotation=GENBANK)
    for source, files in [
        ("embl", {"annotation": EMBL}),
        ("gtf", {"annotation": GTF, "assembly": DNA}),
    ]:
        genes = read(tmp_path, **files)
        assert genes.table.to_pylist() == wanted.table.to_pylist()
        assert genes.summary == wanted.summary | {"source": source}


@pytest.mark.parametrize(
    ("id_line", "name", "circular"),
    [
        ("X1; SV 2; circular; genomic DNA; STD; PRO; {} BP.", "X1.2", True),
        ("X1     standard; DNA; PRO; {} BP.", "X1", False),
        ("XXX; XXX; linear; XXX; XXX; XXX; {} BP.\nXX\nAC   XXX;\nAC * _node1", "node1", False),
    ],
)
def test_embl_names(tmp_path, id_line, name, circular):
    genes = read(tmp_path, annotation=embl(FEATURES, CONTIG, id_line))
    assert genes.summary["contigs"] == [{"name": name, "length": 420, "circular": circular}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EMBL[:-40], "cut short"),
        (EMBL[:-3] + EMBL, "cut short"),
        (EMBL.replace("420 BP.", "420 AA."), "protein record"),
        (EMBL.replace("1..123", "1...123"), "line 5: the location"),
        (re.sub("SQ.*\n", "", EMBL), "without FT or an SQ line"),
    ],
    ids=range(5),
)
def test_faults_of_embl_are_named(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, annotation=content)


@pytest.mark.parametrize(
    ("attributes", "gene_id"),
    [
        ('gene_id "G"; transcript_id "T"; protein_id "P"; exon_number "1"; tag "basic";', "P"),
        ('gene_id "L_1"; transcript_id "unassigned_transcript_1"; locus_tag "L_1";', "L_1"),
        ('gene_id "L_1"; transcript_id "";', "L_1"),
        ('transcript_id "g1.t1"; gene_id "g1";', "g1.t1"),
        ("gene_id 1; gene_type native;", "1"),
        ('name "model_1"; proteinId 7; exonNumber 1', "7"),
        ('gene_id "G" protein_id 7 exonNumber 1', "7"),
        ("model_1", "model_1"),
    ],
)
@pytest.mark.parametrize("end", [410, 413])
def test_dialects_of_gtf(tmp_path, attributes, gene_id, end):
    places = ["CDS 261 310 + 0", f"CDS 341 {end} + 1", "stop_codon 411 413 + 0"]
    content = gtf(["c gene 261 413 + . g1", *(f"c {place} {attributes}" for place in places)])
    genes = read(tmp_path, annotation=content, assembly=DNA)
    assert (proteins(genes), column(genes, "end")) == ({gene_id: C}, [413])


def test_gtf_with_a_split_stop_selenocysteine_and_no_start(tmp_path):
    bases = coding("LKUA", L="TTG", U="TGA")[:-1] + "GTCCAG" + "A" + coding(A)
    places = ["CDS 1 12", "Selenocysteine 7 9", "stop_codon 13 14", "stop_codon 21 21"]
    rows = [f'c {place} + 0 gene_id "g"; transcript_id "t";' for place in places]
    rows += [f'c {place} + 0 gene_id "a";' for place in ("CDS 22 84", "start_codon 22 24")]
    genes = read(tmp_path, annotation=gtf(rows), assembly=fasta(c=bases))
    assert proteins(genes) == {"t": "LKUA", "a": A[:21]}
    assert [(part["start"], part["end"]) for part in column(genes, "parts")[0]] == [
        (1, 14),
        (21, 21),
    ]
    assert column(genes, "partial_start") == [True, False]
    assert column(genes, "partial_end") == [False, True]


def test_isoforms_copies_and_pseudogenes_in_gtf(tmp_path):
    rows = [
        'c CDS 1 120 + 0 gene_id "g"; transcript_id "long"; gene_name "abc";',
        'c CDS 1 60 + 0 gene_id "g"; transcript_id "short";',
        'c CDS 261 308 + 0 gene_id "g"; transcript_id "elsewhere";',
        'c gene 131 253 - . gene_id "p"; gene_biotype "polymorphic_pseudogene";',
        'c CDS 134 253 - 0 gene_id "p"; transcript_id "dead";',
    ]
    genes = read(tmp_path, annotation=gtf(rows), assembly=DNA)
    assert proteins(genes) == {"long": A, "elsewhere": C[:16]}
    assert skipped(genes) == {"short": "shorter isoform", "dead": "pseudogene"}
    assert column(genes, "name")[0] == "abc"


def test_digests_know_a_genome_whatever_its_names_order_and_strands(tmp_path):
    def digests(**files):
        summary = read(tmp_path, **files).summary
        return summary["sequence_digest"], summary["protein_digest"]

    rows = ["x CDS 1 123 + 0 ID=a", "y CDS 1 123 + 0 ID=b"]
    dna, genes = digests(annotation=gff3(rows, x=coding(A), y=coding(B), z="AARN"))
    turned = ["p CDS 1 123 - 0 ID=1", "q CDS 1 123 + 0 ID=2"]
    contigs = {"o": "NYTT", "p": opposite(coding(B)).lower(), "q": coding(A)}
    assert digests(annotation=gff3(turned, **contigs)) == (dna, genes)
    other_dna, same_genes = digests(annotation=gff3(rows, x=coding(A), y=coding(B), z="AARC"))
    assert other_dna != dna and same_genes == genes
    assert digests(proteins=fasta(m=B, n=A)) == (None, genes)
    assert digests(proteins=fasta(m=B, n=A, o=A))[1] != genes
    assert digests(annotation=genbank(FEATURES, CONTIG, with_sequence=False))[0] is None
    assert digests(annotation=GFF3)[1] == digests(proteins=PROTEINS)[1]
