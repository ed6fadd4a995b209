"""Reading an edge list, so that each rank ends up with its share of the edges and the names.

A text file's delimiter and header are detected from its first lines.
"""

import csv
import logging
import re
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
from kinloom.graph.names import NameDictionary, VertexNames, name_bytes
from kinloom.parallel.arrow_memory import arrow_reader
from kinloom.parallel.exchange import BUFFER_BYTES, add_up
from kinloom.parallel.world import World

log = logging.getLogger(__name__)


BLOCK_BYTES = BUFFER_BYTES // 2
HEAD_BYTES = 1 << 16
MAX_LINE_BYTES = 1 << 20
MAX_VERTICES = 2**31 - 2
PARQUET_BATCH_ROWS = 1 << 18
SAMPLE_LINES = 2000  # for detecting a header

_MISSING = {"", ".", "-", "na", "n/a", "nan", "inf", "-inf", "none", "null"}
_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:[#%].*)?\r?\n)*")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"]*"')
_END_WORD = r"(source|target|src|dst|from|to|start|end|head|tail|query|subject|[qs]seqid)"
_NODE_WORD = r"(node|vertex|gene|protein|id|name)"
_HEADING = re.compile(
    rf"{_END_WORD}([ _.]?{_NODE_WORD})*|{_NODE_WORD}[ _.]?({_END_WORD}|[12ab])", re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    """How a text edge list is laid out."""

    delimiter: str | None  # None: runs of white space
    columns: int
    skipped_bytes: int  # comments and the header


def _no_edges(path: Path) -> DataError:
    return DataError(f"{path}: there are no edges in it. Check that it is complete.")


def _cells(line: str, delimiter: str | None) -> list[str]:
    """Split a line. One with an unclosed quote or a stray carriage return counts as one cell."""
    if delimiter is None or not line.strip():
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _delimiter(line: str) -> str | None:
    # A comma may lie in a weight, or in the attributes that NetworkX writes after two words.
    words = line.split(" ")
    if len(words) > 2 and (all(map(_NUMBER.fullmatch, words[:2])) or words[2].startswith("{")):
        return "\t" if "\t" in line else None
    return next((mark for mark in "\t,;" if mark in _QUOTED.sub("", line)), None)


def _looks_like_header(first: list[str], others: list[list[str]]) -> bool:
    def numbers(cells: list[str]) -> list[bool]:
        return [bool(_NUMBER.fullmatch(cell)) for cell in cells]

    if any(numbers(first)) or any(name in row[:2] for row in others for name in first[:2]):
        return False
    second = others[0] if others else []
    extra = zip(first[2:], numbers(second[2:]), strict=False)
    if numbers(second[:2]) == [True, True] or any(
        is_number and cell.lower() not in _MISSING for cell, is_number in extra
    ):
        return True
    # "gene1, gene2" is a header, unless the next row has names such as gene3.
    stem = first[0].rstrip("0123456789")
    is_series = stem != first[0] and any(cell.rstrip("0123456789") == stem for cell in second[:2])
    return all(map(_HEADING.fullmatch, first[:2])) and not is_series


def detect_dialect(path: Path, head: bytes, header: bool | None) -> Dialect:
    """`head` is the file's start, in whole lines. With `header` of None, a header is detected."""
    found = _COMMENTS.match(head)
    start = found.end() if found else 0
    first, *others = head[start:].split(b"\n")[:SAMPLE_LINES]
    if b"\0" in first or b"\r" in first.rstrip() or head.startswith(b"%%MatrixMarket"):
        raise DataError(
            f"{path} is not a plain edge list. Save it as UTF-8 text with one edge on each line."
        )
    if not first.strip():
        raise _no_edges(path)
    lines = [line.decode(errors="replace").strip("\r") for line in (first, *others) if line.strip()]
    delimiter = _delimiter(lines[0])
    cells, *rows = (_cells(line, delimiter) for line in lines)
    if len(cells) < 2 or not all(cells[:2]):
        line = head.count(b"\n", 0, start) + 1
        raise DataError(
            f"{path}, line {line}: expected an edge, but found {lines[0][:60]!r}. Start each line "
            "with two vertex names, parted by a tab, comma, semicolon or spaces, and no row number."
        )
    if header is None:
        header = _looks_like_header(cells, rows)
    kind = "a header" if header else "an edge"
    log.info("%s starts with %s: %.60r and %.60r", path, kind, *cells[:2])
    return Dialect(delimiter, len(cells), start + (len(first) + 1 if header else 0))


Block = tuple[int, bytes]  # whole lines, and the number of the first


@dataclass
class EdgeList:
    names: VertexNames
    ends: np.ndarray  # two rows of indices among the vertices that this rank has seen
    seen: int  # how many vertices that is
    total: int  # edges on all ranks, repeats included


class _ThreadEdges:
    """The edges that one thread has read, as numbers in a dictionary of its own."""

    def __init__(self) -> None:
        self.dictionary = NameDictionary()
        self.sides: tuple[list[np.ndarray], list[np.ndarray]] = [], []

    def add(self, *columns: pa.ChunkedArray) -> None:
        checked = len(self.dictionary.names)
        for side, column in zip(self.sides, columns, strict=True):
            side += map(self.dictionary.number, column.cast(pa.large_binary()).chunks)
        names = _trimmed(self.dictionary.names[checked:])
        letters = name_bytes(names).tobytes()
        if not pc.binary_length(names).to_numpy().all() or any(c in letters for c in b"\t\r\n"):
            raise pa.ArrowInvalid("a vertex name is empty, or holds a tab or line break")


def _trimmed(names: pa.Array) -> pa.Array:
    return pc.ascii_trim_whitespace(names.cast(pa.large_string())).cast(pa.large_binary())


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip() else "skip"


def _parse(text: bytes, dialect: Dialect) -> list[pa.ChunkedArray]:
    def read(columns: int, delimiter: str, quote: str | bool) -> pa.Table:
        names = [str(column) for column in range(columns)]
        return pyarrow.csv.read_csv(
            arrow_reader(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, column_names=names, block_size=MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=quote, invalid_row_handler=_skip_if_blank
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_binary()), include_columns=names[:2]
            ),
        )

    if dialect.delimiter:
        table = read(dialect.columns, dialect.delimiter, '"')
        if b'"' in text and len(table) < sum(1 for line in text.split(b"\n") if line.strip()):
            raise pa.ArrowInvalid("a quote is not closed on its line")
        return table.columns
    lines = pc.ascii_trim_whitespace(read(1, "\1", False).column(0).cast(pa.string()))
    words = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    if pc.any(pc.not_equal(pc.list_value_length(words), dialect.columns)).as_py():
        raise pa.ArrowInvalid("lines differ in their number of words")
    return [pc.list_element(words, 0), pc.list_element(words, 1)]


def _read_block(path: Path, dialect: Dialect, edges: _ThreadEdges, block: Block) -> None:
    first_line, text = block
    if (b"#" in text or b"%" in text) and (comment := re.search(rb"^[#%]", text, re.MULTILINE)):
        line_number = first_line + text.count(b"\n", 0, comment.start())
        raise DataError(
            f"{path}, line {line_number}: this may be a comment or an edge. Remove comments below "
            "the top of the file, and quote names that start with # or %, or use Parquet."
        )
    try:
        edges.add(*_parse(text, dialect))
    except pa.ArrowInvalid as error:
        for number, raw in enumerate(text.split(b"\n"), first_line):
            line = raw.decode(errors="replace").rstrip("\r")[:100_000]
            cells = _cells(line, dialect.delimiter)
            named = all(cell and "\t" not in cell for cell in cells[:2]) and "\ufffd" not in line
            if cells and not (named and len(cells) == dialect.columns):
                raise DataError(
                    f"{path}, line {number}: expected {dialect.columns} columns of UTF-8 text that "
                    f"start with two vertex names, but found {line[:60]!r}. Correct or remove it."
                ) from error
        raise DataError(f"{path}, from line {first_line}: {error}. Check its quotes.") from error


def _whole_lines(path: Path) -> Iterator[bytes]:
    """The file's head, and then its larger blocks."""
    with open_compressed(path) as file, reading_compressed(path):
        size = HEAD_BYTES
        while text := file.read(size):
            rest = file.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise DataError(f"{path}: a line is over the limit of 1 MB. Is it an edge list?")
            yield text + rest
            size = BLOCK_BYTES


def _blocks(head: bytes, skipped_bytes: int, rest: Iterator[bytes]) -> Iterator[Block]:
    line = 1 + head.count(b"\n", 0, skipped_bytes)
    for text in filter(None, chain([head[skipped_bytes:]], rest)):
        yield line, text
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _read_text(
    world: World, path: Path, header: bool | None, per_thread: list[_ThreadEdges]
) -> None:
    """Rank 0 sends blocks to the others, so that the file is read and decompressed only once."""
    texts = _whole_lines(path)  # only rank 0 draws on it, so no other opens the file
    head = world.on_root(lambda: next(texts, b""))
    dialect = world.on_root(lambda: detect_dialect(path, head, header))
    blocks = _blocks(head, dialect.skipped_bytes, texts)
    while True:
        own_blocks: list[Block] = []
        failure = None
        for rank in range(world.size) if world.is_root else ():
            try:
                batch = list(islice(blocks, world.threads))
            except DataError as error:
                batch, failure = [], error
            if rank:
                world.comm.send(batch, rank)
            else:
                own_blocks = batch
        if not world.is_root:
            own_blocks = world.comm.recv(source=0)
        with world.failing_together():
            if failure:
                raise failure
            world.map(
                lambda job: _read_block(path, dialect, *job),
                zip(per_thread, own_blocks, strict=False),
            )
        if not add_up(world, len(own_blocks)):
            return


def _read_parquet(world: World, path: Path, per_thread: list[_ThreadEdges]) -> None:
    import pyarrow.parquet as pq

    def read(thread: int) -> None:
        groups = range(world.rank, file.num_row_groups, world.size)[thread :: world.threads]
        if not groups:
            return
        for batch in pq.ParquetFile(path).iter_batches(PARQUET_BATCH_ROWS, groups, columns):
            texts = (column.cast(pa.string()).fill_null("") for column in batch.columns)
            per_thread[thread].add(*(pa.chunked_array([text]) for text in texts))

    with world.failing_together():
        try:
            file = pq.ParquetFile(path)
            columns = file.schema_arrow.names[:2]
            if len(set(columns)) < 2:
                raise pa.ArrowInvalid("there is only one column")
            world.map(read, range(world.threads))
        except (pa.ArrowException, OSError) as error:
            raise DataError(
                f"{path}: {error}. Give Parquet whose first two columns name each edge's vertices."
            ) from error


def _merge(world: World, per_thread: list[_ThreadEdges]) -> tuple[pa.Array, np.ndarray]:
    """The distinct names of all threads, and the edges as indices into them."""
    merged, names = NameDictionary(), [edges.dictionary.names for edges in per_thread]
    numbers = merged.number(_trimmed(pa.concat_arrays(names)))
    renumberings = np.split(numbers, np.cumsum(list(map(len, names)))[:-1])
    ends = np.empty((2, sum(len(part) for each in per_thread for part in each.sides[0])), np.int32)

    def fill(side: int) -> None:
        start = 0
        for edges, renumbered in zip(per_thread, renumberings, strict=True):
            for part in edges.sides[side]:
                renumbered.take(part, out=ends[side, start : start + len(part)], mode="clip")
                start += len(part)

    world.map(fill, range(2))
    return merged.names, ends


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".tsv", ".csv", ".txt") or not path.is_file():
        return False  # reading from a pipe would consume its first bytes
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read_edges(world: World, path: Path, header: bool | None = None) -> EdgeList:
    """Collective. Edges are undirected, and columns after the second are ignored."""
    per_thread = [_ThreadEdges() for _ in range(world.threads)]
    if _is_parquet(path):
        _read_parquet(world, path, per_thread)
    else:
        _read_text(world, path, header, per_thread)
    seen, ends = _merge(world, per_thread)
    total = int(add_up(world, ends.shape[1]))
    with world.failing_together():
        if not total:
            raise _no_edges(path)
    names = VertexNames(world, seen)
    with world.failing_together():
        if names.count > MAX_VERTICES:
            raise DataError(f"{path} is over the limit of {MAX_VERTICES:,} vertices.")
    log.info("%s: %s edges, %s vertices", path, f"{total:,}", f"{names.count:,}")
    return EdgeList(names, ends, len(seen), total)
