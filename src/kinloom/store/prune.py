"""Dropping what no configured genome needs.

Every step leaves a sound store, and a later prune finds whatever an interrupted one has left.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from kinloom.files import DRAFT, remove
from kinloom.store.catalogue import Catalogue, as_numbers
from kinloom.store.checksums import QUARANTINED
from kinloom.store.genomes import load_genes
from kinloom.store.inspection import Needs
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers
from kinloom.store.manifest import Manifest, Segment
from kinloom.store.segments import Segments
from kinloom.store.writer import Writer


@dataclass(frozen=True)
class Prunable:
    what: str
    size: int  # bytes; estimated for rows within a segment
    drop: Callable[[], None]


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if not file.is_dir())


def unneeded_files(what: str, paths: Iterable[Path]) -> Iterator[Prunable]:
    if paths := sorted(paths):
        yield Prunable(f"{what}: {len(paths):,}", sum(map(_size, paths)), partial(remove, paths))


class _Hits:
    """One set of hits, cut down to the proteins of some genomes. Protein numbers stay."""

    def __init__(self, store: Store, keys: list[str], homology: Path) -> None:
        self._manifest = manifest = Manifest.load(homology)
        self._keys, self._segments = set(keys), Segments(homology)
        self._catalogue = Catalogue(manifest)
        self.genomes = sorted(manifest.genomes.keys() - self._keys)
        self._needed = self._needed_proteins(store)
        self._lengths = self._catalogue.sequences().lengths
        self._unneeded = (self._lengths > 0) & ~self._needed
        everything = manifest.hits if not self._needed.all() else []
        unneeded_rows = {
            segment: int((~self._needed_rows(segment)).sum()) for segment in everything
        }
        self._unneeded_rows = {segment: count for segment, count in unneeded_rows.items() if count}

    def _needed_proteins(self, store: Store) -> np.ndarray:
        """Gene tables count too, as a genome that is not yet searched may share stored proteins."""
        manifest = self._manifest
        trial = Catalogue(manifest)
        for key in self._keys:
            genes = load_genes(store.genes(key), ["gene_id", "protein"])
            if manifest.contents.get(key) != genes.summary["content"]:
                trial.add(f"{key} pending", genes.table)
        listed = [name for key in self._keys for name in (key, f"{key} pending") if name in trial]
        numbers = as_numbers(trial.carried_by(map(trial.genome, listed)))
        return np.isin(np.arange(manifest.protein_count), numbers)

    def _needed_rows(self, segment: Segment) -> np.ndarray:
        pairs = self._segments.read(segment, ["query", "target"])
        return self._needed[pairs["query"].to_numpy()] & self._needed[pairs["target"].to_numpy()]

    def prunable(self) -> Iterator[Prunable]:
        def size(segment: Segment) -> int:
            return _size(self._segments.folder / segment.file)

        manifest, proteins = self._manifest, int(self._unneeded.sum())
        files = self._segments.folder.glob("[!.]*.parquet")
        if unlisted := {path.name for path in files} - manifest.files:
            # Only a writer may remove them: a job that still runs may be about to list one.
            total = sum(_size(self._segments.folder / file) for file in unlisted)
            what = f"segments that {manifest.homology} does not list: {len(unlisted):,}"
            yield Prunable(what, total, self._sweep)
        if self.genomes or proteins or self._unneeded_rows:
            share = self._lengths[self._unneeded].sum() / max(1, self._lengths.sum())
            total = round(share * sum(map(size, manifest.proteins)))
            total += sum(size(manifest.genomes[key]) for key in self.genomes)
            total += sum(
                size(each) * rows // each.rows for each, rows in self._unneeded_rows.items()
            )
            counts = (
                f"genomes: {len(self.genomes):,}, proteins: {proteins:,}, "
                f"hits: {sum(self._unneeded_rows.values()):,}"
            )
            yield Prunable(f"from {manifest.homology}, {counts}", total, self._drop)

    def _sweep(self) -> None:
        Writer(self._manifest)

    def _drop(self) -> None:
        writer, catalogue = Writer(self._manifest), self._catalogue
        done_markers = DoneMarkers(self._manifest.homology)
        for genomes in done_markers.read().values():
            if not genomes <= self._keys and genomes & self._keys:
                done_markers.write(genomes & self._keys)
        done_markers.remove(lambda genomes: not genomes <= self._keys)

        # Proteins go first. Otherwise an interruption could leave a protein with half its hits.
        for key in self.genomes:
            catalogue.forget(key)
        for position, column in enumerate(list(catalogue.protein_columns("protein"))):
            numbers = catalogue.numbers_in(position)
            if (unneeded := self._unneeded[numbers.start : numbers.stop]).any():
                catalogue.rewrite(position, pc.if_else(unneeded, "", column).to_pylist())
        catalogue.save()
        for segment in self._unneeded_rows:
            writer.replace(
                [segment], self._segments.read(segment).filter(self._needed_rows(segment))
            )
        writer.publish_and_sweep()
        writer.merge()


def survey(store: Store, needs: Needs, other_settings: bool, with_hits: bool) -> Iterator[Prunable]:
    """In the order in which to drop it: whole files first, to make room on a full disk."""
    others = [each for each in store.homologies() if other_settings and each.name != needs.homology]
    assemblies, genomes = set(needs.assemblies), set(needs.genomes)

    def leftovers(pattern: str) -> set[Path]:
        # A subset may have any name, and its label history is never dropped.
        return set(store.root.rglob(pattern)) - set(store.label_histories())

    yield from unneeded_files("drafts left by killed jobs", leftovers(f"{DRAFT}*"))
    yield from unneeded_files("damaged files in quarantine", leftovers(f"*{QUARANTINED}{'?' * 6}"))
    for homology in others:
        yield Prunable(f"all of {homology}", _size(homology), partial(remove, [homology]))
    yield from unneeded_files(
        "assemblies", (f for f in store.assemblies() if f.name not in assemblies)
    )
    yield from unneeded_files(
        "gene tables", (f for f in store.gene_tables() if f.stem not in genomes)
    )
    for homology in store.homologies():
        if with_hits and homology not in others:
            yield from _Hits(store, needs.genomes, homology).prunable()
