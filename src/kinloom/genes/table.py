"""A genome's genes as they are stored."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

_PLACE = [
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
        *_PLACE,  # the whole gene; across the origin, `end` is past the contig's length
        ("parts", pa.list_(pa.field("element", pa.struct(_PLACE)))),  # in the order of translation
        ("phase", pa.int8()),  # bases before the first whole codon
        ("partial_start", pa.bool_()),  # the 5' end is missing
        ("partial_end", pa.bool_()),
        ("genetic_code", pa.int8()),
        ("protein_differs", pa.bool_()),  # from the plain translation of the parts
        pa.field("protein", pa.string(), nullable=False),  # A-Z
    ]
)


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
