"""Parsing GFF3 and GTF into rows, as annotators write them and as spreadsheets save them.

gff_genes.py then builds genes from the rows. GTF's attributes are given their GFF3 names.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from kinloom.genes import limits
from kinloom.genes.model import Part, make_unique
from kinloom.genes.readers.fasta import Fasta, concatenate, parse_fasta
from kinloom.genes.readers.text import TextFile, excerpt, format_of

_TYPE_SYNONYMS = {
    **dict.fromkeys(("so:0000316", "coding_sequence", "coding sequence", "cds_predicted"), "cds"),
    "pseudogenic_cds": "cds",
    "so:0000104": "polypeptide",
    "so:0000178": "operon",
    "so:0000234": "mrna",
    "so:0000336": "pseudogene",
    "so:0000704": "gene",
}
# The bulk of a eukaryote's file, and never the parent of a CDS.
_IGNORED_TYPES = ("exon", "intron", "five_prime_utr", "three_prime_utr", "utr", "match_part")
_CODON_TYPES = ("start_codon", "stop_codon", "selenocysteine")
_CONTIG_TYPES = ("region", "contig", "chromosome", "scaffold", "supercontig", "source")
_STRANDS = {
    **dict.fromkeys(("+", "1", "+1", "1.0", "plus", "forward", "f"), "+"),
    **dict.fromkeys(("-", "-1", "-1.0", "minus", "reverse", "r", "\u2212", "\u2013"), "-"),
}
_PHASES = {"0": 0, "1": 1, "2": 2, "0.0": 0, "1.0": 1, "2.0": 2}

# A position may have the < or > of a partial gene, or a spreadsheet's separators or decimals.
_POSITION = re.compile(
    r"[<>]?(\d{1,3}(?:[,.' \xa0\u202f]\d{3}){1,3}|\d{1,12})(?:[.,]00?)?[<>]?", re.A
)
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:\.\d{1,3})?e\+0\d")  # as R writes one, if that is shorter
# Columns 3 to 5, in a row whose tabs have become spaces.
_TYPE_START_END = re.compile(r"\s(\S+)\s+([<>]?\d[\d,.]*)\s+([<>]?\d[\d,.]*)\s")
_MENTIONS_CDS = re.compile(
    r'(?:^|[\s,;])"?(?:cds|so:0000316)"?(?:[\s,;]+(?:\S+\s+)?["<>-]*\d|\t|$)', re.I
)
_VERSION = re.compile(r"##gff-version[ \t]*\d(?:\.\d\.\d{1,2}|\.\d)?")
_AFTER_SEQUENCES = re.compile(r"##gff|^(?!>)(?:[^\t\n]+\t){7}", re.M)
_MAX_LINES_BEFORE_ROWS = 100

_USED_KEYS = """
    ID Name Parent Dbxref Is_circular locus_tag protein_id gene product description gene_id
    transcript_id geneID isoform_of pseudo pseudogene biotype transl_table transl_except translation
    codon_start exception part partial start_range end_range tag
"""
_KEYS = {key.lower(): key for key in _USED_KEYS.split()} | {
    "db_xref": "Dbxref",
    "gene_biotype": "biotype",
    "gene_type": "biotype",
    "transcript_biotype": "biotype",
    "transcript_type": "biotype",
}
_GTF_KEYS = _KEYS | {
    "gene_name": "gene",
    "proteinid": "protein_id",  # JGI
    # What GFF2 groups the rows of a gene by.
    **dict.fromkeys(("transcript", "mrna", "cds", "sequence", "geneprediction"), "transcript_id"),
}
_LIST_KEYS = ("Dbxref", "tag", "transl_except", "biotype")
_GTF_STYLE = re.compile(r"\w+ +[^=\s]")
_PAIR = re.compile(r'(\w+)[ =]*(?:"([^"]*)"\s*(?=;|$)|([^;]*))')
_GTF_PAIR = re.compile(r'(\w+)[ =]*(?:"([^"]*)"|([^;\s]*))')  # some lack semicolons


@dataclass(slots=True)
class Row:
    line_number: int
    kind: str  # the feature's type, in lower case
    part: Part  # its strand is "." if unknown, and its ends may be swapped
    phase: int | None
    attributes: dict[str, str]
    parents: list[str]


@dataclass
class Gff:
    coding: list[Row] = field(default_factory=list)
    codons: list[Row] = field(default_factory=list)  # start, stop and selenocysteine
    others: list[Row] = field(default_factory=list)  # possible parents: those with an ID
    declared_ends: dict[str, int] = field(default_factory=dict)  # from ##sequence-region
    likely_lengths: dict[str, int] = field(default_factory=dict)  # from rows of _CONTIG_TYPES
    circular: set[str] = field(default_factory=set)
    fasta: Fasta | None = None
    is_gtf: bool = False
    row_count: int = 0
    ignored_lines: list[int] = field(default_factory=list)  # neither a row nor a comment
    commented_rows: list[tuple[int, str]] = field(default_factory=list)  # with their line numbers

    def rename_contigs(self, names: dict[str, str]) -> None:
        if all(old == new for old, new in names.items()):
            return
        for row in (*self.coding, *self.codons, *self.others):
            row.part = row.part._replace(contig=names.get(row.part.contig, row.part.contig))
        self.declared_ends = {names.get(old, old): end for old, end in self.declared_ends.items()}
        self.likely_lengths = {names.get(old, old): end for old, end in self.likely_lengths.items()}
        self.circular = {names.get(old, old) for old in self.circular}


def parse_gff(text: TextFile, *, with_fasta: bool) -> Gff:
    """Files that were joined with `cat` are read as one."""
    sections = list(_sections(text, with_fasta))
    if len(sections) == 1:
        return sections[0]
    gff = Gff()
    fastas = [section.fasta for section in sections if section.fasta]
    gff.fasta = concatenate(fastas) if fastas else None
    unique = iter(make_unique(gff.fasta.ids if gff.fasta else []))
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
        gff.ignored_lines += section.ignored_lines
        gff.commented_rows += section.commented_rows
        gff.row_count += section.row_count
        gff.is_gtf |= section.is_gtf
    return gff


def _sections(text: TextFile, with_fasta: bool) -> Iterator[Gff]:
    """The files that were joined into this one. Each has rows, and then perhaps sequences."""
    gff = Gff()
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
            for _ in blocks:  # read to the end, where a compressed file has its checksum
                pass
            earlier_records += _record_count(gff) + 1
            yield gff
            gff = Gff()
        elif line and not line.startswith(("#", '"#')):
            _add_row(text, gff, line)
        elif _TYPE_START_END.search(line, 0, 3 * limits.MAX_ID_CHARACTERS):
            gff.commented_rows.append((text.line_number, line))
        text.check_size(earlier_records + _record_count(gff), earlier_letters)
    if _record_count(gff) or not earlier_records:
        yield gff


def restore_rows(text: TextFile, gff: Gff, fasta: Fasta | None) -> None:
    """Add the rows that only looked like comments, because their contig's name starts with #."""
    names = set(fasta.ids if fasta else ())
    for line_number, line in gff.commented_rows:
        if _unquoted(line.split()[0]) in names:
            text.line_number = line_number
            _add_row(text, gff, line)


def _record_count(gff: Gff) -> int:
    rows = len(gff.coding) + len(gff.codons) + len(gff.others) + len(gff.ignored_lines)
    return rows + len(gff.commented_rows) + len(gff.declared_ends) + len(gff.likely_lengths)


def _without_directive(gff: Gff, line: str) -> str:
    """Handle a ## directive, and return any row that a missing line break left on its line."""
    if line.startswith("##sequence-region"):
        words = line.rstrip(",;").split()
        if len(words) == 4 and (end := _position(words[3])) is not None:
            gff.declared_ends[unquote(words[1])] = end
        return ""
    if version := _VERSION.match(line):
        rest = line[version.end() :].strip()
        return rest if _TYPE_START_END.search(rest) else ""
    return line.partition("##gff-version")[0].removeprefix("##FASTA").removesuffix("##FASTA")


def _position(cell: str) -> int | None:
    if cell.isascii() and cell.isdigit() and len(cell) <= 12:
        return int(cell)
    if _SCIENTIFIC_NOTATION.fullmatch(cell) and len(cell) < len(str(number := int(float(cell)))):
        return number
    found = _POSITION.fullmatch(cell)
    return int(re.sub(r"\D", "", found[1])) if found else None


def _feature_type(cell: str) -> str:
    kind = cell.lower()
    return _TYPE_SYNONYMS.get(kind, kind)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell


def _column_splits(line: str) -> Iterator[list[str]]:
    """Ways to split the line into columns: by tabs, then by spaces, commas and semicolons."""
    if line.startswith('"') or '\t"' in line:
        cells = [*map(_unquoted, line.split("\t"))]
        yield [*cells[:8], ";".join(cells[8:])] if len(cells) > 8 else cells
    else:
        yield [*map(str.strip, line.split("\t", 8))]
    found = _TYPE_START_END.search(line, 0, 3 * limits.MAX_ID_CHARACTERS)
    # The source column may hold spaces. But if "CDS" comes earlier, the match is not the type.
    if found and "cds" not in line[: found.start()].lower().split()[1:]:
        contig = line.split(None, 1)[0]
        yield [contig, "", *found.groups(), *line[found.end() :].split(None, 3)]
    for delimiter in ",;":
        if len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=delimiter))
            yield [*map(str.strip, cells[:8]), delimiter.join(cells[8:]).rstrip(delimiter)]


def _add_row(text: TextFile, gff: Gff, line: str) -> None:
    for columns in _column_splits(line):
        if len(columns) >= 8:
            start, end = _position(columns[3]), _position(columns[4])
            if start is not None and end is not None:
                break
    else:
        _add_unparsed_line(text, gff, line)
        return
    gff.row_count += 1
    kind = _feature_type(columns[2])
    if kind in _IGNORED_TYPES:
        return
    phase, last = columns[7], columns[8] if len(columns) > 8 else ""
    if "=" in phase or " " in phase:  # a column is missing, so these are the attributes
        phase, last = ".", f"{phase} {last}"
    strand = _STRANDS.get(columns[6].lower().lstrip("'"), ".")
    part = Part(unquote(columns[0]), start, end, strand)
    row = Row(text.line_number, kind, part, _PHASES.get(phase), *_parse_attributes(last))
    if row.attributes.get("Is_circular", "").lower() == "true":
        gff.circular.add(part.contig)
    if kind == "cds":
        if len(gff.coding) == 0:
            gff.is_gtf = bool(_GTF_STYLE.match(last))
        left, right = columns[3:5] if start <= end else columns[4:2:-1]
        for key, cell in (("start_range", left), ("end_range", right)):
            if "<" in cell or ">" in cell:  # a partial gene
                row.attributes[key] = cell
        if columns[2].lower().startswith("pseudo"):
            row.attributes["pseudo"] = "true"
        gff.coding.append(row)
    elif kind in _CODON_TYPES:
        gff.codons.append(row)
    else:
        if kind in _CONTIG_TYPES and start == 1:
            gff.likely_lengths[part.contig] = max(end, gff.likely_lengths.get(part.contig, 0))
        if "ID" in row.attributes or "gene_id" in row.attributes:
            gff.others.append(row)


def _add_unparsed_line(text: TextFile, gff: Gff, line: str) -> None:
    """A title, a header or a broken row. It is an error only if it may be a CDS."""
    columns = next(_column_splits(line))
    kind = _feature_type(columns[2]) if len(columns) > 2 else ""
    if not gff.row_count and (other := format_of(line)) in ("GenBank", "EMBL"):
        raise text.error(f"this is {other}, but it starts with other text. Remove that text.")
    if kind == "cds" and len(columns) >= 8:
        raise text.error(
            f"start and end must be whole numbers, not {excerpt(columns[3])} and "
            f"{excerpt(columns[4])}. Correct them."
        )
    is_truncated = not text.line_is_ended and len(columns) < 8 and gff.row_count
    if kind == "cds" or _MENTIONS_CDS.search(line.partition("=")[0]) or is_truncated:
        raise text.error(
            f"a row has 9 columns with tabs between them, but {excerpt(line)} has "
            f"{len(columns)}. Correct it, or check that the file is complete."
        )
    gff.ignored_lines.append(text.line_number)
    if not gff.row_count and len(gff.ignored_lines) > _MAX_LINES_BEFORE_ROWS:
        raise text.not_an_annotation("other text", gff.ignored_lines[0])
    if len(columns) > 8:  # its children may still need its name, or to know it is a pseudogene
        part = Part(unquote(columns[0]), 0, 0, ".")
        gff.others.append(Row(text.line_number, kind, part, None, *_parse_attributes(columns[8])))


def _parse_attributes(column: str) -> tuple[dict[str, str], list[str]]:
    """The attributes that matter to genes, and the parents."""
    # A spreadsheet may have split the column at its semicolons.
    column = column.replace("\xa0", " ").replace("\t", ";")
    is_gtf = _GTF_STYLE.match(column)
    if not is_gtf and "=" not in column and column.strip(".; ") and ";" not in column.rstrip(";"):
        return {"transcript_id": column.strip('"; ')}, []  # GFF1 has only a group name
    pairs: Iterable[tuple[str, str, str]]
    if is_gtf or '="' in column:
        found = (_GTF_PAIR if is_gtf else _PAIR).findall(column)
        pairs = [(key, "=", quoted or bare) for key, quoted, bare in found]
    else:
        pairs = [pair.partition("=") for pair in column.split(";")]
    keys = _GTF_KEYS if is_gtf else _KEYS
    attributes: dict[str, str] = {}
    parents = []
    key = ""
    for given, equals, value in pairs:
        if (
            not equals
            and key in ("product", "Name")
            and " " in given.rstrip()
            and given.strip() != "pseudo"
        ):
            attributes[key] = f"{attributes.get(key, '')};{unquote(given)}"  # an unescaped ;
            continue
        key = keys.get(given.strip().lower(), "")
        if not key:
            continue
        value = value.strip()
        if key == "Parent":
            parents += [unquote(name) for part in value.split(",") if (name := part.strip(' "'))]
        elif key not in attributes:
            if value or key == "pseudo":
                attributes[key] = unquote(value)
        elif key in _LIST_KEYS:
            attributes[key] += f",{unquote(value)}"
    if is_gtf and "Name" in attributes and not attributes.keys() & {"gene_id", "ID", "locus_tag"}:
        attributes.setdefault("transcript_id", attributes["Name"])
    return attributes, parents
