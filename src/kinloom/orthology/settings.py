"""The settings and genomes that determine a subset's orthogroups.

Snakemake imports this while it plans, so it uses no heavy library.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from kinloom import __version__
from kinloom.errors import UsageError
from kinloom.search.settings import SearchSettings
from kinloom.store.layout import content_key

# Raise it when a change alters the groups, so that stored ones are computed again.
ORTHOLOGY_VERSION = 2

Method = Literal["species", "strains", "rbh", "components"]

STRAIN_IDENTITY = 70  # the default `identity` of the method `strains`
# Pangenome classes, each with the minimum percentage of genomes that have the group (Roary's).
CLASSES = {"core": 99, "soft core": 95, "shell": 15, "cloud": 0}


@dataclass(frozen=True)
class OrthologySettings:
    method: Method = "species"
    identity: float | None = None  # hits under this percentage are not used

    def __post_init__(self) -> None:
        if self.identity and self.identity <= 1:
            raise UsageError(f"`identity` is a percentage. Write {100 * self.identity:g}.")

    @property
    def min_identity(self) -> float:
        default = STRAIN_IDENTITY if self.method == "strains" else 0
        return float(default if self.identity is None else self.identity)


@dataclass(frozen=True)
class Request:
    """What the config asks for one subset."""

    subset: str
    genomes: dict[str, str]  # gene table keys, by genome name
    settings: OrthologySettings
    search: SearchSettings

    @property
    def key(self) -> str:
        return content_key(__version__, ORTHOLOGY_VERSION, asdict(self))

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Request":
        settings, search = OrthologySettings(**given["settings"]), SearchSettings(**given["search"])
        return cls(given["subset"], given["genomes"], settings, search)
