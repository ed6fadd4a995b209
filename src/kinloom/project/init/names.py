"""Genome names from the names of files and folders."""

import functools
import re
from itertools import count
from pathlib import Path

from kinloom.project.text import tidy

LONGEST_NAME = 60

_EXTENSIONS = re.compile(
    r"(\.(f(ast)?q|f(ast)?a|f[nfa]a|fas|fsa|mfa|pep|aa|gb(ff|k|f)?|genbank|embl|gff3?|gtf|seq|txt))*"
    r"(\.(gz|bgz|bz2|xz|zst))?$",
    re.I,
)
# What databases and assemblers add to say which of a genome's files this is.
_ROLE = re.compile(
    r"([._-](genomic|genome|assembly|contigs|scaffolds|final|protein|proteins|proteome|pep|all"
    r"|translated_cds|dna(_[sr]m)?|toplevel|primary_assembly|annotation|genes|hypotheticals"
    r"|patric))+$",
    re.I,
)
_ACCESSION = re.compile(r"GC[AF]_\d{9}\.\d+(?=_|$)")
# The same for every genome that a program writes; a folder further up tells them apart.
_SAYS_NOTHING = re.compile(
    r"|genomic|genomes?|assembly|assemblies|contigs?|scaffolds?|final|proteins?|proteome|genes"
    r"|annotation|sequences?|reads?|raw|fastq|data|out|output|results?|before_rr"
    r"|spades|shovill|megahit|unicycler|flye|bakta|prokka",
    re.I,
)


def stem_of(path: Path) -> str:
    return _EXTENSIONS.sub("", path.name, count=1)


@functools.cache
def _is_prokka_default(stem: str, folder: Path) -> bool:
    """Prokka names its files by the date, in a folder that holds nothing else."""
    is_dated = re.fullmatch(r"PROKKA_\d{8}", stem)
    return bool(is_dated) and all(file.name.startswith(stem) for file in folder.glob("[!.]*"))


def label_of(stem: str, folder: Path) -> tuple[str, Path]:
    """What all files of one genome have in common, and the folder in which that was found."""
    stem = "prokka" if _is_prokka_default(stem, folder) else stem
    for text, place in [
        (stem, folder),
        *((each.name, each.parent) for each in (folder, *folder.parents)),
    ]:
        if accession := _ACCESSION.match(text):
            return accession[0], place
        if not _SAYS_NOTHING.fullmatch(label := _ROLE.sub("", tidy(text))):
            return label, place
    return stem, folder


def split_accession(text: str) -> tuple[str, str]:
    """GCA or GCF, and the number that an assembly has in both. Empty for any other text."""
    found = re.match(r"(GC[AF])_(\d{9})(?!\d)", text)
    return (found[1], found[2]) if found else ("", "")


def as_name(label: str) -> str:
    # macOS spells é as two characters, of which the second is no letter.
    words = re.findall(r"[\w.+-]+", tidy(label))
    return "_".join(words).strip("_.+-")[:LONGEST_NAME] or "genome"


class Names:
    """Gives out names that differ in more than case."""

    def __init__(self, taken: list[str]) -> None:
        self._taken = {name.casefold() for name in taken}

    def is_free(self, name: str) -> bool:
        return name.casefold() not in self._taken

    def take(self, wanted: str) -> str:
        endings = (f"_{number}" if number > 1 else "" for number in count(1))
        choices = (wanted[: LONGEST_NAME - len(ending)] + ending for ending in endings)
        name = next(filter(self.is_free, choices))
        self._taken.add(name.casefold())
        return name
