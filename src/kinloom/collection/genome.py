"""What the config says of one genome, and the keys under which its results are stored."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from kinloom.assembly.settings import AssemblySettings
from kinloom.collection.text import user_path
from kinloom.genes.settings import READER_VERSION, GeneSettings
from kinloom.homology.layout import content_key

SEQUENCE_KEYS = ("proteins", "annotation", "assembly")
# Not the assembler's version: a stored assembly, whose gene IDs people cite, outlives an upgrade.
ASSEMBLY_KEY_FORM = 1


def _chosen(settings: Any) -> dict[str, Any]:
    """Defaults stay out of keys, so that a setting added later invalidates nothing."""
    defaults = asdict(type(settings)())
    return {name: value for name, value in asdict(settings).items() if value != defaults[name]}


@dataclass(frozen=True)
class Genome:
    name: str
    files: Mapping[str, Path]  # by SEQUENCE_KEYS
    libraries: list[list[Path]]  # of reads, each one file or a pair
    gene_settings: GeneSettings
    assembly_settings: AssemblySettings

    @classmethod
    def from_entry(cls, name: str, entry: Mapping[str, Any]) -> "Genome":
        def settings(kind: Any) -> Any:
            return kind(
                **{each.name: entry[each.name] for each in fields(kind) if each.name in entry}
            )

        def as_list(value: Any) -> list[Any]:
            return value if isinstance(value, list) else [value]

        reads = as_list(entry.get("reads", []))
        is_pair = len(reads) == 2 and all(isinstance(file, str) for file in reads)
        return cls(
            name,
            {key: user_path(entry[key]) for key in SEQUENCE_KEYS if key in entry},
            [
                [user_path(file) for file in as_list(library)]
                for library in ([reads] if is_pair else reads)
            ],
            settings(GeneSettings),
            settings(AssemblySettings),
        )

    @property
    def kind(self) -> str:
        return next(iter(self.files), "reads")

    @property
    def paths(self) -> list[Path]:
        return [*self.files.values(), *(file for library in self.libraries for file in library)]


@dataclass(frozen=True)
class Keyed:
    """A genome with the digests of its files. Its name and their paths are in no key."""

    genome: Genome
    digests: Mapping[Path, str]

    @property
    def libraries(self) -> list[list[Path]]:
        """In an order that the config's order does not change."""
        return sorted(self.genome.libraries, key=lambda files: [self.digests[f] for f in files])

    @property
    def assembly_key(self) -> str | None:
        content = [[self.digests[file] for file in library] for library in self.libraries]
        settings = _chosen(self.genome.assembly_settings)
        return content_key(ASSEMBLY_KEY_FORM, content, settings) if content else None

    @property
    def key(self) -> str:
        content = {kind: self.digests[file] for kind, file in self.genome.files.items()}
        settings = _chosen(self.genome.gene_settings)
        return content_key(READER_VERSION, content or self.assembly_key, settings)

    def as_json(self) -> str:
        """All that a job needs to know, so that no job reads a config that may have changed."""
        genome = self.genome
        entry = {**genome.files, "reads": genome.libraries}
        entry |= _chosen(genome.gene_settings) | _chosen(genome.assembly_settings)
        digests = {str(path): self.digests[path] for path in genome.paths}
        return json.dumps([genome.name, entry, digests], default=str)

    @classmethod
    def from_json(cls, text: str) -> "Keyed":
        name, entry, digests = json.loads(text)
        return cls(Genome.from_entry(name, entry), {Path(p): d for p, d in digests.items()})
