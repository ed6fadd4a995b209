"""The rows, directives and sequences of a GFF3 or GTF file, as tools and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from kinloom.genes import limits
from kinloom.genes.fasta import Fasta, joined, parse_fasta
from kinloom.genes.gff_attributes import is_gtf_style, parse_attributes
from kinloom.genes.model import Part, made_unique
from kinloom.genes.text import Text, excerpt, format_of

_KINDS = {
    **dict.fromkeys(("so:0000316", "coding_sequence", "coding sequence", "cds_predicted"), "cds"),
    "pseudogenic_cds": "cds",
    "so:0000104": "polypeptide",
    "so:0000178": "operon",
    "so:0000234": "mrna",
    "so:0000336": "pseudogene",
    "so:0000704": "gene",
}
# The bulk of a eukaryote's file, and never the parent of a CDS.
_LEAVES = ("exon", "intron", "five_prime_utr", "three_prime_utr", "utr", "match_part")
_CODONS = ("start_codon", "stop_codon", "selenocysteine")
_WHOLE_CONTIGS = ("region", "contig", "chromosome", "scaffold", "supercontig", "source")
_STRANDS = {
    **dict.fromkeys(("+", "1", "+1", "1.0", "plus", "forward", "f"), "+"),
    **dict.fromkeys(("-", "-1", "-1.0", "minus", "reverse", "r", "\u2212", "\u2013"), "-"),
}
_PHASES = {"0": 0, "1": 1, "2": 2, "0.0": 0, "1.0": 1, "2.0": 2}

# With the chevron of a partial gene, or a spreadsheet's thousands or decimals.
_POSITION = re.compile(
    r"[<>]?(\d{1,3}(?:[,.' \xa0\u202f]\d{3}){1,3}|\d{1,12})(?:[.,]00?)?[<>]?", re.A
)
_ROUND_NUMBER = re.compile(r"\d(?:\.\d{1,3})?e\+0\d")  # as R writes one, if that is shorter
_PLACE_IN_WORDS = re.compile(r"\s(\S+)\s+([<>]?\d[\d,.]*)\s+([<>]?\d[\d,.]*)\s")
_NAMES_A_CDS = re.compile(
    r'(?:^|[\s,;])"?(?:cds|so:0000316)"?(?:[\s,;]+(?:\S+\s+)?["<>-]*\d|\t|$)', re.I
)
_VERSION = re.compile(r"##gff-version[ \t]*\d(?:\.\d\.\d{1,2}|\.\d)?")
_AFTER_SEQUENCES = re.compile(r"##gff|^(?!>)(?:[^\t\n]+\t){7}", re.M)
_MAX_LINES_BEFORE_ROWS = 100


@dataclass(slots=True)
class Row:
    line_number: int
    kind: str  # in lower case
    part: Part  # its strand is "." if unknown, and its ends may be swapped
    phase: int | None
    attributes: dict[str, str]
    parents: list[str]


@dataclass
class Gff3:
    coding: list[Row] = field(default_factory=list)
    codons: list[Row] = field(default_factory=list)  # start, stop and selenocysteine
    others: list[Row] = field(default_factory=list)  # those with an ID
    declared_ends: dict[str, int] = field(default_factory=dict)
    likely_lengths: dict[str, int] = field(default_factory=dict)
    circular: set[str] = field(default_factory=set)
    fasta: Fasta | None = None
    is_gtf: bool = False
    row_count: int = 0
    odd_lines: list[int] = field(default_factory=list)  # neither a row nor a comment

    def rename_contigs(self, names: dict[str, str]) -> None:
        if all(old == new for old, new in names.items()):
            return
        for row in (*self.coding, *self.codons, *self.others):
            row.part = row.part._replace(contig=names.get(row.part.contig, row.part.contig))
        self.declared_ends = {names.get(old, old): end for old, end in self.declared_ends.items()}
        self.likely_lengths = {names.get(old, old): end for old, end in self.likely_lengths.items()}
        self.circular = {names.get(old, old) for old in self.circular}


def parse_gff3(text: Text, *, with_fasta: bool) -> Gff3:
    """Files that were joined with `cat` are read as one."""
    sections = list(_sections(text, with_fasta))
    if len(sections) == 1:
        return sections[0]
    gff = Gff3()
    fastas = [section.fasta for section in sections if section.fasta]
    gff.fasta = joined(fastas) if fastas else None
    unique = iter(made_unique(gff.fasta.ids if gff.fasta else []))
    for section in sections:
        if section.fasta:  # its rows mean its own contig_1, not that of an earlier file
            names = {given: next(unique) for given in section.fasta.ids}
            if len(names) == len(section.fasta.ids):
                section.rename_contigs(names)
                section.declared_ends = dict.fromkeys(names.values(), 0) | section.declared_ends
        gff.coding += section.coding
        gff.codons += section.codons
        gff.others += section.others
        gff.declared_ends |= section.declared_ends
        gff.likely_lengths |= section.likely_lengths
        gff.circular |= section.circular
        gff.odd_lines += section.odd_lines
        gff.row_count += section.row_count
        gff.is_gtf |= section.is_gtf
    return gff


def _sections(text: Text, with_fasta: bool) -> Iterator[Gff3]:
    """Each has rows, and then perhaps sequences."""
    gff = Gff3()
    earlier_records = earlier_letters = 0
    for line in text.lines():
        line = line.lstrip(" ")
        if "##" in line:
            line = _without_directive(gff, line)
        if line.startswith(">") and line.count("\t") < 7:  # the ##FASTA line is optional
            text.put_back(line)
            blocks = text.blocks_before(_AFTER_SEQUENCES, ("##gff", "\t"))
            if with_fasta:
                gff.fasta = parse_fasta(text, "nucleotide", embedded=blocks)
                earlier_letters += sum(map(len, gff.fasta.sequences))
                earlier_records += len(gff.fasta.ids)
            for _ in blocks:  # read on, since a checksum comes last
                pass
            earlier_records += _size(gff) + 1
            yield gff
            gff = Gff3()
        elif line and not line.startswith(("#", '"#')):
            _add_row(text, gff, line)
        if earlier_records + _size(gff) > limits.RECORDS or earlier_letters > limits.FILE_LETTERS:
            raise text.too_large()
    if _size(gff) or not earlier_records:
        yield gff


def _size(gff: Gff3) -> int:
    rows = len(gff.coding) + len(gff.codons) + len(gff.others) + len(gff.odd_lines)
    return rows + len(gff.declared_ends) + len(gff.likely_lengths)


def _without_directive(gff: Gff3, line: str) -> str:
    """What is left of a line that a directive shares with a row, for want of a line end."""
    if line.startswith("##sequence-region"):
        words = line.rstrip(",;").split()
        if len(words) == 4 and (end := _position(words[3])) is not None:
            gff.declared_ends[unquote(words[1])] = end
        return ""
    if version := _VERSION.match(line):
        rest = line[version.end() :].strip()
        return rest if _PLACE_IN_WORDS.search(rest) else ""
    return line.partition("##gff-version")[0].removeprefix("##FASTA").removesuffix("##FASTA")


def _position(cell: str) -> int | None:
    if cell.isascii() and cell.isdigit() and len(cell) <= 12:
        return int(cell)
    if _ROUND_NUMBER.fullmatch(cell) and len(cell) < len(str(number := int(float(cell)))):
        return number
    found = _POSITION.fullmatch(cell)
    return int(re.sub(r"\D", "", found[1])) if found else None


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell


def _splits(line: str) -> Iterator[list[str]]:
    """The line's columns, by tabs and then by whatever may have replaced them."""
    if line.startswith('"') or '\t"' in line:
        cells = [*map(_unquoted, line.split("\t"))]
        yield [*cells[:8], ";".join(cells[8:])] if len(cells) > 8 else cells
    else:
        yield [*map(str.strip, line.split("\t", 8))]
    found = _PLACE_IN_WORDS.search(line, 0, 3 * limits.ID_CHARACTERS)
    # A source may have spaces in it, but a CDS before the type shows that this is not the type.
    if found and "cds" not in line[: found.start()].lower().split()[1:]:
        contig = line.split(None, 1)[0]
        yield [contig, "", *found.groups(), *line[found.end() :].split(None, 3)]
    for delimiter in ",;":
        if len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=delimiter))
            yield [*map(str.strip, cells[:8]), delimiter.join(cells[8:]).rstrip(delimiter)]


def _add_row(text: Text, gff: Gff3, line: str) -> None:
    for columns in _splits(line):
        if len(columns) >= 8:
            start, end = _position(columns[3]), _position(columns[4])
            if start is not None and end is not None:
                break
    else:
        _add_odd_line(text, gff, line)
        return
    gff.row_count += 1
    kind = columns[2].lower()
    kind = _KINDS.get(kind, kind)
    if kind in _LEAVES:
        return
    phase, last = columns[7], columns[8] if len(columns) > 8 else ""
    if "=" in phase or " " in phase:  # an empty column has gone
        phase, last = ".", f"{phase} {last}"
    strand = _STRANDS.get(columns[6].lower().lstrip("'"), ".")
    part = Part(unquote(columns[0]), start, end, strand)
    row = Row(text.line_number, kind, part, _PHASES.get(phase), *parse_attributes(last))
    if row.attributes.get("Is_circular", "").lower() == "true":
        gff.circular.add(part.contig)
    if kind == "cds":
        if not (start and end):
            raise text.fault(
                f"this CDS runs from {start} to {end}, but positions are counted from 1. Mend it."
            )
        if len(gff.coding) == 0:
            gff.is_gtf = is_gtf_style(last)
        _note_open_ends(row, *(columns[3:5] if start <= end else columns[4:2:-1]))
        if columns[2].lower().startswith("pseudo"):
            row.attributes["pseudo"] = "true"
        gff.coding.append(row)
    elif kind in _CODONS:
        gff.codons.append(row)
    else:
        if kind in _WHOLE_CONTIGS and start == 1:
            gff.likely_lengths[part.contig] = max(end, gff.likely_lengths.get(part.contig, 0))
        if "ID" in row.attributes or "gene_id" in row.attributes:
            gff.others.append(row)


def _note_open_ends(row: Row, left: str, right: str) -> None:
    for key, cell in (("start_range", left), ("end_range", right)):
        if "<" in cell or ">" in cell:
            row.attributes[key] = cell


def _add_odd_line(text: Text, gff: Gff3, line: str) -> None:
    """A title, a header, or a broken row. Only one that may hide a gene is a fault."""
    columns = next(_splits(line))
    kind = columns[2].lower() if len(columns) > 2 else ""
    kind = _KINDS.get(kind, kind)
    if not gff.row_count and (other := format_of(line)) in ("GenBank", "EMBL"):
        raise text.fault(f"this is {other}, but it starts with other text. Remove that text.")
    if kind == "cds" and len(columns) >= 8:
        raise text.fault(
            f"start and end must be whole numbers, not {excerpt(columns[3])} and "
            f"{excerpt(columns[4])}. Mend them."
        )
    is_cut = not text.line_is_ended and len(columns) < 8 and gff.row_count
    if kind == "cds" or _NAMES_A_CDS.search(line.partition("=")[0]) or is_cut:
        raise text.fault(
            f"a row has 9 columns with tabs between them, but {excerpt(line)} has "
            f"{len(columns)}. Mend it, or check that the file is complete."
        )
    gff.odd_lines.append(text.line_number)
    if not gff.row_count and len(gff.odd_lines) > _MAX_LINES_BEFORE_ROWS:
        raise text.not_an_annotation("other text", gff.odd_lines[0])
    if len(columns) > 8:  # its children may still need its name, or to know it is a pseudogene
        part = Part(unquote(columns[0]), 0, 0, ".")
        gff.others.append(Row(text.line_number, kind, part, None, *parse_attributes(columns[8])))
