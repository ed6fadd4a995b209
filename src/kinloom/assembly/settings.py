"""The options that change an assembly. None means: take it from the reads."""

from dataclasses import dataclass

from kinloom.errors import UsageError

# Recorded in stats.json: raise it whenever results change.
ASSEMBLER_VERSION = 3

MIN_K = 15
MAX_K = 127
MAX_READ_LENGTH = 1000
MAX_FRAGMENT_LENGTH = 20_000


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
        if self.k is not None and not (MIN_K <= self.k <= MAX_K and self.k % 2):
            raise UsageError(f"k is {self.k}; give an odd number from {MIN_K} to {MAX_K}.")
        if self.insert_size is not None and not 1 <= self.insert_size <= MAX_FRAGMENT_LENGTH:
            raise UsageError(f"insert_size is {self.insert_size}; give 1 to {MAX_FRAGMENT_LENGTH}.")
        minima = {"min_count": 1, "min_contig_length": 1, "max_depth": 0}
        for name, minimum in minima.items():
            value = getattr(self, name)
            if value is not None and value < minimum:
                raise UsageError(f"{name} is {value}; give {minimum} or more.")
