"""What a subset's orthogroups are made from. Snakemake reads this while it plans."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kinloom import __version__
from kinloom.homology.layout import Layout, content_key
from kinloom.homology.seals import FOLDER_SEAL, unsealed
from kinloom.orthology.settings import ORTHOLOGY_VERSION, OrthologySettings
from kinloom.orthology.spare import copies_of_newest
from kinloom.search.settings import SearchSettings

RESULTS = Path("results/orthology")
RESULT_FILES = (
    "Orthogroups.tsv",
    "Orthogroups.txt",
    "Orthogroups.GeneCount.tsv",
    "Orthogroups_UnassignedGenes.tsv",
    "Orthogroups_SingleCopyOrthologues.txt",
    "Comparative_Genomics_Statistics/Statistics_Overall.tsv",
    "Comparative_Genomics_Statistics/Statistics_PerSpecies.tsv",
    "Comparative_Genomics_Statistics/Orthogroups_SpeciesOverlaps.tsv",
    "gene_presence_absence.csv",
    "gene_presence_absence.Rtab",
    "summary_statistics.txt",
    "cafe_counts.tsv",
    "genes.parquet",
    "groups.tsv",
    "genomes.tsv",
    "label_changes.tsv",
    "identity.tsv",
    "tree.nwk",
    "summary.json",
)


def _table_digests(update: Path) -> list[str]:
    with suppress(OSError, ValueError):
        listed = unsealed(json.loads((update / FOLDER_SEAL).read_bytes()))
        return [digest for name, digest in listed.items() if name.endswith(".parquet")]
    return []


@dataclass(frozen=True)
class Request:
    subset: str
    genomes: dict[str, str]  # keys by name
    settings: OrthologySettings
    search: SearchSettings

    def history(self, layout: Layout) -> Path:
        return layout.labels(self.subset)

    @property
    def key(self) -> str:
        return content_key(__version__, ORTHOLOGY_VERSION, asdict(self))

    def results_key(self, layout: Layout, manifest: Mapping[str, Any]) -> str:
        """Of all that the subset's files are made from: also its genes and its label history."""
        contents = [manifest.get("contents", {}).get(key) for key in sorted(self.genomes.values())]
        copies = [copy for copy in copies_of_newest(self.history(layout)) if copy.exists()]
        labels = [(int(copy.name), _table_digests(copy)) for copy in copies[:1]]
        return content_key(self.key, manifest.get("tool_version"), contents, labels)

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Request":
        settings, search = OrthologySettings(**given["settings"]), SearchSettings(**given["search"])
        return cls(given["subset"], given["genomes"], settings, search)
