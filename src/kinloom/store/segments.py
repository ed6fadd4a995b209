"""The immutable Parquet files of a homology store."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.files import atomic, sha256_of
from kinloom.parallel.arrow_memory import arrow_reader
from kinloom.search.hits import HIT_COLUMNS, Hits, concatenate, pack, take
from kinloom.store.checksums import MISMATCH, MISSING, damage_error
from kinloom.store.layout import segments_folder
from kinloom.store.ledger import Rectangles
from kinloom.store.manifest import Segment

ROWS_PER_GROUP = 32_768


@dataclass(frozen=True)
class Encoded:
    rows: int
    content: bytes


def _footer(file: pa.NativeFile) -> str:
    length = 8 + int.from_bytes(file.read_at(4, file.size() - 8), "little")
    return hashlib.sha256(file.read_at(length, file.size() - length)).hexdigest()[:16]


def encode(table: pa.Table) -> Encoded:
    ascending = {"query", "target", "sequence"} & set(table.column_names)
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        row_group_size=ROWS_PER_GROUP,
        use_dictionary=False,
        column_encoding=dict.fromkeys(ascending, "DELTA_BINARY_PACKED"),
        write_statistics=sorted(ascending),
        write_page_checksum=True,
    )
    return Encoded(table.num_rows, sink.getvalue().to_pybytes())


def encode_hits(hits: Hits) -> Encoded:
    return encode(pa.table(take(hits, np.argsort(pack(hits["query"], hits["target"])))))


def as_hits(table: pa.Table) -> Hits:
    return {name: table[name].to_numpy() for name in table.column_names}


def _may_hold(column: pq.ColumnChunkMetaData, wanted: np.ndarray) -> bool:
    return bool(wanted[column.statistics.min : column.statistics.max + 1].any())


@dataclass(frozen=True)
class Segments:
    homology: Path

    @property
    def folder(self) -> Path:
        return segments_folder(self.homology)

    def write(self, kind: str, encoded: Encoded, covers: Rectangles | None = None) -> Segment:
        # A name is never used twice, so one writer's clean-up cannot hit another's new file.
        name = f"{kind}-{uuid.uuid4().hex}.parquet"
        with atomic(self.folder / name) as draft:
            draft.write_bytes(encoded.content)
        checksum, footer = (
            hashlib.sha256(encoded.content),
            _footer(pa.BufferReader(encoded.content)),
        )
        return Segment(name, encoded.rows, checksum.hexdigest(), footer, covers or [])

    def fault(self, segment: Segment) -> str:
        """Empty if there is none."""
        try:
            return "" if sha256_of(self.folder / segment.file) == segment.sha256 else MISMATCH
        except FileNotFoundError:
            return MISSING

    def read(self, segment: Segment, columns: list[str] | None = None) -> pa.Table:
        with self._reading(segment) as path:
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() != segment.sha256:
                raise ValueError(MISMATCH)
            return pq.ParquetFile(arrow_reader(content)).read(columns)

    def read_hits(
        self,
        segment: Segment,
        queries: np.ndarray,
        targets: np.ndarray,
        columns: Sequence[str] = tuple(HIT_COLUMNS),
    ) -> Hits:
        """The rows between flagged proteins. Only pages that may hold some are read."""
        others = [name for name in columns if name not in ("query", "target")]
        found = []
        with self._reading(segment) as path, pa.OSFile(str(path)) as source:
            # Pages have checksums, but the footer, whose ranges say what to skip, has none.
            if _footer(source) != segment.footer and self.fault(segment):
                raise ValueError(MISMATCH)
            file = pq.ParquetFile(source, page_checksum_verification=True)
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                if _may_hold(group.column(0), queries) and _may_hold(group.column(1), targets):
                    pairs = as_hits(file.read_row_group(number, ["query", "target"], False))
                    rows = queries.take(pairs["query"]) & targets.take(pairs["target"])
                    if rows.any():
                        hits = pairs | as_hits(file.read_row_group(number, others, False))
                        found.append(hits if rows.all() else take(hits, np.flatnonzero(rows)))
        return concatenate(found, columns)

    @contextmanager
    def _reading(self, segment: Segment) -> Iterator[Path]:
        path = self.folder / segment.file
        try:
            yield path
        except Exception as error:  # damage shows in many ways, and the checksum has the last word
            if fault := self.fault(segment):
                raise damage_error(path, fault) from error
            raise
