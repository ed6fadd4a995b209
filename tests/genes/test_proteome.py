import json

import pyarrow.parquet as pq
import pytest
from genes.samples import GFF3, PROTEINS, A, B, C, column, protein, proteins, read, skipped, warned

from kinloom.errors import DataError, UsageError
from kinloom.genes.ingest import ingest
from kinloom.genes.settings import GeneSettings
from kinloom.genes.table import GENE_SCHEMA, Genes, write_gff3, write_proteins


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("P1 pep gene:ENSG01.2 transcript:T1 gene_biotype:x", "P2 pep gene:ENSG01.2 transcript:T2"),
        ("B1.1a wormpep=CE1 gene=WBGene01 locus=aa-1", "B1.1b wormpep=CE2 gene=WBGene01"),
        ("NP_1.1 X [GeneID=7] [isoform=a]", "NP_2.1 X [GeneID=7] [isoform=b]"),
        ("lcl|x_1 [gene=a] [locus_tag=T_1]", "lcl|x_2 [gene=a] [locus_tag=T_1]"),
        ("FBpp1 type=polypeptide; parent=FBgn01,FBtr1;", "FBpp2 parent=FBgn01,FBtr2;"),
        ("TRINITY_DN1_c0_g1_i1.p1", "TRINITY_DN1_c0_g1_i2.p1"),
        ("g1.t1", "g1.t2"),
        ("rna-NM_1.1 gene=TP53", "rna-NM_2.1 gene=TP53"),
        ("FUN_01-T1", "FUN_01-T2"),
        ("AT1G01010.1", "AT1G01010.2"),
        ("sp|P12345-2|X_HUMAN", "sp|P12345|X_HUMAN"),
        ("XP_1.1 kinase isoform X2 [Mus musculus]", "XP_2.1 kinase isoform X1 [Mus musculus]"),
    ],
)
def test_the_longest_isoform_stays(tmp_path, short, long):
    content = f">{short}\n{A}\n>other\n{C}\n>{long}\n{A}{B}\n"
    genes = read(tmp_path, proteins=content)
    assert proteins(genes) == {"other": C, long.split()[0]: A + B}
    assert skipped(genes) == {short.split()[0]: "shorter isoform"}
    first, other, second = column(read(tmp_path, proteins=content, isoforms="all"), "isoform_of")
    assert first == second and first and not other


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("P1 gene:ENSG01", "P2 gene:ENSG011"),
        ("a [gene=tnpA]", "b [gene=tnpA]"),
        ("a gene=rpmG2", "b gene=rpmG2"),
        ("a gene=unknown", "b gene=unknown"),
        ("WP_1.1", "WP_1.2"),
        ("strain_12-T1", "strain_12-T2"),
        ("g1.t1", "g1.t1"),
        ("a [GeneID=0]", "b [GeneID=0]"),
        ("a gene:NA transcript:1", "b gene:NA transcript:2"),
        ("a gene=ABC1", "b gene=ABC1"),
        ("a locus=NODE_1_length_9", "b locus=NODE_1_length_9"),
        ("a [locus_tag=T_1]", "b [locus_tag=T_1]"),
        ("fig|83333.1.peg.1", "fig|83333.1.peg.2"),
        ("NP_1.1 cytochrome c isoform 1 [Yeast]", "NP_2.1 cytochrome c isoform 2 [Yeast]"),
    ],
)
def test_paralogues_are_not_taken_for_isoforms(tmp_path, one, other):
    assert column(read(tmp_path, proteins=f">{one}\n{A}\n>{other}\n{B}\n"), "protein") == [A, B]


@pytest.mark.parametrize(
    "key", ["gene=sul1", "gene=IS26", "gene=blaTEM-1", "gene=aph(6)-Id", "locus=contig_1"]
)
def test_copies_of_a_gene_are_all_kept(tmp_path, key):
    assert proteins(read(tmp_path, proteins=f">a {key}\n{A}\n>b {key}\n{A}\n")) == {"a": A, "b": A}


@pytest.mark.parametrize(
    ("description", "letters", "reason"),
    [
        ("[locus_tag=T_1] [pseudo=true]", B, "pseudogene"),
        ("pep gene:G transcript:T gene_biotype:polymorphic_pseudogene", B, "pseudogene"),
        ("", f"{B}*{C}*K", "stop codons inside"),
        ("", f"{B}.{C}.K.", "stop codons inside"),
        ("", "Sequence unavailable", "empty sequence"),
        ("", "No sequence available for this gene", "empty sequence"),
        ("", "None", "empty sequence"),
        ("", "#N/A", "empty sequence"),
        ("", "X" * 30, "empty sequence"),
        ("", "FALSE", "empty sequence"),
        ("", "deleted", "empty sequence"),
        ("", "ACGU" * 6, "not a protein"),
        ("", "ACGT" * 6 + "Y", "not a protein"),
        ("", "Error", "not a protein"),
        ("", "ERROR", "not a protein"),
        ("", "partial", "not a protein"),
        ("", "hypothetical protein", "not a protein"),
        ("", "membrane lipid", "not a protein"),
    ],
)
def test_records_that_are_no_gene(tmp_path, description, letters, reason):
    genes = read(
        tmp_path, proteins=f">x {description}\n{letters}\n>a pseudouridine synthase\n{A}\n"
    )
    assert (proteins(genes), skipped(genes)) == ({"a": A}, {"x": reason})


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_short_peptides_stay(tmp_path, case):
    peptides = [A, "GTGG", "DRVYIHPF", "MKRISTTITT TITITTGNGA G", "GAGCGTGSGRGAGSGKGAGTGS"]
    content = "".join(f">p{at}\n{case(each)}\n" for at, each in enumerate(peptides))
    genes = read(tmp_path, proteins=content + ">pasted\nmrvlk\n")
    assert column(genes, "protein") == [each.replace(" ", "") for each in [*peptides, "MRVLK"]]


def test_isoforms_of_a_database_gene_need_share_no_sequence(tmp_path):
    content = f">p16 [GeneID=1029]\n{A}K\n>arf [GeneID=1029]\n{B}\n"
    assert skipped(read(tmp_path, proteins=content)) == {"arf": "shorter isoform"}


def test_joined_files_keep_the_longest_isoform_of_each(tmp_path):
    content = f">g1.t1\n{A}\n>g1.t2\n{A}{B}\n>g1.t1\n{A}{C}K\n>g1.t2\n{C}\n"
    assert column(read(tmp_path, proteins=content), "protein") == [A + B, A + C + "K"]


@pytest.mark.parametrize("stop", "*.")
def test_a_single_stop_is_kept_with_a_warning(tmp_path, stop):
    genes = read(tmp_path, proteins=f">a\n{A}{stop}{B}{stop}\n")
    assert proteins(genes) == {"a": f"{A}X{B}"} and warned(genes, "stop codons inside (a)")


def test_translated_cds_has_the_ids_of_the_genbank_file(tmp_path):
    content = f">lcl|X.1_prot_P.1_1 [locus_tag=T_1] [protein_id=P.1]\n{A}\n"
    content += f">lcl|X.1_prot_Q.1_2 [protein_id=Q.1]\n{B}\n"
    assert proteins(read(tmp_path, proteins=content)) == {"T_1": A, "Q.1": B}


@pytest.mark.parametrize("separator", "\t,; ")
def test_a_sequence_on_its_header_line_is_named(tmp_path, separator):
    with pytest.raises(DataError, match="line 3: the sequence is on the header's line"):
        read(tmp_path, proteins=f">a\n{A}\n>b{separator}{B}\n")


def test_a_tie_between_isoforms_does_not_depend_on_order(tmp_path):
    records = [f">g1.t1\n{A}\n", f">g1.t2\n{A[:20]}{B[20:]}\n"]
    forward, backward = (read(tmp_path, proteins="".join(records[::step])) for step in (1, -1))
    assert forward.table.num_rows == 1 and proteins(forward) == proteins(backward)


def test_repeated_ids_are_made_unique_without_taking_another(tmp_path):
    genes = read(tmp_path, proteins=f">x\n{A}\n>x\n{B}\n>x~2\n{C}\n")
    assert proteins(genes) == {"x": A, "x~3": B, "x~2": C}
    assert warned(genes, "x~3")


def test_names_and_products_come_from_headers(tmp_path):
    headers = [
        "a [gene=sodA] [protein=dismutase [Mn]] [location=1..9]",
        "b pep gene:G1 gene_symbol:TP53 description:tumor protein [Source:HGNC]",
        "c Recombinase OS=Escherichia coli GN=recA",
        "d # 1 # 90 # 1 # ID=1_1",
    ]
    genes = read(tmp_path, proteins="".join(f">{header}\n{A}\n" for header in headers))
    assert column(genes, "name") == ["sodA", "TP53", "recA", None]
    assert column(genes, "product") == ["dismutase [Mn]", "tumor protein", "Recombinase", None]


def test_a_doubled_proteome_is_warned_of(tmp_path):
    records = [f">p{seed}\n{protein(seed)}\n" for seed in range(30)]
    assert not read(tmp_path, proteins="".join(records)).summary["warnings"]
    assert warned(read(tmp_path, proteins="".join(records + records[:10])), "Likely duplicated")


@pytest.mark.parametrize(
    "content", [{"proteins": PROTEINS}, {"annotation": GFF3}], ids=["fasta", "gff3"]
)
def test_genes_survive_parquet_and_json(tmp_path, content):
    genes = read(tmp_path, **content)
    pq.write_table(genes.table, tmp_path / "genes.parquet")
    assert pq.read_table(tmp_path / "genes.parquet").equals(genes.table)
    assert json.loads(json.dumps(genes.summary)) == genes.summary
    assert str(tmp_path) not in json.dumps(genes.summary)


def test_exports_of_proteins_and_of_nothing(tmp_path):
    for genes, expected in [
        (read(tmp_path, proteins=PROTEINS), f">a first\n{A}\n>b\n{B}\n>c\n{C}\n"),
        (Genes(GENE_SCHEMA.empty_table(), {}), ""),
    ]:
        write_proteins(genes, tmp_path / "out.faa")
        write_gff3(genes, tmp_path / "out.gff3")
        assert (tmp_path / "out.faa").read_text() == expected
        assert (tmp_path / "out.gff3").read_text() == "##gff-version 3\n"


def test_mistaken_calls(tmp_path):
    with pytest.raises(DataError, match="no such file"):
        ingest(proteins=tmp_path / "missing", settings=GeneSettings())
    with pytest.raises(UsageError, match="go together"):
        read(tmp_path, proteins=PROTEINS, annotation=GFF3)
    with pytest.raises(UsageError, match="genetic_code is 7"):
        GeneSettings(genetic_code=7)
    with pytest.raises(UsageError, match="longest or all"):
        GeneSettings(isoforms="first")
