"""Committing finished blocks to the store, and merging small commits."""

import pyarrow as pa

from kinloom.homology.ledger import as_bits
from kinloom.homology.manifest import Manifest
from kinloom.homology.segments import Encoded, Segment, Segments, as_hits, encode_hits
from kinloom.search.blocks import Block

LARGE_SEGMENT_ROWS = 1 << 20
MOST_SMALL_SEGMENTS = 64


class Writer:
    def __init__(self, manifest: Manifest) -> None:
        """Take over the store, and clear away what a killed writer left half done."""
        self._manifest = manifest
        self._segments = Segments(manifest.homology)
        present = list(self._segments.folder.glob("*"))
        # Whoever wrote those files can publish nothing after this, so the unlisted ones are waste.
        manifest.publish()
        listed = manifest.files
        for path in present:
            if path.name not in listed:
                path.unlink(missing_ok=True)

    def commit(self, finished: list[tuple[Block, Encoded]]) -> None:
        """Hits and their ledger entry appear together or not at all. A repeat changes nothing."""
        ledger = self._manifest.ledger
        for block, encoded in finished:
            rectangle = as_bits(block.numbers), as_bits(block.shared.numbers)
            if ledger.missing(*rectangle):
                ledger.add(*rectangle)
                if encoded.rows:
                    self._manifest.hits.append(self._segments.write("hits", encoded))
        self._manifest.publish()
        if len(self._small_segments()) > MOST_SMALL_SEGMENTS:
            self._merge()

    def finish(self, sequences: int) -> None:
        # A symmetric engine fills one triangle; stating the square keeps the ledger one rectangle.
        self._manifest.ledger.add(sequences, sequences)
        self._manifest.publish()
        self._merge()

    def _small_segments(self) -> list[Segment]:
        return [segment for segment in self._manifest.hits if segment.rows < LARGE_SEGMENT_ROWS]

    def _merge(self) -> None:
        while len(small := self._small_segments()) > 1:
            chosen: list[Segment] = []
            while small and sum(segment.rows for segment in chosen) < LARGE_SEGMENT_ROWS:
                chosen.append(small.pop(0))
            hits = as_hits(pa.concat_tables(map(self._segments.read, chosen)))
            kept = [segment for segment in self._manifest.hits if segment not in chosen]
            self._manifest.hits = [*kept, self._segments.write("hits", encode_hits(hits))]
            self._manifest.publish()
            for segment in chosen:
                (self._segments.folder / segment.file).unlink(missing_ok=True)
