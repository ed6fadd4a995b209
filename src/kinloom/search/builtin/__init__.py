"""The built-in protein search engine. Numba is imported only once there is work.

`database` runs the stages in order: `proteins` encodes and masks the sequences, `seeds` indexes
them, `filters` chooses the pairs to align, `regions` aligns them with `alignment` and `sweep`, and
`statistics` gives the E-values.
"""

from kinloom.errors import UsageError
from kinloom.search.engine import Cutoff, Sequences, SymmetricDatabase

# The filters' thresholds are fixed. Up to these E-values they keep over 90% of BLAST's pairs.
MAX_EVALUES = {"default": 1e-3, "high": 1e-2}
SENSITIVITIES = tuple(MAX_EVALUES)


def max_evalue(sensitivity: str, database_size: int | None = None) -> float:
    """The largest E-value cut-off that the engine accepts.

    The store counts every genome as at least 100,000 residues. In a smaller database an E-value
    means a lower score, so the limit falls too, though never below the default cut-off.
    """
    decades = 0 if database_size is None else sum(database_size < size for size in (1e5, 1e4))
    return MAX_EVALUES[sensitivity] / 10**decades


class BuiltinEngine:
    symmetric = True
    threaded = False
    # Target windows are gathered once per block, so large blocks spread that cost over more seeds.
    block_residues = 500_000
    shard_residues = 4_000_000

    def __init__(self, sensitivity: str = "default") -> None:
        if sensitivity not in SENSITIVITIES:
            raise UsageError(
                f"The built-in engine has no sensitivity {sensitivity!r}. "
                f"Choose {' or '.join(SENSITIVITIES)}."
            )
        self.sensitivity = sensitivity

    def version(self) -> str:
        return "builtin 1"

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> SymmetricDatabase:
        from kinloom.search.builtin.database import PRESETS, BuiltinDatabase

        return BuiltinDatabase(targets, cutoff, PRESETS[self.sensitivity], threads)
