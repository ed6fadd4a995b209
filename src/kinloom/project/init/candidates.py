"""Candidate config entries, and the genome names that are derived from their files and folders."""

import functools
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from kinloom.project.text import normalised

LeftOut = dict[Path, str]  # the reason for each file

# Ranks, best first. Annotations hold the most. A user's own proteins are preferred to an assembly,
# since gene calling does not suit eukaryotes.
RANKS = {
    "annotation": 0,  # in a zip
    "GenBank": 0,
    "EMBL": 1,
    "GFF3": 2,
    "GTF": 3,
    "proteins": 4,
    "assembly": 5,
    "reads": 6,
}

MAX_NAME_CHARACTERS = 60

_EXTENSIONS = re.compile(
    r"(\.(f(ast)?q|f(ast)?a|f[nfa]a|fas|fsa|mfa|pep|aa|gb(ff|k|f)?|genbank|embl|gff3?|gtf|seq|txt))*"
    r"(\.(gz|bgz|bz2|xz|zst))?$",
    re.I,
)
# What databases and assemblers add to say which of a genome's files this is.
_FILE_ROLE = re.compile(
    r"([._-](genomic|genome|assembly|contigs|scaffolds|final|protein|proteins|proteome|pep|all"
    r"|translated_cds|dna(_[sr]m)?|toplevel|primary_assembly|annotation|genes|hypotheticals"
    r"|patric))+$",
    re.I,
)
_ACCESSION = re.compile(r"GC[AF]_\d{9}\.\d+(?=_|$)")
# Names that programs give to every genome. A folder further up then has the genome's own name.
_GENERIC_NAME = re.compile(
    r"|genomic|genomes?|assembly|assemblies|contigs?|scaffolds?|final|proteins?|proteome|genes"
    r"|annotation|sequences?|reads?|raw|fastq|data|out|output|results?|before_rr"
    r"|spades|shovill|megahit|unicycler|flye|bakta|prokka",
    re.I,
)


@dataclass(eq=False)
class Candidate:
    """Files that could be a genome's entry. A genome may have several: reads, FASTA, GenBank."""

    base_name: str  # from base_name_of; it may be neither valid nor unique as a genome's name
    folder: Path  # the folder in which that name was found
    files: dict[str, Path] = field(default_factory=dict)  # by config key
    libraries: list[list[Path]] = field(default_factory=list)
    rank: int = 0  # of several candidates for one genome, the lowest is taken
    sample_number: str = ""  # tells apart reads that a sequencer gave the same name
    accession: str = ""  # which genome of a zip

    @property
    def paths(self) -> list[Path]:
        return [*self.files.values(), *(file for library in self.libraries for file in library)]

    @property
    def shown_paths(self) -> list[Path]:
        """Its files as they are listed for the user: a zip's genome is a folder in the zip."""
        return [path / self.accession for path in self.paths]

    def describe(self) -> str:
        if self.files:
            return " and ".join(self.files)
        pairs = sum(len(library) == 2 for library in self.libraries)
        counts = {"pair": pairs, "single file": len(self.libraries) - pairs}
        parts = (f"{n} {unit}{'s' * (n > 1)}" for unit, n in counts.items() if n)
        return f"reads, {' and '.join(parts)}"


def stem_of(path: Path) -> str:
    return _EXTENSIONS.sub("", path.name, count=1)


@functools.cache
def _is_prokka_default(stem: str, folder: Path) -> bool:
    """Prokka names its files by the date, in a folder that holds nothing else."""
    is_dated = re.fullmatch(r"PROKKA_\d{8}", stem)
    return bool(is_dated) and all(file.name.startswith(stem) for file in folder.glob("[!.]*"))


def base_name_of(path: Path, stem: str | None = None) -> tuple[str, Path]:
    """The name that all files of one genome share, and the folder in which it was found.

    `stem` replaces the file's own, for reads whose mate and lane were removed from it.
    """
    folder, stem = path.parent, stem_of(path) if stem is None else stem
    stem = "prokka" if _is_prokka_default(stem, folder) else stem
    above = ((each.name, each.parent) for each in (folder, *folder.parents))
    for text, parent in [(stem, folder), *above]:
        if accession := _ACCESSION.match(text):
            return accession[0], parent
        if not _GENERIC_NAME.fullmatch(base_name := _FILE_ROLE.sub("", normalised(text))):
            return base_name, parent
    return stem, folder


def split_accession(text: str) -> tuple[str, str]:
    """GCA or GCF, and the number that an assembly has in both. Empty for any other text."""
    found = re.match(r"(GC[AF])_(\d{9})(?!\d)", text)
    return (found[1], found[2]) if found else ("", "")


def as_name(base_name: str) -> str:
    """A valid genome name. Normalising keeps an é that macOS spells as two characters."""
    words = re.findall(r"[\w.+-]+", normalised(base_name))
    return "_".join(words).strip("_.+-")[:MAX_NAME_CHARACTERS] or "genome"


def take_name(wanted: str, taken: set[str]) -> str:
    """The name, or else NAME_2 and so on. It is added to `taken`, which holds case-folded names."""
    endings = (f"_{number}" if number > 1 else "" for number in count(1))
    choices = (wanted[: MAX_NAME_CHARACTERS - len(ending)] + ending for ending in endings)
    name = next(choice for choice in choices if choice.casefold() not in taken)
    taken.add(name.casefold())
    return name
