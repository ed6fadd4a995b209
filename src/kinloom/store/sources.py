"""Which input files the stored genomes came from, so that those files can be archived."""

from dataclasses import asdict, dataclass, field

from kinloom.store.backups import source_versions
from kinloom.store.checksums import checked_json, read_checked_json
from kinloom.store.layout import Store


@dataclass(frozen=True)
class Sources:
    digests: dict[str, str] = field(default_factory=dict)  # of each path's content
    # The gene table last made from some content and settings, by whichever version of Kinloom.
    tables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, store: Store) -> "Sources":
        return cls(**source_versions(store.sources).read(read_checked_json)[1] or {})

    def add_to(self, store: Store) -> None:
        versions = source_versions(store.sources)
        number, known = versions.newest(), Sources.load(store)
        merged = Sources(known.digests | self.digests, known.tables | self.tables)
        if merged != known:
            versions.publish(
                number + 1, lambda path: path.write_bytes(checked_json(asdict(merged)))
            )
