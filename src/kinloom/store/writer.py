"""The one writer of hits: it commits finished blocks, and merges small segments."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from kinloom.errors import OvertakenError, StoreError
from kinloom.search.blocks import Block
from kinloom.search.settings import SearchSettings
from kinloom.store.catalogue import Catalogue, as_bits
from kinloom.store.ledger import Ledger
from kinloom.store.manifest import Manifest, Segment
from kinloom.store.runs import core_seconds, spell_duration
from kinloom.store.segments import Encoded, Segments, as_hits, encode_hits

LARGE_SEGMENT_ROWS = 1 << 20
MAX_SMALL_SEGMENTS = 64
TAKEOVER_ATTEMPTS = 50


class Writer:
    def __init__(self, manifest: Manifest) -> None:
        """Become the store's writer, and clear away what a killed one left half done."""
        self.manifest = manifest
        self._segments = Segments(manifest.homology)
        self.publish_and_sweep()

    @classmethod
    def take_over(cls, homology: Path) -> "Writer":
        """The later of two writers wins, as the earlier is most often left from a killed run."""
        for _ in range(TAKEOVER_ATTEMPTS):
            with suppress(OvertakenError):
                return cls(Manifest.load(homology))
        return cls(Manifest.load(homology))

    def publish_and_sweep(self) -> None:
        present = list(self._segments.folder.glob("*"))
        # The earlier writer cannot publish after this, so its unlisted files will never be used.
        self.manifest.publish()
        listed = self.manifest.files
        for path in present:
            if path.name not in listed:
                path.unlink(missing_ok=True)

    def commit(self, finished: list[tuple[Block, Encoded]]) -> None:
        """Hits and their ledger entry appear together or not at all. A repeat changes nothing."""
        ledger = self.manifest.ledger
        for block, encoded in finished:
            queries, targets = as_bits(block.numbers), as_bits(block.shared.numbers)
            if ledger.missing(queries, targets):
                ledger.add(queries, targets)
                if encoded.rows:
                    covers = Ledger({targets: queries}).as_json()
                    self.manifest.hits.append(self._segments.write("hits", encoded, covers))
        self.manifest.publish()
        if len(self.small_segments()) > MAX_SMALL_SEGMENTS:
            self.merge()

    def finish(self, sequences: int) -> None:
        # A symmetric engine searches one triangle. Recording the square keeps the ledger small.
        self.manifest.ledger.add(sequences, sequences)
        self.publish_and_sweep()
        self.merge()

    def small_segments(self) -> list[Segment]:
        return [segment for segment in self.manifest.hits if segment.rows < LARGE_SEGMENT_ROWS]

    def merge(self) -> None:
        while len(small := self.small_segments()) > 1:
            chosen: list[Segment] = []
            while small and sum(segment.rows for segment in chosen) < LARGE_SEGMENT_ROWS:
                chosen.append(small.pop(0))
            self.replace(chosen, pa.concat_tables(map(self._segments.read, chosen)))

    def replace(self, old: list[Segment], rows: pa.Table) -> None:
        """Put one segment with these rows in the place of some."""
        hits = [segment for segment in self.manifest.hits if segment not in old]
        if len(rows):
            covers = Ledger.union([segment.covers for segment in old]).as_json()
            hits.append(self._segments.write("hits", encode_hits(as_hits(rows)), covers))
        self.manifest.hits = hits
        self.publish_and_sweep()


def confirm_version(homology: Path, settings: SearchSettings) -> str:
    """The installed tool's version. A folder of hits never mixes two versions' results."""
    engine = settings.make_engine()
    installed = engine.version()
    manifest = Manifest.load(homology)
    if manifest.ledger.queries_by_targets and installed != manifest.tool_version:
        residues = len(Catalogue(manifest).sequences().letters)
        seconds = core_seconds(homology, settings, residues**2 / (2 if engine.symmetric else 1))
        raise StoreError(
            f"the hits in {homology} come from {manifest.tool_version}, but {installed} is "
            "installed, and versions are never mixed. Either put the earlier version back, or "
            f"move that folder away and run again, which searches all {residues:,} residues anew "
            f"in about {spell_duration(seconds)} on one core."
        )
    return installed
