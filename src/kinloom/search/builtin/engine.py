"""The built-in engine as the farm sees it. Numba is imported only once there is work."""

from kinloom.errors import UsageError
from kinloom.search.engine import Cutoff, SymmetricDatabase
from kinloom.search.sequences import Sequences

SENSITIVITIES = ("default", "high")


class BuiltinEngine:
    symmetric = True
    threaded = False
    # Target windows are gathered once per block, which pays when a bucket holds many query seeds.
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
