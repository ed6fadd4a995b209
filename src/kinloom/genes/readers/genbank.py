"""GenBank and EMBL flat files. EMBL lines are rewritten as GenBank lines while they are read.

Biopython parses each feature. The file is split into records here, because Biopython refuses the
LOCUS lines that common annotators write, and only warns of a record that is cut short.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from Bio import BiopythonParserWarning
from Bio.GenBank.Scanner import GenBankScanner
from Bio.SeqFeature import AfterPosition, BeforePosition, Location

from kinloom.genes import limits
from kinloom.genes.model import Contig, Gene, ParsedGenome, Part
from kinloom.genes.readers.contig_names import AnnotatedContig, match_contigs
from kinloom.genes.readers.fasta import NUCLEOTIDES, Fasta, as_dna, check_id, clean_letters
from kinloom.genes.readers.qualifiers import (
    Qualifiers,
    clean_text,
    is_pseudogene,
    make_gene,
    seed_id,
)
from kinloom.genes.readers.text import TextFile, excerpt

_SCANNER = GenBankScanner()
_QUALIFIER_COLUMN = 21
_NOT_SEQUENCE = b"0123456789 \t-.~"  # positions and gaps
_SECTIONS_AFTER_FEATURES = ("ORIGIN", "CONTIG", "BASE", "WGS", "TSA", "TLS", "COMMENT")
_FEATURE_KEYS = {"cds": "CDS", "gene": "gene"}
_KEY_AND_LOCATION = re.compile(r"\s+[\w'-]+\s+(?:[a-z]+\()*(?:[\w.]+:)?<?\d+\.\.\S*")
_POSITION = re.compile(r"\d{1,12}")

_EMBL_LENGTH = re.compile(r"\b(\d{1,12}) +(BP|AA)\b", re.I)
_EMBL_VERSION = re.compile(r"; *SV (\d+) *;")
_EMBL_PLACEHOLDER_NAMES = ("XXX", "unknown", "")  # of records that have no accession yet


@dataclass
class _Feature:
    kind: str
    line_number: int
    lines: list[str]  # the location, then the qualifiers, without their indent


@dataclass
class _Record:
    locus_line: str
    line_number: int
    version: str | None = None
    features: list[_Feature] = field(default_factory=list)
    bases: bytearray = field(default_factory=bytearray)


def read_genbank(text: TextFile, assembly: Fasta | None, *, is_embl: bool) -> ParsedGenome:
    """`assembly` supplies the sequences that the records leave out."""
    sequences = dict(zip(assembly.ids, assembly.sequences, strict=True)) if assembly else {}
    lines = _embl_as_genbank(text) if is_embl else text.lines()
    names, contigs, genes_by_record = [], [], []
    total_genes = total_bases = 0
    with warnings.catch_warnings():
        # What Biopython warns of is either harmless or checked again here.
        warnings.simplefilter("ignore", BiopythonParserWarning)
        for first_line in lines:
            record = _read_record(text, first_line, lines)
            name, contig = _contig(text, record, sequences)
            names.append(name)
            contigs.append(contig)
            genes_by_record.append(_genes(text, record, contig))
            total_genes += len(genes_by_record[-1])
            total_bases += len(record.bases)
            text.check_size(max(total_genes, len(names)), total_bases)
    genome = ParsedGenome("embl" if is_embl else "genbank")
    for name, genes in zip(genome.add_contigs(names, contigs), genes_by_record, strict=True):
        for gene in genes:
            gene.parts = [part._replace(contig=part.contig or name) for part in gene.parts]
            if any(part.contig not in genome.contigs for part in gene.parts):
                # It continues in a record of another file, and is kept only with a translation.
                gene.parts = [part for part in gene.parts if part.contig in genome.contigs]
                gene.protein_differs = True
                if not (gene.protein and gene.parts):
                    gene.skip_reason = gene.skip_reason or "continues in another file"
        genome.genes += genes
    if assembly:
        _find_sequences(genome, assembly)
    return genome


def _find_sequences(genome: ParsedGenome, assembly: Fasta) -> None:
    """Fill in the sequences that the assembly has under other names."""
    missing = {
        name: AnnotatedContig(contig.length)
        for name, contig in genome.contigs.items()
        if not contig.bases
    }
    if not missing:
        return
    for gene in genome.genes:
        if len(gene.parts) == 1 and not gene.skip_reason and gene.parts[0].contig in missing:
            missing[gene.parts[0].contig].coding.append((gene.parts[0], gene.phase))
    given = ParsedGenome()
    given.add_assembly(assembly)
    for name, found in match_contigs(missing, given.contigs).items():
        if len(found) == 1 and given.contigs[found[0]].length == genome.contigs[name].length:
            genome.contigs[name].bases = given.contigs[found[0]].bases


def _read_record(text: TextFile, first_line: str, lines: Iterator[str]) -> _Record:
    """Read `lines` to the end of the record, keeping only gene and CDS features."""
    if not first_line.startswith("LOCUS"):
        raise text.error(
            f"expected the LOCUS line of a record, but found {excerpt(first_line)}. Remove it."
        )
    if "aa" in first_line.split()[2:]:
        raise text.error(
            "this is a protein record, not a genome. Give proteins as FASTA, under `proteins`."
        )
    record = _Record(first_line, text.line_number)
    section = ""
    feature = None
    feature_size = quotes = 0
    for line in lines:
        line = line.replace("\xa0", " ")  # as copied from a web page
        if line == "//":
            return record
        if line.startswith("LOCUS"):
            break
        if section == "ORIGIN":
            letters = line.encode().translate(None, _NOT_SEQUENCE).upper()
            if letters.translate(None, NUCLEOTIDES):
                letters = clean_letters(letters.decode()) or b""
                if not letters or letters.translate(None, NUCLEOTIDES):
                    raise text.error(f"{excerpt(line)} is not a line of nucleotides. Correct it.")
            record.bases += letters
            if len(record.bases) > limits.MAX_CONTIG_BASES:
                raise text.error(
                    f"the record is over the limit of {limits.MAX_CONTIG_BASES:,} bases. Split it."
                )
        elif not line[0].isspace():
            if section == "FEATURES" and not line.startswith(_SECTIONS_AFTER_FEATURES):
                raise text.error(
                    f"{excerpt(line)} is in the feature table but not indented. Correct it."
                )
            section, *words = line.split()
            if section == "VERSION" and words and words[0].strip("."):
                record.version = words[0]
        elif section == "FEATURES":
            line = line.expandtabs()
            quotes += line.count('"')
            if not (line[: _QUALIFIER_COLUMN // 2].isspace() or line.lstrip().startswith("/")) or (
                ".." in line and quotes % 2 == 0 and _KEY_AND_LOCATION.fullmatch(line)
            ):
                kind, _, location = line.strip().partition(" ")
                if kind.isdigit():
                    raise text.error("the sequence starts without an ORIGIN line. Add one.")
                feature, feature_size, quotes = None, 0, 0
                if key := _FEATURE_KEYS.get(kind.lower()):
                    feature = _Feature(key, text.line_number, [location.strip()])
                    record.features.append(feature)
                    text.check_size(len(record.features))
            elif feature:
                feature.lines.append(line.strip())
                feature_size += len(line)
                if feature_size > limits.MAX_LINE_CHARACTERS:
                    raise text.error(
                        f"the feature is over the limit of {limits.MAX_LINE_CHARACTERS:,} "
                        "characters. Shorten it.",
                        feature.line_number,
                    )
    raise text.error(
        f"the record from line {record.line_number} does not end with '//', so it is "
        "cut short. Copy or download the file again."
    )


def _contig(text: TextFile, record: _Record, sequences: dict[str, bytes]) -> tuple[str, Contig]:
    words = record.locus_line.split()[1:]
    unit = next((at for at, word in enumerate(words) if at and word == "bp"), None)
    name = words[0] if words else ""
    bases = (
        as_dna(bytes(record.bases))
        or sequences.get(record.version or name)
        or sequences.get(name, b"")
    )
    length = len(bases)
    if unit == 1:  # a long name has run into the length
        name = name.removesuffix(str(length)) if length else name
    elif unit and re.fullmatch(r"[0-9]{1,12}", words[unit - 1]):
        length = int(words[unit - 1])
    if bases and length != len(bases):
        raise text.error(
            f"the record's first line says {length:,} bases, but its sequence has {len(bases):,}. "
            "Copy or download the file again.",
            record.line_number,
        )
    name = record.version or name
    if not (name and length):
        raise text.error(
            "the record's first line lacks a name or a length. Add it.", record.line_number
        )
    check_id(text, record.line_number, name)
    return name, Contig(length, bases, "circular" in words[1:])


def _genes(text: TextFile, record: _Record, contig: Contig) -> list[Gene]:
    parsed = [(feature, *_parse_feature(text, feature)) for feature in record.features]
    pseudogenes: dict[object, list[tuple[int, int]]] = defaultdict(list)  # extents, by each key
    for feature, location, qualifiers in parsed:
        if feature.kind == "gene" and is_pseudogene(qualifiers):
            for key in filter(None, _gene_keys(location, qualifiers)):
                pseudogenes[key].append(_extent(location))
    genes = []
    for feature, location, qualifiers in parsed:
        if feature.kind != "CDS":
            continue
        ids = [seed_id(qualifiers), qualifiers.get("gene")]
        gene = make_gene(text, feature.line_number, qualifiers, ids)
        if pseudogenes and not gene.protein:
            start, end = _extent(location)
            keys = _gene_keys(location, qualifiers)
            named = [extent for key in keys for extent in pseudogenes.get(key, ())]
            if any(left <= end and start <= right for left, right in named) or (
                gene.locus in pseudogenes
            ):
                gene.skip_reason = "pseudogene"
        gene.locus = gene.locus or gene.name
        codon_start = qualifiers.get("codon_start", "1")
        if codon_start not in ("1", "2", "3"):
            raise text.error(
                f"codon_start is {excerpt(codon_start)}. Make it 1, 2 or 3.", feature.line_number
            )
        gene.phase, gene.phase_is_given = int(codon_start) - 1, "codon_start" in qualifiers
        _set_location(text, gene, location, contig)
        genes.append(gene)
    return genes


def _gene_keys(location: str, qualifiers: Qualifiers) -> tuple[object, ...]:
    """What a CDS may share with its gene. Copies share a name too, so the two must also overlap."""
    place = (_extent(location), "complement" in location)
    return qualifiers.get("locus_tag"), qualifiers.get("gene"), place


def _extent(location: str) -> tuple[int, int]:
    positions = list(map(int, _POSITION.findall(location))) or [0]
    return min(positions), max(positions)


def _parse_feature(text: TextFile, feature: _Feature) -> tuple[str, Qualifiers]:
    try:
        _, location, pairs = _SCANNER.parse_feature(feature.kind, feature.lines)
        if any(quoted and quoted.count('"') % 2 and "\n/" in quoted for _, quoted in pairs):
            raise ValueError("an open quote has swallowed the next qualifier")
    except (ValueError, AssertionError, IndexError) as error:
        if feature.kind != "CDS":
            return "", {}
        raise text.error(
            "this CDS feature cannot be read. Check its location and its quotes.",
            feature.line_number,
        ) from error
    qualifiers: dict[str, str] = {}
    for key, quoted in pairs:
        unquoted = (quoted or "").removeprefix('"').removesuffix('"').replace('""', '"')
        value = clean_text(unquoted) or ""
        if key == "transl_except":
            qualifiers[key] = qualifiers.get(key, "") + value
        elif key == "db_xref":
            qualifiers["Dbxref"] = f"{qualifiers.get('Dbxref', '')},{value}"
        else:
            qualifiers.setdefault(key, value)
    return "".join(location.split()), qualifiers


def _set_location(text: TextFile, gene: Gene, location: str, contig: Contig) -> None:
    try:
        parts = Location.fromstring(location, contig.length, contig.circular).parts
        for part in parts:
            strand = "-" if part.strand == -1 else "+"
            gene.parts.append(Part(part.ref or "", int(part.start) + 1, int(part.end), strand))
    except (ValueError, AssertionError, TypeError, AttributeError, IndexError) as error:
        raise text.error(
            f"the location {excerpt(location)} cannot be read. Correct or remove this CDS.",
            gene.line_number,
        ) from error
    first, last = parts[0], parts[-1]
    open_ended = (BeforePosition, AfterPosition)
    gene.partial_start = isinstance(first.end if first.strand == -1 else first.start, open_ended)
    gene.partial_end = isinstance(last.start if last.strand == -1 else last.end, open_ended)


def _embl_as_genbank(text: TextFile) -> Iterator[str]:
    """The lines that matter, one at a time, so that errors keep the EMBL file's line numbers."""
    section, name = "", ""
    for line in text.lines():
        code, rest = line[:2], line[2:].strip()
        if code == "ID":
            section, name = "ID", re.split(r"[;\s]", rest)[0]
            size = _EMBL_LENGTH.search(rest)
            length = f"{size[1]} {size[2].lower()}" if size else ""
            yield f"LOCUS {name} {length} {'circular' * ('circular' in rest.lower())}"
            if name not in _EMBL_PLACEHOLDER_NAMES and (version := _EMBL_VERSION.search(rest)):
                yield f"VERSION {name.removesuffix('.' + version[1])}.{version[1]}"
        elif not section:
            raise text.error(
                f"expected the ID line of a record, but found {excerpt(line)}. Remove it."
            )
        elif code == "//":
            section = ""
            yield code
        elif section == "SQ":
            if code != "XX":
                yield line
        elif code == "SQ":
            section = code
            yield "ORIGIN"
        elif code == "FT":
            if section != code:
                section = code
                yield "FEATURES"
            if rest:
                yield "  " + line[2:]
        elif code == "SV" and section == "ID":
            yield f"VERSION {rest}"
        elif (
            code == "AC"
            and section == "ID"
            and name in _EMBL_PLACEHOLDER_NAMES
            and rest.startswith("*")
        ):
            yield f"VERSION {rest.lstrip('* ').removeprefix('_')}"  # the submitter's name for it
        elif section == "FT" and not (code.isalpha() and code.isupper() and line[2:3] in " "):
            raise text.error(
                f"{excerpt(line)} follows the features without FT or an SQ line. Correct it."
            )
