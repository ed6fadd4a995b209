"""What every reader returns: contigs and candidate genes, before isoforms are chosen."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from kinloom.genes.readers.fasta import Fasta
from kinloom.genes.table import Suspicion

Key = TypeVar("Key")
Value = TypeVar("Value")

_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBVDH", b"TGCAYRMKVBHD")
_CIRCULAR_IN_HEADER = re.compile(r"\b(?:circular=(?:true|yes|y)|topology=circular)\b", re.I)


class Part(NamedTuple):
    """A stretch of a contig, counted from 1 with both ends included."""

    contig: str
    start: int
    end: int
    strand: str  # "+" or "-"

    @property
    def length(self) -> int:
        return self.end - self.start + 1


@dataclass
class Contig:
    length: int
    bases: bytes  # empty if a GenBank record leaves its sequence out
    circular: bool = False


Contigs = dict[str, Contig]  # by name


@dataclass(slots=True)
class Gene:
    ids: list[str]  # the IDs that the file offers, best first
    line_number: int = 0
    name: str | None = None
    product: str | None = None
    protein_id: str | None = None
    parts: list[Part] = field(default_factory=list)  # in the order of translation
    phase: int = 0  # bases before the first whole codon
    phase_is_given: bool = True
    partial_start: bool = False  # the 5' end is missing
    partial_end: bool = False
    genetic_code: int | None = None
    transl_except: str = ""  # the text of its transl_except qualifiers
    protein: str = ""  # readers fill this in only if the file has the translation
    protein_differs: bool = False  # from the plain translation of its parts
    locus: str | None = None  # shared by the isoforms of one gene
    locus_is_certain: bool = False  # otherwise isoforms must also overlap, as tags get reused
    ncbi_gene: str | None = None  # GeneID and locus tag, shared by copies on alternate scaffolds
    skip_reason: str | None = None


@dataclass
class ParsedGenome:
    """A genome while it is being read. Each step of `ingest` adds to it or changes it."""

    source: str = "assembly"  # as in the summary of a table of genes
    genes: list[Gene] = field(default_factory=list)
    contigs: Contigs = field(default_factory=dict)
    renamed_contigs: dict[str, str] = field(default_factory=dict)  # new name -> name as given
    warnings: list[str | Suspicion] = field(default_factory=list)

    def add_contigs(self, names: Sequence[str], contigs: Sequence[Contig]) -> list[str]:
        """Set the contigs, and return their names, made unique."""
        unique = make_unique(names)
        self.contigs = dict(zip(unique, contigs, strict=True))
        self.renamed_contigs = {
            new: given for new, given in zip(unique, names, strict=True) if new != given
        }
        if self.renamed_contigs:
            self.warnings.append(
                f"Repeated contig names were made unique: {first_few(list(self.renamed_contigs))}."
            )
        return unique

    def add_assembly(self, fasta: Fasta) -> None:
        contigs = [
            Contig(len(bases), bases, bool(_CIRCULAR_IN_HEADER.search(description)))
            for bases, description in zip(fasta.sequences, fasta.descriptions, strict=True)
        ]
        self.add_contigs(fasta.ids, contigs)
        if fasta.skipped:
            empty = first_few([name for name, _ in fasta.skipped])
            self.warnings.append(f"Empty contigs were left out: {empty}.")


def reverse_complement(bases: bytes) -> bytes:
    return bases.translate(_COMPLEMENT)[::-1]


def make_unique(names: Sequence[str]) -> list[str]:
    """The first of each name stays; later ones become NAME~2, NAME~3 and so on."""
    given = set(names)
    uses: Counter[str] = Counter()
    unique = []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}~{uses[name]}" in given:
            uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name}~{uses[name]}")
    return unique


def grouped(pairs: Iterable[tuple[Key, Value]]) -> defaultdict[Key, list[Value]]:
    """The values of each key, in the order in which they come."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def first_few(names: Sequence[str], shown: int = 3) -> str:
    """For messages: "a, b, c and 7 more"."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def span(gene: Gene, contigs: Contigs) -> Part:
    """The gene's extent on its first contig. Across the origin, it ends past the contig's end."""
    first = gene.parts[0]
    if len(gene.parts) == 1:
        return first
    length = contigs[first.contig].length
    parts = [part for part in gene.parts if part.contig == first.contig]
    if all(part.strand == first.strand for part in parts):
        leftmost, rightmost = (
            (parts[0], parts[-1]) if first.strand == "+" else (parts[-1], parts[0])
        )
        meet_at_origin = leftmost.end == length and rightmost.start == 1
        if meet_at_origin or leftmost.start - rightmost.start > length / 2:
            return first._replace(start=leftmost.start, end=rightmost.end + length)
    return first._replace(
        start=min(part.start for part in parts), end=max(part.end for part in parts)
    )
