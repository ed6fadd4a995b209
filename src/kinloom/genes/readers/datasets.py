"""The genomes in an NCBI Datasets zip. Members are read as streams, never written to disk."""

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
from kinloom.genes.model import first_few, grouped
from kinloom.genes.readers.text import open_text

KINDS = ("annotation", "assembly", "proteins")  # best first

# A package that was unpacked and zipped again may have any folders above these.
_MEMBER = re.compile(r"(?:.*/)?(GC[AF]_\d{9}\.\d{1,4})/([^./][^/]*?)(?:\.gz)?")
_ROLES = {".gbff": "genbank", ".gff": "gff", ".gtf": "gtf", ".fna": "dna", ".faa": "proteins"}
_NOT_THE_GENOME = re.compile(r"(?:cds|rna)(?:_from_genomic)?\.fna$")
_MAX_ACCESSIONS_SHOWN = 20


@dataclass(frozen=True)
class GenomeFiles:
    """The files to read for one genome, under the config keys that they stand for."""

    annotation: Source | None = None
    assembly: tuple[Source, ...] = ()  # older packages have a file for each chromosome
    proteins: Source | None = None


_FilesByRole = dict[str, list[zipfile.Path]]


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def genomes_in(path: Path) -> dict[str, str]:
    """The best of KINDS for each accession, sorted. An assembly and its RefSeq copy are one."""
    with _open_zip(path) as archive:
        genomes = _files_by_accession(path, archive)
        return {name: _kinds(genomes[name])[0] for name in _one_per_assembly(genomes)}


@contextmanager
def open_genome(path: Path, kind: str, accession: str | None) -> Iterator[GenomeFiles]:
    """The files in the zip that give one genome as `kind`. They can be read within the block."""
    with _open_zip(path) as archive:
        genomes = _files_by_accession(path, archive)
        listed = _one_per_assembly(genomes)
        if not accession and len(listed) > 1:
            raise DataError(
                f"{path}: this package has {len(listed):,} genomes "
                f"({first_few(listed, _MAX_ACCESSIONS_SHOWN)}). Choose one with `accession`."
            )
        named = [name for name in genomes if accession in (None, name, name.partition(".")[0])]
        if not named:
            raise DataError(
                f"{path}: {accession} is not in this package, which has "
                f"{first_few(sorted(genomes), _MAX_ACCESSIONS_SHOWN)}. Correct `accession`."
            )
        named.sort(key=lambda name: _preference(name, genomes[name]), reverse=True)
        for name in named:
            if kind in _kinds(genomes[name]):
                yield _files_for(genomes[name], kind)
                return
        raise DataError(
            f"{path}: this package has no {kind} for {named[0]}. Give it under "
            f"`{_kinds(genomes[named[0]])[0]}`, or download it again with "
            "`--include genome,gbff,protein`."
        )


def _open_zip(path: Path) -> zipfile.ZipFile:
    with reading_compressed(path):
        return zipfile.ZipFile(path)


def _files_by_accession(path: Path, archive: zipfile.ZipFile) -> dict[str, _FilesByRole]:
    found: dict[str, _FilesByRole] = defaultdict(dict)
    seen = set()
    sizes: Counter[str] = Counter()
    for name in sorted(set(archive.namelist())):
        member = _MEMBER.fullmatch(name)
        role = member and _ROLES.get(Path(member[2]).suffix)
        if member and role and not _NOT_THE_GENOME.search(member[2]):
            files = found[member[1]].setdefault(role, [])
            if (member[1], member[2]) not in seen:  # a zip may hold two copies of a package
                files.append(_checked_member(archive, name))
            seen.add((member[1], member[2]))
            sizes[member[1]] += archive.getinfo(name).file_size
            if sizes[member[1]] > limits.MAX_UNZIPPED_BYTES:
                raise DataError(
                    f"{path}: {member[1]} unpacks to over the limit of "
                    f"{limits.MAX_UNZIPPED_BYTES:,} bytes. Unpack the zip and give its files."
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


def _checked_member(archive: zipfile.ZipFile, name: str) -> zipfile.Path:
    """Refuse a zip bomb. The declared size can be trusted, as zipfile never returns more."""
    entry = archive.getinfo(name)
    is_encrypted, max_ratio = entry.flag_bits & 1, limits.MAX_COMPRESSION_RATIO
    if is_encrypted or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        problem = "is encrypted, or compressed by another method than deflate"
    elif entry.file_size > max(max_ratio * entry.compress_size, limits.MAX_LINE_CHARACTERS):
        problem = f"unpacks to over the limit of {max_ratio} times its packed size"
    else:
        return zipfile.Path(archive, name)
    raise DataError(f"{archive.filename}: {name!r} {problem}. Unpack the zip and give its files.")


def _kinds(files: _FilesByRole) -> list[str]:
    return [kind for kind in KINDS if getattr(_files_for(files, kind), kind)]


def _files_for(files: _FilesByRole, kind: str) -> GenomeFiles:
    dna = tuple(files.get("dna", ()))
    if kind == "assembly":
        return GenomeFiles(assembly=dna)
    if kind == "proteins":
        return GenomeFiles(proteins=next(iter(files.get("proteins", [])), None))
    tables = files.get("gff", []) + files.get("gtf", [])
    # NCBI makes a GenBank file for every assembly, and the other two only for annotated ones.
    for genbank in files.get("genbank", []):
        if tables or "proteins" in files or not dna or _has_cds(genbank):
            return GenomeFiles(annotation=genbank, assembly=dna)
    return GenomeFiles(annotation=tables[0], assembly=dna) if tables and dna else GenomeFiles()


def _has_cds(genbank: zipfile.Path) -> bool:
    with open_text(genbank) as text:
        return any("\n     CDS " in "\n" + block for block in text.blocks())


def _preference(name: str, files: _FilesByRole) -> tuple[int, bool, int]:
    """Greater is better: the best kind of file, then RefSeq, then the newest version."""
    version = int(name.partition(".")[2])
    return -KINDS.index(_kinds(files)[0]), name.startswith("GCF"), version


def _one_per_assembly(genomes: dict[str, _FilesByRole]) -> list[str]:
    """The better of GCA_n and GCF_n, which share their number but not always their version."""
    by_number = grouped((name[4:13], name) for name in genomes)
    return sorted(
        max(names, key=lambda name: _preference(name, genomes[name]))
        if len(names) > 1
        else names[0]  # _preference may have to read a GenBank file
        for names in by_number.values()
    )
