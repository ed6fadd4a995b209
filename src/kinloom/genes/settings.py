"""What decides a genome's genes, besides the content of its files."""

from dataclasses import dataclass

from kinloom.errors import UsageError

# Part of the cache key: raise it whenever the same files could give other genes or another summary.
READER_VERSION: int = 2

# NCBI's translation tables, less those in which a stop codon can also be an amino acid.
GENETIC_CODES = (*range(1, 7), *range(9, 17), *range(21, 27), 29, 30, 32, 33)
ISOFORM_CHOICES = ("longest", "all")


@dataclass(frozen=True)
class GeneSettings:
    genetic_code: int | None = None  # None: as the annotation says, or inferred from the sequence
    isoforms: str = "longest"
    accession: str | None = None  # which genome of an NCBI Datasets zip
    meta: bool = False  # a metagenome may hold any amount of eukaryotic DNA

    def __post_init__(self) -> None:
        if self.genetic_code not in (None, *GENETIC_CODES):
            codes = ", ".join(map(str, GENETIC_CODES))
            raise UsageError(f"genetic_code is {self.genetic_code!r}; choose one of {codes}.")
        if self.isoforms not in ISOFORM_CHOICES:
            raise UsageError(f"isoforms is {self.isoforms!r}; choose longest or all.")
