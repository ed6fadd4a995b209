"""Telling what a file holds from its content."""

import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from kinloom.assembly.settings import LONGEST_READ
from kinloom.errors import DataError
from kinloom.genes.fasta import parse_fasta
from kinloom.genes.text import Text, format_of, open_text

Kind = Literal["reads", "assembly", "proteins", "genbank", "gff3"]

SAMPLE_CHARACTERS = 200_000
COMPARED_READS = 20
LONGEST_INDEX_READ = 24
NOT_DATA = "not FASTQ, FASTA, GenBank or GFF3"

_FIRST_LINE = re.compile(r"^[ \t]*(##gff.*|[^\s;#].*)", re.M)
_CDS_ROW = re.compile(
    r"^ *([^\t\n#]+)\t[^\t\n]*\t(?:CDS|SO:0000316)\t(\d{1,12})\t.*\t(.*)", re.M | re.I
)
_REGION = re.compile(r"^##sequence-region\s+(\S+)\s+\d+\s+(\d{1,12})", re.M)
_MATE_IN_HEADER = re.compile(r"^\S+(?:/([12])(?:\s|$)|\s+([12]):[YN]:)")
_LANE_IN_HEADER = re.compile(r"^@[^:\s]+:\d+:[^:\s]+:(\d+):\d+:\d+:\d+")
_WHOLE_GENE = re.compile(rb"[ATG]TG(?:...)*T(?:AA|AG|GA)")
_RNA_GENE = re.compile(r"\[gbkey=\w*RNA\]|\b(?:[mrt]|nc)RNA\b|ribosomal RNA|^cdna ")
_REMEDIES = {
    "EMBL": "EMBL; convert it to GenBank",
    "a Git LFS pointer": "a Git LFS pointer; fetch its content",
}
_BY_NAME = {
    r"\.(zip|tar|tgz|7z|rar)(\.\w{2,3})?$": "an archive; unpack it",
    r"\.(bam|cram|sra)$": "packed reads; convert them to FASTQ",
    r"\.(f(ast|[na])?[aq]|gb(ff|k)?|gff3?)(\.(gz|bz2|xz|zst))?$": (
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
    last_starts: dict[str, int] = field(default_factory=dict)  # of a CDS, on each contig
    lengths: dict[str, int] = field(default_factory=dict)  # of contigs, where declared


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
        read_names=tuple(re.sub(r"[123]?(\s.*)?$", "", header, count=1) for header in headers),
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


def _genbank(text: Text, start: str, first_line: str) -> Known:
    if re.search(r"\s\d+ aa\b", first_line):
        raise UnusableError("GenPept; give the proteins as FASTA")
    has_genes = has_sequence = False
    for block in chain([start], text.blocks()):
        has_genes |= bool(re.search(r"^[ \t]+CDS[ \t]", block, re.M))
        has_sequence |= bool(re.search(r"^[ \t]*\d+ [A-Za-z]{10} ", block, re.M))
        if has_genes and has_sequence:
            break
    if not has_genes:
        raise UnusableError("GenBank with no genes (CDS); give the genome as FASTA")
    return Known(text.path, "genbank", has_sequence=has_sequence)


def _gff3(text: Text, start: str) -> Known:
    last_starts: dict[str, int] = {}
    lengths: dict[str, int] = {}
    has_sequence = False
    for block in chain([start], text.blocks()):
        lengths |= {unquote(contig): int(end) for contig, end in _REGION.findall(block)}
        for contig, first, attributes in _CDS_ROW.findall(block):
            if not last_starts and re.match(r'\w+ +"', attributes):
                raise UnusableError("GTF; convert it to GFF3")
            contig = unquote(contig.strip())
            last_starts[contig] = max(last_starts.get(contig, 0), int(first))
        if has_sequence := bool(re.search(r"^ *>", block, re.M)):
            break
    if not last_starts:
        raise UnusableError("GFF3 with no genes (CDS)")
    return Known(
        text.path, "gff3", has_sequence=has_sequence, last_starts=last_starts, lengths=lengths
    )


def _unknown(path: Path) -> str:
    """A name that promises data earns the file a line of its own in the listing."""
    remedies = (why for ending, why in _BY_NAME.items() if re.search(ending, path.name, re.I))
    return next(remedies, NOT_DATA)


def _by_first_line(text: Text) -> Known:
    start = next(text.blocks(), "")
    sample = start[:SAMPLE_CHARACTERS]
    if not sample.strip():
        raise UnusableError("empty")
    first_line = found[1] if (found := _FIRST_LINE.search(sample)) else ""
    match format_of(first_line):
        case "FASTQ":
            return _reads(text.path, sample)
        case "FASTA":
            return _fasta(text.path, sample)
        case "GenBank":
            return _genbank(text, start, first_line)
        # Any wide table has nine columns.
        case "GFF3" if first_line.startswith("##gff") or _CDS_ROW.search(start):
            return _gff3(text, start)
        case other:
            raise UnusableError(_REMEDIES.get(other or "") or _unknown(text.path))


def recognise(path: Path) -> Known | str:
    """The file's kind, or why it is of no use. Only annotations are read to their end."""
    try:
        if path.is_dir():
            return "a folder that may not be read"
        if not path.is_file():  # reading a pipe would empty it, or wait for ever
            return "not a regular file" if path.exists() else "a broken link"
        with open_text(path) as text:
            return _by_first_line(text)
    except UnusableError as reason:
        return str(reason)
    except DataError as error:
        cause = str(error).removeprefix(str(path)).lstrip(":, ").removesuffix(".")
        return _unknown(path) if "not plain text" in cause else cause
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
