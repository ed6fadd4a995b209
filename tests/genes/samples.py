"""Small genomes whose proteins are known, and annotations of them."""

import random
import textwrap

from Bio.Data.CodonTable import standard_dna_table

from kinloom.genes.ingest import ingest
from kinloom.genes.settings import GeneSettings
from kinloom.genes.table import write_gff3

CODONS = {residue: codon for codon, residue in standard_dna_table.forward_table.items()}


def protein(seed, length=40):
    return "M" + "".join(random.Random(seed).choices(sorted(CODONS), k=length - 1))


def coding(residues, **codons):
    return "".join((CODONS | codons)[residue] for residue in residues) + "TAA"


def opposite(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def fasta(**sequences):
    return "".join(f">{name}\n{letters}\n" for name, letters in sequences.items())


def gff3(rows, **contigs):
    """Each row is "contig type start end strand phase attributes"."""
    lines = ["##gff-version 3"]
    for row in rows:
        contig, kind, start, end, *rest = row.split(" ", 6)
        lines.append("\t".join([contig, "test", kind, start, end, ".", *rest]))
    return "\n".join(lines) + "\n" + (f"##FASTA\n{fasta(**contigs)}" if contigs else "")


def genbank(features, bases, name="c", topology="linear", with_sequence=True):
    """Each feature is "type location", then its qualifiers, with " /" before each."""
    lines = [f"LOCUS       {name:<16} {len(bases):>11} bp    DNA     {topology:<8} BCT 01-JAN-2020"]
    lines.append("FEATURES             Location/Qualifiers")
    for feature in features:
        head, *qualifiers = feature.split(" /")
        lines.append("     {:<16}{}".format(*head.split()))
        for qualifier in qualifiers:
            lines += [" " * 21 + line for line in textwrap.wrap("/" + qualifier, 58)]
    if with_sequence:
        lines.append("ORIGIN")
        for at in range(0, len(bases), 60):
            lines.append(f"{at + 1:>9} " + " ".join(textwrap.wrap(bases[at : at + 60].lower(), 10)))
    return "\n".join([*lines, "//\n"])


def embl(features, bases, id_line="c; ; linear; genomic DNA; STD; PRO; {} BP."):
    table, _, sequence = genbank(features, bases).partition("ORIGIN\n")
    lines = ["ID   " + id_line.format(len(bases)), "XX", "FH   Key             Location/Qualifiers"]
    lines += ["FT" + line[2:] for line in table.splitlines()[2:]]
    lines += ["XX", f"SQ   Sequence {len(bases)} BP;"]
    for number, line in enumerate(sequence.splitlines()[:-1], 1):
        lines.append(f"     {line[10:]:<66}{min(60 * number, len(bases)):>9}")
    return "\n".join([*lines, "//\n"])


def gtf(rows):
    return gff3(rows).partition("\n")[2]


def read(folder, *, genetic_code=None, isoforms="longest", threads=1, **contents):
    paths = {kind: folder / kind for kind in contents}
    for kind, content in contents.items():
        paths[kind].write_bytes(content if isinstance(content, bytes) else content.encode())
    genes = ingest(**paths, settings=GeneSettings(genetic_code, isoforms), threads=threads)
    summary = genes.summary
    assert summary["genes_in"] == genes.table.num_rows + len(summary["skipped"])
    assert summary["genes_skipped"] == sum(summary["skipped_by_reason"].values())
    return genes


def read_back(folder, genes, assembly, **settings):
    write_gff3(genes, folder / "genes.gff3")
    exported = (folder / "genes.gff3").read_bytes()
    return read(folder, annotation=exported, assembly=assembly, **settings)


def column(genes, name):
    return genes.table[name].to_pylist()


def proteins(genes):
    return dict(zip(column(genes, "gene_id"), column(genes, "protein"), strict=True))


def skipped(genes):
    return {entry["gene_id"]: entry["reason"] for entry in genes.summary["skipped"]}


def warned(genes, words):
    return any(words in warning for warning in genes.summary["warnings"])


A, B, C = protein(1), protein(2), protein(3)
# A at 1..123 forward, B at 131..253 reverse, and C at 261..310 and 341..413 with an intron.
CONTIG = (
    coding(A) + "C" * 7 + opposite(coding(B)) + "C" * 7
    + coding(C)[:50] + "GT" + "TAAC" * 6 + "TTAG" + coding(C)[50:] + "C" * 7
)  # fmt: skip
GFF3 = gff3(
    [
        "c CDS 1 123 + 0 ID=a;gene=dnaA;product=one%2C two%3B 5%25",
        "c CDS 131 253 - 0 ID=b",
        "c gene 261 413 + . ID=gene-c",
        "c mRNA 261 413 + . ID=c;Parent=gene-c",
        "c CDS 261 310 + 0 ID=cds-c;Parent=c",
        "c CDS 341 413 + 1 ID=cds-c;Parent=c",
    ],
    c=CONTIG,
)
FEATURES = [
    "source 1..420",
    f'CDS 1..123 /locus_tag="a" /gene="dnaA" /product="one, two; 5%" /translation="{A}"',
    'CDS complement(131..253) /locus_tag="b" /transl_table=11 /codon_start=1',
    'CDS join(261..310,341..413) /locus_tag="c"',
]
GENBANK = genbank(FEATURES, CONTIG)
EMBL = embl(FEATURES, CONTIG)
GTF = gtf(
    [
        'c CDS 1 120 + 0 gene_id "A"; transcript_id "a"; gene "dnaA"; product "one, two; 5%";',
        'c stop_codon 121 123 + 0 gene_id "A"; transcript_id "a";',
        'c CDS 134 253 - 0 gene_id "B"; transcript_id "b";',
        'c stop_codon 131 133 - 0 gene_id "B"; transcript_id "b";',
        'c CDS 261 310 + 0 gene_id "C"; transcript_id "c";',
        'c CDS 341 410 + 1 gene_id "C"; transcript_id "c";',
        'c stop_codon 411 413 + 0 gene_id "C"; transcript_id "c";',
    ]
)
PROTEINS = f">a first\n{A[:20]}\n{A[20:]}\n>b\n{B}\n>c\n{C}\n"
