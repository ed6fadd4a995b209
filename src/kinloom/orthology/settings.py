"""What decides a subset's orthogroups. Snakemake reads this while it plans."""

from dataclasses import dataclass
from typing import Literal

from kinloom.errors import UsageError

# Raise it when a change alters the groups, so that stored ones are worked out again.
ORTHOLOGY_VERSION = 2

Method = Literal["species", "strains", "rbh", "components"]

STRAIN_IDENTITY = 70
# The least percentage of the genomes that have a group, as in Roary.
CLASSES = {"core": 99, "soft core": 95, "shell": 15, "cloud": 0}


@dataclass(frozen=True)
class OrthologySettings:
    method: Method = "species"
    identity: float | None = None  # hits under this percentage are not used

    def __post_init__(self) -> None:
        if self.identity and self.identity <= 1:
            raise UsageError(f"`identity` is a percentage. Write {100 * self.identity:g}.")

    @property
    def least_identity(self) -> float:
        usual = STRAIN_IDENTITY if self.method == "strains" else 0
        return float(usual if self.identity is None else self.identity)
