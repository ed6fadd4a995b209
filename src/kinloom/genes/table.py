"""A genome's table of genes, and its export as protein FASTA and GFF3."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pyarrow as pa

from kinloom.files import atomic

_LOCATION = [
    ("contig", pa.string()),
    ("start", pa.int64()),  # counted from 1, with both ends included
    ("end", pa.int64()),
    ("strand", pa.string()),  # "+" or "-"
]

# From `contig` to `protein_differs`, columns are null for protein input.
GENE_SCHEMA = pa.schema(
    [
        pa.field("gene_id", pa.string(), nullable=False),  # unique, without white space
        ("name", pa.string()),
        ("product", pa.string()),
        ("protein_id", pa.string()),
        ("isoform_of", pa.string()),  # the same in all rows of a gene that has several
        *_LOCATION,  # the whole gene; across the origin, `end` is past the contig's length
        # In the order of translation.
        ("parts", pa.list_(pa.field("element", pa.struct(_LOCATION)))),
        ("phase", pa.int8()),  # bases before the first whole codon
        ("partial_start", pa.bool_()),  # the 5' end is missing
        ("partial_end", pa.bool_()),
        ("genetic_code", pa.int8()),
        ("protein_differs", pa.bool_()),  # from the plain translation of the parts
        pa.field("protein", pa.string(), nullable=False),  # A-Z
    ]
)

_RESERVED_IN_VALUES = re.compile(r'[\x00-\x1f\x7f%;=&,]|^"')
_SAFE_IN_CONTIG_NAMES = ".:^*$@!+_?-|"


class Suspicion(NamedTuple):
    """A warning that the genome may not be one whole, clean genome."""

    kind: str  # duplicated, contaminated, fragmented or mixed
    text: str

    def __str__(self) -> str:
        return f"Likely {self.kind}: {self.text}"


@dataclass
class Genes:
    """`table` has GENE_SCHEMA and a row per gene, in file order. `summary` is plain JSON:

    source             "proteins", "assembly", "genbank", "embl", "gff3" or "gtf"
    genes_in, genes_out, genes_skipped
    skipped_by_reason  {reason: count}
    skipped            [{gene_id, reason}]
    residues
    genetic_code       that of most genes
    contig_count, length, n50, gc, coding_density  (the last two as fractions)
    sequence_digest    of the DNA, whatever its contigs' names, order and strands; None without it
    protein_digest     of the kept proteins, whatever their IDs and order
    contigs            [{name, length, circular}]
    warnings           [sentence]
    suspicions         [[kind, text]], for those warnings that are a Suspicion

    What protein input cannot tell is None, and its `contigs` is empty.
    """

    table: pa.Table
    summary: dict[str, Any]


def write_proteins(genes: Genes, path: Path) -> None:
    columns = (genes.table[name].to_pylist() for name in ("gene_id", "product", "protein"))
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for gene_id, product, protein in zip(*columns, strict=True):
            header = f"{gene_id} {product}" if product else gene_id
            file.write(f">{header}\n{protein}\n")


def write_gff3(genes: Genes, path: Path) -> None:
    """Together with the assembly, the file reads back as the same genes."""
    contigs = genes.summary.get("contigs") or []
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.write("##gff-version 3\n")
        for contig in contigs:
            file.write(f"##sequence-region {_seqid(contig['name'])} 1 {contig['length']}\n")
        for contig in contigs:
            if contig["circular"]:
                whole = {"contig": contig["name"], "start": 1, "end": contig["length"]}
                file.write(_gff3_row("region", whole | {"strand": "."}, ".", ["Is_circular=true"]))
        for batch in genes.table.to_batches(10_000):
            for gene in batch.to_pylist():
                file.writelines(_cds_rows(gene))


def _cds_rows(gene: dict[str, Any]) -> Iterator[str]:
    values = {
        "ID": gene["gene_id"],
        "Name": gene["name"],
        "locus_tag": gene["gene_id"],
        "gene": gene["name"],
        "product": gene["product"],
        "protein_id": gene["protein_id"],
        "isoform_of": gene["isoform_of"],
        "transl_table": gene["genetic_code"],
        "partial": "true" if gene["partial_start"] or gene["partial_end"] else None,
    }
    shared = [f"{key}={_escape(str(value))}" for key, value in values.items() if value]
    parts = gene["parts"] or []
    phase = gene["phase"]
    for number, part in enumerate(parts, 1):
        attributes = [*shared, f"part={number}"] if len(parts) > 1 else [*shared]
        open_ends = [
            gene["partial_start"] and number == 1,
            gene["partial_end"] and number == len(parts),
        ]
        open_left, open_right = open_ends if part["strand"] == "+" else open_ends[::-1]
        if open_left:
            attributes.append(f"start_range=.,{part['start']}")
        if open_right:
            attributes.append(f"end_range={part['end']},.")
        if gene["protein_differs"] and number == 1:
            attributes.append(f"translation={gene['protein']}")
        yield _gff3_row("CDS", part, phase, attributes)
        phase = (phase - (part["end"] - part["start"] + 1)) % 3


def _gff3_row(kind: str, part: dict[str, Any], phase: int | str, attributes: list[str]) -> str:
    columns = [_seqid(part["contig"]), "kinloom", kind, part["start"], part["end"]]
    columns += [".", part["strand"], phase, ";".join(attributes)]
    return "\t".join(map(str, columns)) + "\n"


def _seqid(name: str) -> str:
    return quote(name, safe=_SAFE_IN_CONTIG_NAMES).replace("~", "%7E")


def _escape(value: str) -> str:
    return _RESERVED_IN_VALUES.sub(lambda found: f"%{ord(found[0]):02X}", value)
