"""Reading an edge list, so that each rank ends up with its share of the edges and the names."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kinloom.compressed import open_compressed, reading_compressed
from kinloom.errors import DataError
from kinloom.graph.dialect import Dialect, judge_dialect, no_edges
from kinloom.graph.names import Names
from kinloom.graph.texts import distinct, joined
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import BUFFER_BYTES, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)

BLOCK_BYTES = 2 * BUFFER_BYTES
HEAD_BYTES = 1 << 16
LONGEST_LINE = 1 << 20
MOST_VERTICES = 2**31 - 2

Block = tuple[int, bytes]  # whole lines, and the number of the first
Piece = tuple[pa.Array, np.ndarray]  # distinct names, and edges as two rows of indices into them


@dataclass
class EdgeList:
    names: Names
    ends: np.ndarray  # two rows of indices among the vertices that this rank has seen
    seen: int
    total: int  # edges on all ranks, repeats included


def _piece(sources: pa.ChunkedArray, targets: pa.ChunkedArray) -> Piece:
    names, indices = distinct(
        [chunk.cast(pa.large_binary()) for chunk in (*sources.chunks, *targets.chunks)]
    )
    names = pc.ascii_trim_whitespace(names.cast(pa.large_string()))
    letters = joined(names).tobytes()
    if not pc.binary_length(names).to_numpy().all() or any(mark in letters for mark in b"\t\r\n"):
        raise pa.ArrowInvalid("a vertex name is empty, or holds a tab or line break")
    return names.cast(pa.large_binary()), indices.reshape(2, -1)


def _parse(text: bytes, dialect: Dialect) -> Piece:
    def read(columns: int, delimiter: str, quote: str | bool) -> pa.Table:
        names = [str(column) for column in range(columns)]
        return pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=1 << 21),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quote),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_binary()), include_columns=names[:2]
            ),
        )

    if dialect.delimiter:
        return _piece(*read(dialect.columns, dialect.delimiter, '"').columns)
    lines = pc.ascii_trim_whitespace(read(1, "\1", False).column(0).cast(pa.string()))
    words = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    if pc.any(pc.not_equal(pc.list_value_length(words), dialect.columns)).as_py():
        raise pa.ArrowInvalid("lines differ in their number of words")
    return _piece(pc.list_element(words, 0), pc.list_element(words, 1))


def _parse_or_explain(path: Path, block: Block, dialect: Dialect) -> Piece:
    try:
        return _parse(block[1], dialect)
    except pa.ArrowInvalid as error:
        for number, raw in enumerate(block[1].split(b"\n"), block[0]):
            line = raw.decode(errors="replace").rstrip("\r")[:100_000]
            cells = dialect.cells(line)
            named = all(cell and "\t" not in cell for cell in cells[:2]) and "\ufffd" not in line
            if cells and not (named and len(cells) == dialect.columns):
                raise DataError(
                    f"{path}, line {number}: expected {dialect.columns} columns of UTF-8 text that "
                    f"start with two vertex names, but found {line[:60]!r}. Mend or remove it."
                ) from error
        raise DataError(f"{path}, from line {block[0]}: {error}. Check its quotes.") from error


class _Text:
    """Rank 0's view of the file."""

    def __init__(self, path: Path, header: bool | None) -> None:
        self._stream = self._read(path)
        head = next(self._stream, b"")
        self.dialect = judge_dialect(path, head, header)
        log.info("%s: taken to have %s header", path, "a" if self.dialect.has_header else "no")
        self._head, self._skipped = head, self.dialect.skipped_bytes

    @staticmethod
    def _read(path: Path) -> Iterator[bytes]:
        with open_compressed(path) as file, reading_compressed(path):
            size = HEAD_BYTES
            while text := file.read(size):
                rest = file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    raise DataError(
                        f"{path}: a line is over the limit of 1 MB. Is it an edge list?"
                    )
                yield text + rest
                size = BLOCK_BYTES

    def blocks(self) -> Iterator[Block]:
        line = 1 + self._head.count(b"\n", 0, self._skipped)
        for text in chain([self._head[self._skipped :]], self._stream):
            if text:
                yield line, text
                line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _text_pieces(world: World, path: Path, header: bool | None) -> Iterator[Piece]:
    """Rank 0 reads and deals out blocks, so that the file is read and unpacked only once."""
    with world.failing_together():
        text = _Text(path, header) if world.is_root else None
    dialect = world.comm.bcast(text and text.dialect)
    blocks = text.blocks() if text else iter(())
    while True:
        mine: list[Block] = []
        failure = None
        for rank in range(world.size) if world.is_root else ():
            try:
                dealt = list(islice(blocks, world.threads))
            except DataError as error:
                dealt, failure = [], error
            if rank:
                world.comm.send(dealt, rank)
            else:
                mine = dealt
        if not world.is_root:
            mine = world.comm.recv(source=0)
        with world.failing_together():
            if failure:
                raise failure
            pieces = world.map(lambda block: _parse_or_explain(path, block, dialect), mine)
        if not add_up(world, len(mine)):
            return
        yield from pieces


def _parquet_pieces(world: World, path: Path) -> list[Piece]:
    import pyarrow.parquet as pq

    def read(group: int) -> Piece:
        table = pq.ParquetFile(path).read_row_group(group, columns, use_threads=False)
        return _piece(*(column.cast(pa.string()).fill_null("") for column in table.columns))

    with world.failing_together():
        try:
            file = pq.ParquetFile(path)
            columns = file.schema_arrow.names[:2]
            if len(set(columns)) < 2:
                raise pa.ArrowInvalid("there is only one column")
            return world.map(read, range(world.rank, file.num_row_groups, world.size))
        except (pa.ArrowException, OSError) as error:
            raise DataError(
                f"{path}: {error}. Give Parquet whose first two columns name each edge's vertices."
            ) from error


def read_edges(world: World, path: Path, header: bool | None = None) -> EdgeList:
    """Collective. Edges are undirected, and columns after the second are ignored."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1" and path.suffix.lower() not in (".tsv", ".csv", ".txt")
    pieces = _parquet_pieces(world, path) if is_parquet else list(_text_pieces(world, path, header))
    sizes = [indices.shape[1] for _, indices in pieces]
    total = int(add_up(world, sum(sizes)))
    seen, merged = distinct([names for names, _ in pieces])
    places = np.split(merged, np.cumsum([len(names) for names, _ in pieces], dtype=int))
    ends = np.empty((2, sum(sizes)), np.int32)
    starts = offsets_of(np.array(sizes))

    def renumber(piece: int) -> None:
        for side, indices in enumerate(pieces[piece][1]):
            places[piece].take(
                indices, out=ends[side, starts[piece] : starts[piece + 1]], mode="clip"
            )

    world.map(renumber, range(len(pieces)))
    with world.failing_together():
        if not total:
            raise no_edges(path)
    names = Names(world, seen)
    with world.failing_together():
        if names.count > MOST_VERTICES:
            raise DataError(f"{path} is over the limit of {MOST_VERTICES:,} vertices.")
    log.info("%s: %s edges, %s vertices", path, f"{total:,}", f"{names.count:,}")
    return EdgeList(names, ends, len(seen), total)
