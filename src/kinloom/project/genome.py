"""What the config says of one genome, and the keys under which its results are stored."""

import json
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import KinloomError
from kinloom.files import sha256_of
from kinloom.genes.settings import READER_VERSION, GeneSettings
from kinloom.project.text import user_path
from kinloom.store.checksums import examine_changed
from kinloom.store.layout import content_key
from kinloom.store.sources import Sources

DIGEST_CACHE = Path("work/digests.json")
SEQUENCE_KEYS = ("proteins", "annotation", "assembly")
# Keys hold this in place of the assembler's version, so that an upgrade keeps stored assemblies,
# whose gene IDs people cite.
KEY_VERSION = 1
# A setting with this value is left out of an assembly's key. Never edit these: a default that is
# changed must differ from its value here, so that the key changes too.
OMITTED_FROM_ASSEMBLY_KEY = {
    "min_contig_length": 200,
    "max_depth": 150,
    "trim": True,
    "meta": False,
}


def file_digests(paths: Iterable[Path], folder: Path = Path()) -> dict[Path, str]:
    return examine_changed(paths, sha256_of, folder / DIGEST_CACHE, folder)


def path_key(path: Path) -> str:
    """Once a file is gone, nothing tells in which form the disk had the accents of its name."""
    return unicodedata.normalize("NFC", str(path))


@cache
def _gene_caller() -> str:
    return f"Pyrodigal {version('pyrodigal')}"


@dataclass(frozen=True)
class Genome:
    name: str
    files: Mapping[str, Path]  # by SEQUENCE_KEYS
    libraries: list[list[Path]]  # of reads, each one file or a pair
    gene_settings: GeneSettings
    assembly_settings: AssemblySettings

    @classmethod
    def from_entry(cls, name: str, entry: Mapping[str, Any], folder: Path = Path()) -> "Genome":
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
            {key: user_path(entry[key], folder) for key in SEQUENCE_KEYS if key in entry},
            [
                [user_path(file, folder) for file in as_list(library)]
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
class KeyedGenome:
    """A genome with the digests of its files. Its name and their paths are in no key."""

    genome: Genome
    digests: Mapping[Path, str]
    archived: tuple[Path, ...] = ()  # files that are gone; their digests are as last seen
    earlier_key: str | None = None  # of the genes that an earlier version found, if those are used

    @property
    def libraries(self) -> list[list[Path]]:
        """Its read libraries, sorted by content so that the config's order does not matter."""
        return sorted(self.genome.libraries, key=lambda files: [self.digests[f] for f in files])

    @property
    def paths(self) -> list[Path]:
        """Its files, in an order that is the same for all genomes with this key."""
        return [*self.genome.files.values(), *(file for each in self.libraries for file in each)]

    @property
    def assembly_key(self) -> str | None:
        if not self.genome.libraries:
            return None
        content = [[self.digests[file] for file in library] for library in self.libraries]
        settings = {
            name: value
            for name, value in asdict(self.genome.assembly_settings).items()
            if value != OMITTED_FROM_ASSEMBLY_KEY.get(name)
        }
        return content_key(KEY_VERSION, content, settings)

    @property
    def source_key(self) -> str:
        """A key of the files and settings, without any version. Format 1 named tables by it."""
        content = {kind: self.digests[file] for kind, file in self.genome.files.items()}
        defaults = vars(GeneSettings())
        chosen = dict(vars(self.genome.gene_settings).items() - defaults.items())
        chosen.pop("meta", None)  # it can only decide a rejection
        return content_key(KEY_VERSION, content or self.assembly_key, chosen)

    @property
    def key(self) -> str:
        caller = _gene_caller() if self.genome.kind in ("reads", "assembly") else None
        settings = vars(self.genome.gene_settings)
        return self.earlier_key or content_key(READER_VERSION, caller, self.source_key, settings)

    def confirm_unchanged(self) -> None:
        """A result must not be stored under the key of what its input was at planning."""
        for path, digest in file_digests(self.genome.paths).items():
            if digest != self.digests[path]:
                raise KinloomError(
                    f"{path} changed while it was being used. Run again once it is complete."
                )

    def as_json(self) -> str:
        """All that a job needs to know, so that no job reads a config that may have changed."""
        genome = self.genome
        entry = {**genome.files, "reads": genome.libraries}
        entry |= vars(genome.gene_settings) | vars(genome.assembly_settings)
        digests = {str(path): self.digests[path] for path in genome.paths}
        given = [genome.name, entry, digests, self.archived, self.earlier_key]
        return json.dumps(given, default=str)

    @classmethod
    def from_json(cls, text: str) -> "KeyedGenome":
        name, entry, digests, archived, earlier_key = json.loads(text)
        digests = {Path(path): digest for path, digest in digests.items()}
        return cls(Genome.from_entry(name, entry), digests, tuple(map(Path, archived)), earlier_key)


def sources_of(genomes: Collection[KeyedGenome]) -> Sources:
    digests = {path_key(path): digest for each in genomes for path, digest in each.digests.items()}
    return Sources(digests, {each.source_key: each.key for each in genomes})
