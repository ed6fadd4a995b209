"""One way of giving a genome to Kinloom."""

from dataclasses import dataclass, field
from pathlib import Path

LeftOut = dict[Path, str]  # the reason for each file


@dataclass(eq=False)
class Form:
    label: str
    place: Path  # where the label was found
    files: dict[str, Path] = field(default_factory=dict)  # by config key
    libraries: list[list[Path]] = field(default_factory=list)
    rank: int = 0  # of several forms of one genome, the lowest is taken
    sample_number: str = ""  # tells apart reads that a sequencer gave the same label
    accession: str = ""  # which genome of a zip

    @property
    def paths(self) -> list[Path]:
        return [*self.files.values(), *(file for library in self.libraries for file in library)]

    @property
    def parts(self) -> list[Path]:
        """Its files, as the user is told of them: a zip's genome is a folder in it."""
        return [path / self.accession for path in self.paths]

    def describe(self) -> str:
        if self.files:
            return " and ".join(self.files)
        pairs = sum(len(library) == 2 for library in self.libraries)
        counts = {"pair": pairs, "single file": len(self.libraries) - pairs}
        parts = (f"{n} {unit}{'s' * (n > 1)}" for unit, n in counts.items() if n)
        return f"reads, {' and '.join(parts)}"


# Annotations hold the most. A user's own proteins beat called ones, and are right for eukaryotes.
GENBANK, EMBL, GFF3, GTF, PROTEINS, ASSEMBLY, READS = range(7)
RANKS = {
    "annotation": GENBANK,
    "GenBank": GENBANK,
    "EMBL": EMBL,
    "GFF3": GFF3,
    "GTF": GTF,
    "proteins": PROTEINS,
    "assembly": ASSEMBLY,
}
