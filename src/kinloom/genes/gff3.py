"""The rows, directives and sequences of a GFF3 file."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from kinloom.genes import limits
from kinloom.genes.fasta import Fasta, parse_fasta
from kinloom.genes.model import Part
from kinloom.genes.text import Text, excerpt

_CDS_TYPES = ("cds", "so:0000316")
# The bulk of a eukaryote's file, and never the parent of a CDS.
_LEAF_TYPES = ("exon", "intron", "five_prime_utr", "three_prime_utr", "match_part")
_POSITION = re.compile(r"[0-9]{1,12}")
_GTF_ATTRIBUTE = re.compile(r'\w+ +"')


@dataclass(slots=True)
class Row:
    line_number: int
    kind: str  # in lower case
    part: Part
    phase: int
    attributes: dict[str, str]
    parents: list[str]


@dataclass
class Gff3:
    coding: list[Row] = field(default_factory=list)
    others: dict[tuple[str, str], Row] = field(default_factory=dict)  # by contig and ID
    declared_ends: dict[str, int] = field(default_factory=dict)
    circular: set[str] = field(default_factory=set)
    fasta: Fasta | None = None


def parse_gff3(text: Text, *, with_fasta: bool) -> Gff3:
    gff = Gff3()
    for line in text.lines():
        line = line.lstrip(" ")
        if line.startswith(">"):  # the ##FASTA line is optional
            text.put_back(line)
            if with_fasta:
                gff.fasta = parse_fasta(text, "nucleotide")
            for _ in text.blocks():  # read on, since a checksum comes last
                pass
        elif line.startswith("##sequence-region"):
            words = line.split()
            if len(words) == 4 and _POSITION.fullmatch(words[3]):
                gff.declared_ends[unquote(words[1])] = int(words[3])
        elif not line.startswith("#"):
            _add_row(text, gff, line)
        if len(gff.coding) + len(gff.others) + len(gff.declared_ends) > limits.RECORDS:
            raise text.too_large()
    return gff


def _add_row(text: Text, gff: Gff3, line: str) -> None:
    columns = [column.strip() for column in line.split("\t", 8)]
    if len(columns) < 8:
        raise text.fault(
            f"a GFF3 row has 9 columns with tabs between them, but {excerpt(line)} has "
            f"{len(columns)}. Mend it, or check that the file is complete."
        )
    contig, _, kind, start, end, _, strand, phase, *rest = columns
    kind = kind.lower()
    if kind in _LEAF_TYPES:
        return
    if not (_POSITION.fullmatch(start) and _POSITION.fullmatch(end)):
        raise text.fault(
            f"start and end must be whole numbers, not {excerpt(start)} and {excerpt(end)}. "
            "Mend them."
        )
    attributes, parents = _attributes(text, "".join(rest))
    part = Part(unquote(contig), int(start), int(end), strand)
    row = Row(
        text.line_number, kind, part, int(phase) if phase in ("1", "2") else 0, attributes, parents
    )
    if attributes.get("Is_circular", "").lower() == "true":
        gff.circular.add(part.contig)
    if kind not in _CDS_TYPES:
        if "ID" in attributes:
            gff.others.setdefault((part.contig, attributes["ID"]), row)
        return
    if strand not in ("+", "-"):
        raise text.fault(f"the strand of this CDS is {excerpt(strand)}. Make it + or -.")
    if phase not in ("0", "1", "2", "."):
        raise text.fault(f"the phase of this CDS is {excerpt(phase)}. Make it 0, 1 or 2.")
    if not 1 <= part.start <= part.end:
        raise text.fault(
            f"this CDS runs from {start} to {end}. In GFF3 the start is at least 1 and not after "
            "the end, on either strand. Mend it."
        )
    gff.coding.append(row)


def _attributes(text: Text, column: str) -> tuple[dict[str, str], list[str]]:
    if _GTF_ATTRIBUTE.match(column):
        raise text.fault("this is GTF, not GFF3. Convert it, for example with gffread.")
    if column.startswith('"') and column.endswith('"'):  # as a spreadsheet saves it
        column = column[1:-1].replace('""', '"')
    attributes: dict[str, str] = {}
    parents = []
    for pair in column.split(";"):
        key, _, value = pair.partition("=")
        key, value = key.strip(), value.strip()
        if key == "Parent":
            parents += [unquote(parent.strip()) for parent in value.split(",") if parent.strip()]
        elif value or key == "pseudo":
            attributes.setdefault(key, unquote(value))
    return attributes, parents
