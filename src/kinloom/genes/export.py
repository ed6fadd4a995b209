"""Writing a genome's genes as protein FASTA and GFF3."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kinloom.files import atomic
from kinloom.genes.table import Genes

_RESERVED_IN_VALUES = re.compile(r'[\x00-\x1f\x7f%;=&,]|^"')
_SAFE_IN_CONTIG_NAMES = ".:^*$@!+_?-|"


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
                whole = {
                    "contig": contig["name"],
                    "start": 1,
                    "end": contig["length"],
                    "strand": ".",
                }
                file.write(_row("region", whole, ".", ["Is_circular=true"]))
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
        yield _row("CDS", part, phase, attributes)
        phase = (phase - (part["end"] - part["start"] + 1)) % 3


def _row(kind: str, place: dict[str, Any], phase: int | str, attributes: list[str]) -> str:
    columns = (
        _seqid(place["contig"]),
        "kinloom",
        kind,
        place["start"],
        place["end"],
        ".",
        place["strand"],
        phase,
        ";".join(attributes),
    )
    return "\t".join(map(str, columns)) + "\n"


def _seqid(name: str) -> str:
    return quote(name, safe=_SAFE_IN_CONTIG_NAMES).replace("~", "%7E")


def _escape(value: str) -> str:
    return _RESERVED_IN_VALUES.sub(lambda found: f"%{ord(found[0]):02X}", value)
