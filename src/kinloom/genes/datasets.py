"""The genomes in an NCBI Datasets zip. Members are read as streams, never written to disk."""

import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kinloom.compressed import Source, reading_compressed
from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.model import some_of
from kinloom.genes.text import open_text

KINDS = ("annotation", "assembly", "proteins")  # best first

# A package that was unpacked and zipped again may have any folders above these.
_MEMBER = re.compile(r"(?:.*/)?(GC[AF]_\d{9}\.\d{1,4})/([^./][^/]*?)(?:\.gz)?")
_REPORT = re.compile(r"(?:.*/)?assembly_data_report\.jsonl")
_ROLES = {".gbff": "genbank", ".gff": "gff", ".gtf": "gtf", ".fna": "dna", ".faa": "proteins"}
_NOT_THE_GENOME = re.compile(r"(?:cds|rna)(?:_from_genomic)?\.fna$")
_ACCESSIONS_SHOWN = 20


@dataclass(frozen=True)
class Packaged:
    accession: str
    organism: str | None  # with its strain
    kind: str  # the best of KINDS that the zip holds for it


@dataclass(frozen=True)
class Members:
    """The files to read for one genome, under the config keys that they stand for."""

    annotation: Source | None = None
    assembly: tuple[Source, ...] = ()  # older packages have a file for each chromosome
    proteins: Source | None = None


_Files = dict[str, list[zipfile.Path]]  # by role


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def genomes_in(path: Path) -> list[Packaged]:
    """Sorted by accession. A GenBank assembly and its RefSeq twin count as one."""
    with _open_zip(path) as archive:
        genomes = _genomes(path, archive)
        organisms = _organisms(archive)
        return [
            Packaged(accession, organisms.get(accession), _kinds(genomes[accession])[0])
            for accession in _without_twins(genomes)
        ]


@contextmanager
def open_genome(path: Path, kind: str, accession: str | None) -> Iterator[Members]:
    """The members that give one genome as `kind`."""
    with _open_zip(path) as archive:
        genomes = _genomes(path, archive)
        listed = _without_twins(genomes)
        if not accession and len(listed) > 1:
            raise DataError(
                f"{path}: this package has {len(listed):,} genomes "
                f"({some_of(listed, _ACCESSIONS_SHOWN)}). Choose one with `accession`."
            )
        named = [name for name in genomes if accession in (None, name, name.partition(".")[0])]
        if not named:
            raise DataError(
                f"{path}: {accession} is not in this package, which has "
                f"{some_of(sorted(genomes), _ACCESSIONS_SHOWN)}. Correct `accession`."
            )
        named.sort(key=lambda name: _preference(name, genomes[name]), reverse=True)
        for name in named:
            if kind in _kinds(genomes[name]):
                yield _members(genomes[name], kind)
                return
        raise DataError(
            f"{path}: this package has no {kind} for {named[0]}. Give it under "
            f"`{_kinds(genomes[named[0]])[0]}`, or download it again with "
            "`--include genome,gbff,protein`."
        )


@contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    if not is_zip(path):
        raise DataError(f"{path}: this is no zip file. Check the path.")
    with reading_compressed(path):
        archive = zipfile.ZipFile(path)
    with archive:
        yield archive


def _genomes(path: Path, archive: zipfile.ZipFile) -> dict[str, _Files]:
    found: dict[str, _Files] = defaultdict(dict)
    seen = set()
    sizes: Counter[str] = Counter()
    for name in sorted(set(archive.namelist())):
        member = _MEMBER.fullmatch(name)
        role = member and _ROLES.get(Path(member[2]).suffix)
        if member and role and not _NOT_THE_GENOME.search(member[2]):
            files = found[member[1]].setdefault(role, [])
            if (member[1], member[2]) not in seen:  # a zip may hold two copies of a package
                files.append(_checked(archive, name))
            seen.add((member[1], member[2]))
            sizes[member[1]] += archive.getinfo(name).file_size
            if sizes[member[1]] > limits.PACKAGED_BYTES:
                raise DataError(
                    f"{path}: {member[1]} unpacks to over the limit of {limits.PACKAGED_BYTES:,} "
                    "bytes. Unpack the zip and give its files."
                )
    genomes = {name: files for name, files in found.items() if files.keys() - {"gff", "gtf"}}
    if genomes:
        return genomes
    if any(name.endswith("ncbi_dataset/fetch.txt") for name in archive.namelist()):
        raise DataError(
            f"{path}: this package is dehydrated, so it has no sequences. Unpack it, run "
            "`datasets rehydrate`, and give the files."
        )
    raise DataError(
        f"{path}: this zip file is no NCBI Datasets genome package with sequences, which has them "
        "in ncbi_dataset/data/ACCESSION/. Unpack it and give its files, or download it again "
        "with `--include genome,gbff`."
    )


def _checked(archive: zipfile.ZipFile, name: str) -> zipfile.Path:
    """zipfile gives no more than a member's declared size, and inflates it piece by piece."""
    entry = archive.getinfo(name)
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        problem = "is encrypted, or compressed by another method than deflate"
    elif entry.file_size > max(limits.MEMBER_RATIO * entry.compress_size, limits.LINE_CHARACTERS):
        problem = f"unpacks to over the limit of {limits.MEMBER_RATIO} times its packed size"
    else:
        return zipfile.Path(archive, name)
    raise DataError(f"{archive.filename}: {name!r} {problem}. Unpack the zip and give its files.")


def _kinds(files: _Files) -> list[str]:
    members = {kind: _members(files, kind) for kind in KINDS}
    return [kind for kind in KINDS if getattr(members[kind], kind)]


def _members(files: _Files, kind: str) -> Members:
    dna = tuple(files.get("dna", ()))
    if kind == "assembly":
        return Members(assembly=dna)
    if kind == "proteins":
        return Members(proteins=next(iter(files.get("proteins", [])), None))
    tables = files.get("gff", []) + files.get("gtf", [])
    # NCBI makes a GenBank file for every assembly, and the other two only for annotated ones.
    for genbank in files.get("genbank", []):
        if tables or "proteins" in files or not dna or _has_cds(genbank):
            return Members(annotation=genbank, assembly=dna)
    return Members(annotation=tables[0], assembly=dna) if tables and dna else Members()


def _has_cds(genbank: zipfile.Path) -> bool:
    with open_text(genbank) as text:
        return any("\n     CDS " in "\n" + block for block in text.blocks())


def _preference(name: str, files: _Files) -> tuple[int, bool, int]:
    version = int(name.partition(".")[2])
    return -KINDS.index(_kinds(files)[0]), name.startswith("GCF"), version


def _without_twins(genomes: dict[str, _Files]) -> list[str]:
    """Twins share their number, though not always their version."""
    twins: dict[str, list[str]] = defaultdict(list)
    for name in genomes:
        twins[name[4:13]].append(name)
    return sorted(
        max(names, key=lambda name: _preference(name, genomes[name]))
        if len(names) > 1
        else names[0]
        for names in twins.values()
    )


def _organisms(archive: zipfile.ZipFile) -> dict[str, str]:
    organisms = {}
    for name in filter(_REPORT.fullmatch, archive.namelist()):
        with open_text(_checked(archive, name)) as text:
            for line in text.lines():
                try:
                    report = json.loads(line)
                    species = report["organism"]["organismName"]
                    below = report["organism"].get("infraspecificNames", {})
                    strain = below.get("strain") or below.get("isolate") or ""
                    whole = f" {strain} ".replace("-", "") in f" {species} ".replace("-", "")
                    organisms[report["accession"]] = (
                        species if whole else f"{species} {strain}".strip()
                    )
                except (ValueError, KeyError, TypeError, AttributeError):
                    continue  # a genome can do without its organism's name
    return organisms
