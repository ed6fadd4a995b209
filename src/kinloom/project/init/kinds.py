"""Telling what a file holds from its content."""

import io
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from kinloom.assembly.settings import LONGEST_READ
from kinloom.errors import DataError
from kinloom.genes.contig_names import Annotated
from kinloom.genes.datasets import Packaged, genomes_in, is_zip
from kinloom.genes.fasta import parse_fasta
from kinloom.genes.gff3 import parse_gff3
from kinloom.genes.model import Part
from kinloom.genes.text import Text, format_of, open_text

Kind = Literal["reads", "assembly", "proteins", "GenBank", "EMBL", "GFF3", "GTF", "zip"]

SAMPLE_CHARACTERS = 200_000
COMPARED_READS = 20
LONGEST_INDEX_READ = 24
PROBES_PER_CONTIG = 10
NOT_DATA = "not FASTQ, FASTA, GenBank, EMBL, GFF3 or GTF"

_FIRST_LINE = re.compile(r"^[ \t]*(##gff.*|[^\s;#].*)", re.M)
_CDS_ROW = re.compile(
    r"^ *([^\t\n#]+)\t[^\t\n]*\t(?:CDS|SO:0000316)\t<?(\d{1,12})\t>?(\d{1,12})"
    r"\t[^\t\n]*\t([-+.])\t([012]?)",
    re.M | re.I,
)
_REGION = re.compile(r"^##sequence-region\s+(\S+)\s+\d+\s+(\d{1,12})", re.M)
_MATE_IN_HEADER = re.compile(r"^\S+(?:/([12])(?:\s|$)|\s+([12]):[YN]:)")
_AFTER_READ_NAME = re.compile(
    r"(?:[/._:|-](?:f|r|for|fwd|rev|forward|reverse|left|right)[/._:|-]?)?[123]?(?:\s.*)?$", re.I
)
_LANE_IN_HEADER = re.compile(r"^@[^:\s]+:\d+:[^:\s]+:(\d+):\d+:\d+:\d+")
_WHOLE_GENE = re.compile(rb"[ATG]TG(?:...)*T(?:AA|AG|GA)")
_RNA_GENE = re.compile(r"\[gbkey=\w*RNA\]|\b(?:[mrt]|nc)RNA\b|ribosomal RNA|^cdna ")
_NAMED_AS_GFF = re.compile(r"\.(gff3?|gtf)(\.\w{2,3})?$", re.I)
_BY_NAME = {
    r"\.(zip|tar|tgz|7z|rar)(\.\w{2,3})?$": "an archive; unpack it",
    r"\.(bam|cram|sra)$": "packed reads; convert them to FASTQ",
    r"\.(f(ast|[na])?[aq]|gb(ff|k)?|embl|gff3?|gtf)(\.(gz|bz2|xz|zst))?$": (
        "its content is not what its name says; it may be damaged, or not UTF-8"
    ),
}


class UnusableError(Exception):
    """Its text completes "left out: ..."."""


@dataclass(frozen=True)
class Known:
    path: Path
    kind: Kind
    # Reads
    read_names: tuple[str, ...] = ()  # of the first ones, as mates share them
    mates: frozenset[int] = frozenset()  # as the headers number them; both if interleaved
    lane: int | None = None
    # Annotations
    has_sequence: bool = False
    # For each contig, its declared length and a few CDS rows, with the rightmost one last.
    contigs: dict[str, Annotated] = field(default_factory=dict)
    # Zips
    genomes: tuple[Packaged, ...] = ()


def _reads(path: Path, sample: str) -> Known:
    lines = sample.lstrip().split("\n")
    headers, bases = lines[0:-3:4], lines[1::4]
    if re.match(r"@(HD|SQ)\t", lines[0]):
        raise UnusableError("SAM; convert it to FASTQ")
    if max(map(len, bases), default=0) > LONGEST_READ:
        raise UnusableError("long reads; assemble them elsewhere, and give the assembly")
    if not headers or not lines[2].startswith("+"):
        raise UnusableError("not FASTQ with four lines a record")
    if max(map(len, bases)) <= LONGEST_INDEX_READ:
        raise UnusableError("index reads, or too short to assemble")
    headers = headers[:COMPARED_READS]
    marks = filter(None, map(_MATE_IN_HEADER.match, headers))
    lane = _LANE_IN_HEADER.match(headers[0])
    return Known(
        path,
        "reads",
        read_names=tuple(_AFTER_READ_NAME.sub("", header, count=1) for header in headers),
        mates=frozenset(int(mark[1] or mark[2]) for mark in marks),
        lane=int(lane[1]) if lane else None,
    )


def _fasta(path: Path, sample: str) -> Known:
    whole_records = sample.rpartition("\n>")[0] if len(sample) == SAMPLE_CHARACTERS else ""
    is_typical = len(whole_records) > SAMPLE_CHARACTERS // 2
    fasta = parse_fasta(Text(path, io.StringIO(whole_records if is_typical else sample)), None)
    if fasta.alphabet == "protein":
        return Known(path, "proteins")
    most = len(fasta.sequences) / 2
    if most >= 2 and (
        sum(bool(_WHOLE_GENE.fullmatch(sequence)) for sequence in fasta.sequences) > most
        or sum(bool(_RNA_GENE.search(text)) for text in fasta.descriptions) > most
    ):
        raise UnusableError("genes or transcripts, not a genome's assembly")
    length, count = Counter(map(len, fasta.sequences)).most_common(1)[0]
    if count > max(most, 100) and length <= LONGEST_READ:
        raise UnusableError("reads as FASTA; give them as FASTQ")
    return Known(path, "assembly")


def _flat_file(path: Path, text: Text, start: str, first_line: str, kind: Kind) -> Known:
    if re.search(r"\s\d+ (aa|AA)\b", first_line):
        raise UnusableError("GenPept or UniProt records; give the proteins as FASTA")
    has_genes = has_sequence = False
    for block in chain([start], text.blocks()):
        has_genes |= bool(re.search(r"^(?:FT)?[ \t]+CDS[ \t]", block, re.M))
        has_sequence |= bool(re.search(r"^(?:[ \t]*\d+ [A-Za-z]{10}|SQ) ", block, re.M))
        if has_genes and has_sequence:
            break
    if not has_genes:
        raise UnusableError(f"{kind} with no genes (CDS); give the genome as FASTA")
    return Known(path, kind, has_sequence=has_sequence)


def _gff(path: Path, text: Text, start: str) -> Known:
    """The usual spelling is found quickly; any other is left to the reader."""
    coding: dict[str, list[tuple[Part, int]]] = defaultdict(list)
    lengths: dict[str, int] = {}
    has_sequence = False
    for block in chain([start], text.blocks()):
        lengths |= {unquote(contig): int(end) for contig, end in _REGION.findall(block)}
        for contig, first, last, strand, phase in _CDS_ROW.findall(block):
            part = Part(unquote(contig.strip()), int(first), int(last), strand)
            coding[part.contig].append((part, int(phase or 0)))
        if has_sequence := bool(re.search(r"^ *>", block, re.M)):
            break
    row = _CDS_ROW.search(start)
    is_gtf = row is not None and format_of(start[row.start() :].partition("\n")[0]) == "GTF"
    if not coding:
        with open_text(path) as again:
            gff = parse_gff3(again, with_fasta=False)
        is_gtf = gff.is_gtf
        for each in gff.coding:
            coding[each.part.contig].append((each.part, each.phase or 0))
    if not coding:
        raise UnusableError("GFF3 or GTF with no genes (CDS)")
    contigs = {
        name: Annotated(
            lengths.get(name), [*rows[:: 1 + len(rows) // PROBES_PER_CONTIG], max(rows)]
        )
        for name, rows in coding.items()
    }
    return Known(path, "GTF" if is_gtf else "GFF3", has_sequence=has_sequence, contigs=contigs)


def _zip(path: Path) -> Known:
    try:
        return Known(path, "zip", genomes=tuple(genomes_in(path)))
    except DataError:
        if path.suffix.lower() != ".zip":  # a spreadsheet is a zip file too
            raise UnusableError(_unknown(path)) from None
        raise


def _unknown(path: Path) -> str:
    """A name that promises data earns the file a line of its own in the listing."""
    remedies = (why for ending, why in _BY_NAME.items() if re.search(ending, path.name, re.I))
    return next(remedies, NOT_DATA)


def _by_first_line(path: Path, text: Text) -> Known:
    start = next(text.blocks(), "")
    sample = start[:SAMPLE_CHARACTERS]
    if not sample.strip():
        raise UnusableError("empty")
    first_line = found[1] if (found := _FIRST_LINE.search(sample)) else ""
    match format_of(first_line):
        case "FASTQ":
            return _reads(path, sample)
        case "FASTA":
            return _fasta(path, sample)
        case "GenBank":
            return _flat_file(path, text, start, first_line, "GenBank")
        case "EMBL":
            return _flat_file(path, text, start, first_line, "EMBL")
        case "a Git LFS pointer":
            raise UnusableError("a Git LFS pointer; fetch its content")
        case "GTF":
            return _gff(path, text, start)
        # Any wide table has nine columns.
        case "GFF3" | None if (
            first_line.startswith("##gff")
            or _CDS_ROW.search(start)
            or _NAMED_AS_GFF.search(path.name)
        ):
            return _gff(path, text, start)
        case _:
            raise UnusableError(_unknown(path))


def recognise(path: Path) -> Known | str:
    """The file's kind, or why it is of no use. Only annotations are read to their end."""
    try:
        if path.is_dir():
            return "a folder that may not be read"
        if not path.is_file():  # reading a pipe would empty it, or wait for ever
            return "not a regular file" if path.exists() else "a broken link"
        if is_zip(path):
            return _zip(path)
        with open_text(path) as text:
            return _by_first_line(path, text)
    except UnusableError as reason:
        return str(reason)
    except DataError as error:
        cause = str(error).removeprefix(str(path)).lstrip(":, ").removesuffix(".")
        return _unknown(path) if "not plain text" in cause else cause
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
