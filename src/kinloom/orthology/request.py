"""What a subset's orthogroups are made from. Snakemake reads this while it plans."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from kinloom import __version__
from kinloom.orthology.settings import ORTHOLOGY_VERSION, OrthologySettings
from kinloom.search.settings import SearchSettings
from kinloom.store.layout import content_key


@dataclass(frozen=True)
class Request:
    subset: str
    genomes: dict[str, str]  # keys by name
    settings: OrthologySettings
    search: SearchSettings

    @property
    def key(self) -> str:
        return content_key(__version__, ORTHOLOGY_VERSION, asdict(self))

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Request":
        settings, search = OrthologySettings(**given["settings"]), SearchSettings(**given["search"])
        return cls(given["subset"], given["genomes"], settings, search)
