"""Committing finished blocks to the store, and merging small commits."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from kinloom.errors import OvertakenError
from kinloom.homology.ledger import Ledger, as_bits
from kinloom.homology.manifest import Manifest
from kinloom.homology.segments import Encoded, Segment, Segments, as_hits, encode_hits
from kinloom.search.blocks import Block

LARGE_SEGMENT_ROWS = 1 << 20
MOST_SMALL_SEGMENTS = 64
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
        # Whoever wrote those files can publish nothing after this, so the unlisted ones are waste.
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
        if len(self.small_segments()) > MOST_SMALL_SEGMENTS:
            self.merge()

    def finish(self, sequences: int) -> None:
        # A symmetric engine fills one triangle; stating the square keeps the ledger one rectangle.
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
