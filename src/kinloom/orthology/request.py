"""What a subset's orthogroups are made from. Snakemake reads this while it plans."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from kinloom.files import atomic
from kinloom.homology.layout import Layout, content_key
from kinloom.homology.seals import condemn, sealed_json, unsealed
from kinloom.orthology.settings import ORTHOLOGY_VERSION, OrthologySettings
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


@dataclass(frozen=True)
class Request:
    subset: str
    genomes: dict[str, str]  # keys by name
    settings: OrthologySettings
    search: SearchSettings

    def as_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Request":
        given = json.loads(text)
        settings, search = OrthologySettings(**given["settings"]), SearchSettings(**given["search"])
        return cls(given["subset"], given["genomes"], settings, search)

    def history(self, layout: Layout) -> Path:
        return layout.labels(self.subset)

    def path(self, layout: Layout) -> Path:
        """Where the workflow keeps it. A new name there tells Snakemake that results are stale."""
        key = content_key(ORTHOLOGY_VERSION, self.as_json())
        return self.history(layout) / "requests" / f"{key}.json"

    def save(self, layout: Layout, subsets: list[str]) -> None:
        """`subsets` names all that the config has, by which a renamed one is recognised."""
        path = self.path(layout)
        for earlier in path.parent.glob("*.json"):
            earlier.unlink(missing_ok=True)
        with atomic(path) as draft:
            draft.write_text(sealed_json({"request": self.as_json(), "subsets": subsets}))

    @classmethod
    def load(cls, path: Path) -> tuple["Request", list[str]]:
        try:
            saved = unsealed(json.loads(path.read_bytes()))
        except ValueError as error:
            raise condemn(path, error) from error
        return cls.from_json(saved["request"]), saved["subsets"]
