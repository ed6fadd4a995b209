"""A project: its config, and which of its genomes the store has read and searched.

Snakemake calls this while it plans, so it needs no library that Snakemake does not.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinloom.errors import DataError, StoreError, UsageError, suggest
from kinloom.orthology.settings import Request
from kinloom.project.config import load_collection
from kinloom.project.genome import DIGEST_CACHE, Genome, KeyedGenome, file_digests, path_key
from kinloom.store.checksums import read_cache
from kinloom.store.inspection import Needs
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers
from kinloom.store.rejections import with_own_paths
from kinloom.store.sources import Sources

if TYPE_CHECKING:
    from kinloom.homology.hits import PairHits

MAX_NAMED = 20


def list_names(names: Sequence[str]) -> str:
    return _first_of(names, len(names))


def _first_of(names: Iterable[str], count: int) -> str:
    more = f" and {count - MAX_NAMED:,} more" if count > MAX_NAMED else ""
    return ", ".join(islice(names, MAX_NAMED)) + more or "none"


class Project:
    """The project in `folder`. Its genomes' paths stay as the config has them."""

    def __init__(
        self,
        config_files: Sequence[Path],
        overrides: Mapping[str, Any] | None = None,
        folder: Path = Path(),
    ) -> None:
        self.folder = folder
        self.store = Store(folder / Store.root)
        self.collection = load_collection(
            config_files, overrides or {}, folder, lambda file: path_key(file) in self._last_digests
        )
        self.homology = self.store.homology(self.collection.search)
        # After an upgrade a run finds genes anew, and until then queries use the earlier ones.
        self.is_planning = False
        # What planning has found damaged or outdated in the store. It counts as missing.
        self.unusable: set[Path] = set()

    @cached_property
    def sources(self) -> Sources:
        return Sources.load(self.store)

    @cached_property
    def _last_digests(self) -> dict[str, str]:
        # The cache also has files that no finished run has recorded, such as those of release 0.2.
        cached = read_cache(self.folder / DIGEST_CACHE).items()
        return {path_key(Path(path)): digest for path, (_, digest) in cached} | self.sources.digests

    @cached_property
    def _done_markers(self) -> dict[Path, frozenset[str]]:
        done_markers = DoneMarkers(self.homology).read()
        return {path: keys for path, keys in done_markers.items() if path not in self.unusable}

    def holds(self, path: Path) -> bool:
        return path not in self.unusable and path.exists()

    def _with_digests(self, genome: Genome, present: Mapping[Path, str]) -> KeyedGenome:
        archived = tuple(path for path in genome.paths if path not in present)
        digests = {
            path: present.get(path) or self._last_digests.get(path_key(path), "")
            for path in genome.paths
        }
        keyed = KeyedGenome(genome, digests, archived)
        can_be_read = genome.libraries or not archived
        if (self.is_planning and can_be_read) or self.store.genes(keyed.key).exists():
            return keyed
        earlier = self.sources.tables.get(keyed.source_key, keyed.source_key)
        return replace(keyed, earlier_key=earlier) if self.store.genes(earlier).exists() else keyed

    def keyed(self, names: Sequence[str]) -> dict[str, KeyedGenome]:
        genomes = self.collection.genomes
        for name in names:
            if name not in genomes:
                raise UsageError(f"the config has no genome `{name}`.{suggest(name, genomes)}")
        paths = (path for name in names for path in genomes[name].paths)
        present = file_digests((p for p in paths if (self.folder / p).is_file()), self.folder)
        return {name: self._with_digests(genomes[name], present) for name in names}

    @cached_property
    def genomes(self) -> dict[str, KeyedGenome]:
        return self.keyed(list(self.collection.genomes))

    @cached_property
    def keys(self) -> dict[str, str]:
        return {name: genome.key for name, genome in self.genomes.items()}

    def needs(self) -> Needs:
        assemblies = {key for genome in self.genomes.values() if (key := genome.assembly_key)}
        subsets, genomes = list(self.collection.subsets), sorted(set(self.keys.values()))
        return Needs(sorted(assemblies), genomes, self.homology.name, subsets)

    def has_genes(self, genome: KeyedGenome) -> bool:
        assembled = not genome.assembly_key or self.holds(self.store.assembly(genome.assembly_key))
        return assembled and self.holds(self.store.genes(genome.key))

    def summary(self, genome: KeyedGenome) -> dict[str, Any]:
        from kinloom.store.genomes import load_summary

        return with_own_paths(load_summary(self.store.genes(genome.key)), genome.paths)

    def done_marker_for(self, genomes: Collection[KeyedGenome]) -> Path | None:
        keys = {genome.key for genome in genomes}
        covering = (path for path, covered in self._done_markers.items() if keys <= covered)
        return next(covering, None) if all(map(self.has_genes, genomes)) else None

    def searched_keys(self, names: Sequence[str]) -> dict[str, str]:
        """The keys of genomes of which every pair must have been searched."""
        genomes = self.keyed(names)
        if not self.done_marker_for(genomes.values()):
            raise StoreError(
                f"not all pairs of {list_names(list(genomes))} have been searched with the "
                "present files and settings. Run the workflow first."
            )
        return {name: genome.key for name, genome in genomes.items()}

    def pair_hits(self, query: str, target: str) -> "PairHits":
        from kinloom.homology.hits import read_pair

        keys = self.searched_keys([query, target])
        pair = read_pair(self.homology, keys[query], keys[target], self.collection.search.evalue)
        for name, genes in ((query, pair.query_ids), (target, pair.target_ids)):
            if not genes:
                cause = self.summary(self.keyed([name])[name])["rejected"]
                raise DataError(f"{name} is rejected, so it has no hits: {cause}")
        return pair

    def request(self, subset: str) -> Request:
        chosen = self.collection.subset(subset)
        keys = {name: self.keys[name] for name in chosen.genomes}
        return Request(subset, keys, chosen.settings, self.collection.search)

    def searched_request(self, subset: str) -> Request:
        """Looks at the files of that subset's genomes only."""
        chosen = self.collection.subset(subset)
        keys = self.searched_keys(chosen.genomes)
        return Request(subset, keys, chosen.settings, self.collection.search)

    @cached_property
    def _by_done_markers(self) -> dict[frozenset[Path], list[str]]:
        """Two genomes have been searched if they share a done marker. Such groups are few."""
        groups = defaultdict(list)
        for name, key in self.keys.items():
            holding = (path for path, covered in self._done_markers.items() if key in covered)
            groups[frozenset(holding if self.has_genes(self.genomes[name]) else ())].append(name)
        return groups

    @property
    def new_genomes(self) -> list[str]:
        return self._by_done_markers.get(frozenset(), [])

    def describe_search(self) -> str:
        """Names the new genomes, and the new pairs, a genome with itself included."""
        groups = sorted(self._by_done_markers.items(), key=lambda group: len(group[0]))
        apart = [
            (names, others)
            for number, (done_markers, names) in enumerate(groups)
            for other_done_markers, others in groups[number:]
            if not done_markers & other_done_markers
        ]
        count = sum(
            len(names) * (len(names) + 1) // 2 if names is others else len(names) * len(others)
            for names, others in apart
        )
        pairs = (
            f"{name} x {other}"
            for names, others in apart
            for number, name in enumerate(names)
            for other in (others[number:] if names is others else others)
        )
        new = self.new_genomes
        return (
            f"New genomes ({len(new):,}): {list_names(new)}\n"
            f"New pairs ({count:,}): {_first_of(pairs, count)}"
        )
