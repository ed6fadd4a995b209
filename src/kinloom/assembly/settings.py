"""The options that change an assembly. None means: take it from the reads."""

from dataclasses import dataclass

from kinloom.errors import UsageError

# Recorded in stats.json: raise it whenever results change.
ASSEMBLER_VERSION = 3

SMALLEST_K = 15
LARGEST_K = 127
LONGEST_READ = 1000
LONGEST_FRAGMENT = 20_000


@dataclass(frozen=True)
class AssemblySettings:
    k: int | None = None
    min_count: int | None = None  # k-mers seen less often are errors
    min_contig_length: int = 200
    insert_size: int | None = None  # the mean length of a pair's fragment
    max_depth: int = 150  # deeper isolates are downsampled to this; 0 keeps every read
    trim: bool = True
    meta: bool = False

    def __post_init__(self) -> None:
        if self.k is not None and not (SMALLEST_K <= self.k <= LARGEST_K and self.k % 2):
            raise UsageError(f"k is {self.k}; give an odd number from {SMALLEST_K} to {LARGEST_K}.")
        if self.insert_size is not None and not 1 <= self.insert_size <= LONGEST_FRAGMENT:
            raise UsageError(f"insert_size is {self.insert_size}; give 1 to {LONGEST_FRAGMENT}.")
        lowest = {"min_count": 1, "min_contig_length": 1, "max_depth": 0}
        for name, least in lowest.items():
            value = getattr(self, name)
            if value is not None and value < least:
                raise UsageError(f"{name} is {value}; give {least} or more.")
