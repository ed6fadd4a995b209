"""Finding the files under the paths that a user gives, and recognising each from its content.

Each recogniser returns an InputFile, or else the reason for leaving the file out.
"""

import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from kinloom.assembly.settings import MAX_READ_LENGTH
from kinloom.errors import DataError, UsageError
from kinloom.genes.model import Part
from kinloom.genes.readers.contig_names import AnnotatedContig
from kinloom.genes.readers.datasets import genomes_in, is_zip
from kinloom.genes.readers.fasta import parse_fasta
from kinloom.genes.readers.gff_rows import parse_gff
from kinloom.genes.readers.text import FIRST_CONTENT_LINE, TextFile, format_of, open_text
from kinloom.project import DEFAULT_CONFIG

FileId = tuple[int, int]
Kind = Literal["reads", "assembly", "proteins", "GenBank", "EMBL", "GFF3", "GTF", "zip"]

MAX_FILES = 500_000
# Working folders of Kinloom, SPAdes and MEGAHIT, which are skipped if they lie beside this file.
_WORK_FOLDERS = {
    DEFAULT_CONFIG: "config|logs|results|store|work",
    Path("spades.log"): r"K\d+|corrected|misc|mismatch_corrector|pipeline_state|tmp",
    Path("final.contigs.fa"): "intermediate_contigs|tmp",
}

SAMPLE_CHARACTERS = 200_000
COMPARED_READS = 20
MAX_INDEX_READ_LENGTH = 24
SAMPLED_CDS_PER_CONTIG = 10
NOT_DATA = "not FASTQ, FASTA, GenBank, EMBL, GFF3 or GTF"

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
_REASONS_BY_SUFFIX = {
    r"\.(zip|tar|tgz|7z|rar)(\.\w{2,3})?$": "an archive; unpack it",
    r"\.(bam|cram|sra)$": "packed reads; convert them to FASTQ",
    r"\.(f(ast|[na])?[aq]|gb(ff|k)?|embl|gff3?|gtf)(\.(gz|bz2|xz|zst))?$": (
        "its content is not what its name says; it may be damaged, or not UTF-8"
    ),
}


def file_id(path: Path) -> FileId | None:
    """Device and inode, which are the same by any path or link. None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def absolute(path: Path) -> Path:
    """Links stay as they were typed, unless a `..` follows one."""
    plain = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would follow the links)
    return plain if file_id(plain) == file_id(path) else path.resolve()


def _walk(folder: Path, visited: set[FileId | None]) -> Iterator[Path]:
    visited.add(file_id(folder))
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder  # to be reported as unreadable
        return
    work = [names for marker, names in _WORK_FOLDERS.items() if file_id(folder / marker)]
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises without permission)
            yield entry
        elif file_id(entry) not in visited and not re.fullmatch("|".join(work), entry.name):
            yield from _walk(entry, visited)


def find_files(given: Sequence[Path]) -> list[Path]:
    """Each file once, under the first path that leads to it."""
    found: dict[object, Path] = {}
    for path in given:
        if file_id(path) is None:
            raise UsageError(f"there is no file or folder {str(path)!r}. Check the path.")
        for file in _walk(absolute(path), set()) if path.is_dir() else [absolute(path)]:
            found.setdefault(file_id(file) or file, file)
            if len(found) > MAX_FILES:
                raise UsageError(f"there are over {MAX_FILES:,} files. Name a smaller folder.")
    return sorted(found.values())


@dataclass(frozen=True)
class InputFile:
    """A recognised file, with what is needed to pair it with its mate or its assembly."""

    path: Path
    kind: Kind
    # Reads
    read_names: tuple[str, ...] = ()  # of the first reads, without mate numbers
    mates: frozenset[int] = frozenset()  # as the headers number them; both if interleaved
    lane: int | None = None
    # Annotations
    has_sequence: bool = False
    # For each contig, its declared length and a few CDS rows, with the rightmost one last.
    contigs: dict[str, AnnotatedContig] = field(default_factory=dict)
    # Zips
    genomes: dict[str, str] = field(default_factory=dict)  # the kind of each accession


def _recognise_fastq(path: Path, sample: str) -> InputFile | str:
    lines = sample.lstrip().split("\n")
    headers, bases = lines[0:-3:4], lines[1::4]
    if re.match(r"@(HD|SQ)\t", lines[0]):
        return "SAM; convert it to FASTQ"
    if max(map(len, bases), default=0) > MAX_READ_LENGTH:
        return "long reads; assemble them elsewhere, and give the assembly"
    if not headers or not lines[2].startswith("+"):
        return "not FASTQ with four lines a record"
    if max(map(len, bases)) <= MAX_INDEX_READ_LENGTH:
        return "index reads, or too short to assemble"
    headers = headers[:COMPARED_READS]
    mate_numbers = filter(None, map(_MATE_IN_HEADER.match, headers))
    lane = _LANE_IN_HEADER.match(headers[0])
    return InputFile(
        path,
        "reads",
        read_names=tuple(_AFTER_READ_NAME.sub("", header, count=1) for header in headers),
        mates=frozenset(int(number[1] or number[2]) for number in mate_numbers),
        lane=int(lane[1]) if lane else None,
    )


def _recognise_fasta(path: Path, sample: str) -> InputFile | str:
    whole_records = sample.rpartition("\n>")[0] if len(sample) == SAMPLE_CHARACTERS else ""
    is_typical = len(whole_records) > SAMPLE_CHARACTERS // 2
    fasta = parse_fasta(TextFile(path, io.StringIO(whole_records if is_typical else sample)), None)
    if fasta.alphabet == "protein":
        return InputFile(path, "proteins")
    half = len(fasta.sequences) / 2
    if half >= 2 and (
        sum(bool(_WHOLE_GENE.fullmatch(sequence)) for sequence in fasta.sequences) > half
        or sum(bool(_RNA_GENE.search(text)) for text in fasta.descriptions) > half
    ):
        return "genes or transcripts, not a genome's assembly"
    length, count = Counter(map(len, fasta.sequences)).most_common(1)[0]
    if count > max(half, 100) and length <= MAX_READ_LENGTH:
        return "reads as FASTA; give them as FASTQ"
    return InputFile(path, "assembly")


def _recognise_flat_file(
    path: Path, text: TextFile, start: str, first_line: str, kind: Kind
) -> InputFile | str:
    if re.search(r"\s\d+ (aa|AA)\b", first_line):
        return "GenPept or UniProt records; give the proteins as FASTA"
    has_genes = has_sequence = False
    for block in chain([start], text.blocks()):
        has_genes |= bool(re.search(r"^(?:FT)?[ \t]+CDS[ \t]", block, re.M))
        has_sequence |= bool(re.search(r"^(?:[ \t]*\d+ [A-Za-z]{10}|SQ) ", block, re.M))
        if has_genes and has_sequence:
            break
    if not has_genes:
        return f"{kind} with no genes (CDS); give the genome as FASTA"
    return InputFile(path, kind, has_sequence=has_sequence)


def _recognise_gff(path: Path, text: TextFile, start: str) -> InputFile | str:
    """A regular expression finds ordinary CDS rows quickly. Failing that, the full parser runs."""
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
            gff = parse_gff(again, with_fasta=False)
        is_gtf = gff.is_gtf
        for each in gff.coding:
            coding[each.part.contig].append((each.part, each.phase or 0))
    if not coding:
        return "GFF3 or GTF with no genes (CDS)"
    contigs = {
        name: AnnotatedContig(
            lengths.get(name), [*rows[:: 1 + len(rows) // SAMPLED_CDS_PER_CONTIG], max(rows)]
        )
        for name, rows in coding.items()
    }
    return InputFile(path, "GTF" if is_gtf else "GFF3", has_sequence=has_sequence, contigs=contigs)


def _recognise_zip(path: Path) -> InputFile | str:
    try:
        return InputFile(path, "zip", genomes=genomes_in(path))
    except DataError:
        if path.suffix.lower() != ".zip":  # a spreadsheet is a zip file too
            return _reason_from_name(path)
        raise


def _reason_from_name(path: Path) -> str:
    """Why an unrecognised file is left out. If its suffix suggests data, the reason is specific."""
    remedies = (
        why for ending, why in _REASONS_BY_SUFFIX.items() if re.search(ending, path.name, re.I)
    )
    return next(remedies, NOT_DATA)


def _recognise_text(path: Path, text: TextFile) -> InputFile | str:
    start = next(text.blocks(), "")
    sample = start[:SAMPLE_CHARACTERS]
    if not sample.strip():
        return "empty"
    first_line = found[1] if (found := FIRST_CONTENT_LINE.search(sample)) else ""
    match found_format := format_of(first_line):
        case "FASTQ":
            return _recognise_fastq(path, sample)
        case "FASTA":
            return _recognise_fasta(path, sample)
        case "GenBank" | "EMBL":
            return _recognise_flat_file(path, text, start, first_line, found_format)
        case "a Git LFS pointer":
            return "a Git LFS pointer; fetch its content"
        case "GTF":
            return _recognise_gff(path, text, start)
        # Nine columns alone do not make GFF3, as any wide table has them.
        case "GFF3" | None if (
            first_line.startswith("##gff")
            or _CDS_ROW.search(start)
            or _NAMED_AS_GFF.search(path.name)
        ):
            return _recognise_gff(path, text, start)
        case _:
            return _reason_from_name(path)


def recognise(path: Path) -> InputFile | str:
    """The file's kind, or why it is of no use. Only annotations are read to their end."""
    try:
        if path.is_dir():
            return "a folder that may not be read"
        if not path.is_file():  # reading a pipe would empty it, or wait for ever
            return "not a regular file" if path.exists() else "a broken link"
        if is_zip(path):
            return _recognise_zip(path)
        with open_text(path) as text:
            return _recognise_text(path, text)
    except DataError as error:
        cause = str(error).removeprefix(str(path)).lstrip(":, ").removesuffix(".")
        return _reason_from_name(path) if "not plain text" in cause else cause
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
