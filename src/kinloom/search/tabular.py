"""Writing and parsing BLAST's tabular format, -outfmt 6.

Each distinct value is formatted once and the rows are assembled with NumPy, several times faster
than formatting row by row.
"""

import functools
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from kinloom.errors import ToolError
from kinloom.search.hits import HIT_COLUMNS, MIN_PRINTED_EVALUE, Hits, in_report_order, no_hits

BYTES_PER_CHUNK = 1 << 22
MIN_DECIMAL_EVALUE = 0.0009  # smaller ones have an exponent

Column = tuple[np.ndarray, np.ndarray]  # the distinct cells, and each row's index among them


def format_evalue(evalue: float) -> str:
    if evalue < MIN_PRINTED_EVALUE:
        return "0.0"
    if evalue < MIN_DECIMAL_EVALUE:
        return f"{evalue:.2e}"
    return f"{evalue:.{3 if evalue < 0.1 else 2 if evalue < 1 else 1 if evalue < 10 else 0}f}"


def format_bitscore(bits: float) -> str:
    return f"{bits:.3e}" if bits > 99999 else str(int(bits)) if bits > 99.9 else f"{bits:.1f}"


def _cells(texts: Sequence[str], end: str = "\t") -> np.ndarray:
    """Fixed-width byte strings, padded with NULs."""
    return np.array([(text + end).encode() for text in texts], dtype=np.bytes_)


def _format_column(
    values: np.ndarray, format_value: Callable[[Any], str], end: str = "\t"
) -> Column:
    distinct, indices = np.unique(values, return_inverse=True)
    return _cells(list(map(format_value, distinct.tolist())), end), indices


@functools.cache
def _integers_below(limit: int) -> np.ndarray:
    return _cells(list(map(str, range(limit))))


def _format_integers(values: np.ndarray) -> Column:
    if values.min() < 0 or values.max() > len(values):
        return _format_column(values, str)
    return _integers_below(1 << int(values.max()).bit_length()), values


def _format_evalues(evalues: np.ndarray) -> tuple[Column, Column]:
    """Mantissas and exponents as two columns: there are few of each, but many combinations."""
    powers = np.floor(np.log10(np.maximum(evalues, 1e-200)))
    unit = 10.0 ** (powers - 2)
    digits = np.rint(evalues / unit)
    rounded = digits * unit
    small = (rounded >= MIN_PRINTED_EVALUE) & (rounded < MIN_DECIMAL_EVALUE)
    carried = digits >= 1000
    # Small E-values are formatted as if their exponent were -10, which is then removed.
    placeholders = np.where(small, np.where(carried, 100, digits) * 1e-12, rounded)
    exponents = np.where(small, powers + carried, 0).astype(np.int16)
    return (
        _format_column(placeholders, lambda evalue: format_evalue(evalue).removesuffix("e-10"), ""),
        _format_column(exponents, lambda exponent: f"e{exponent:03}" if exponent else ""),
    )


class TabularFormat:
    def __init__(self, query_ids: Sequence[str], target_ids: Sequence[str]) -> None:
        self._query_ids, self._target_ids = _cells(query_ids), _cells(target_ids)

    def chunks(self, hits: Hits) -> Iterator[bytes]:
        if not len(hits["query"]):
            return
        hits = in_report_order(hits)
        columns: dict[str, Sequence[Column]] = {
            "query": [(self._query_ids, hits["query"])],
            "target": [(self._target_ids, hits["target"])],
            "identity": [_format_column(hits["identity"], "{:.3f}".format)],
            "evalue": _format_evalues(hits["evalue"]),
            "bitscore": [_format_column(hits["bitscore"], format_bitscore, "\n")],
        }
        parts = [
            part
            for name in HIT_COLUMNS
            for part in columns.get(name) or [_format_integers(hits[name])]
        ]
        layout = np.dtype([("", cells.dtype) for cells, _ in parts])
        step = max(1, BYTES_PER_CHUNK // layout.itemsize)
        for start in range(0, len(hits["query"]), step):
            lines = np.empty(min(step, len(hits["query"]) - start), layout)
            for number, (cells, indices) in enumerate(parts):
                lines[f"f{number}"] = cells[indices[start : start + step]]
            padded = lines.view(np.uint8)
            yield padded[padded != 0].tobytes()


def parse_tabular(text: bytes, program: str, queries: int, targets: int) -> Hits:
    """Parse a program's hits between that many queries q0, q1, ... and targets t0, t1, ..."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(b"#")]
    if not lines:
        return no_hits()
    table = b"\n" + b"\n".join(lines)
    numbers = table.replace(b"\nq", b"\n").replace(b"\tt", b"\t")
    try:
        if len(table) - len(numbers) != 2 * len(lines):
            raise ValueError("a line does not start with a query's ID and a target's")
        rows = np.loadtxt(io.BytesIO(numbers), list(HIT_COLUMNS.items()), delimiter="\t", ndmin=1)
        for column, count in (("query", queries), ("target", targets)):
            if rows[column].min() < 0 or rows[column].max() >= count:
                raise ValueError(f"it names a {column} that it was not given")
        if not (rows["evalue"] >= 0).all() or not np.isfinite(rows["bitscore"]).all():
            raise ValueError("an E-value or score is not a number")
    except ValueError as error:
        raise ToolError(
            f"{program} did not write the 12 columns of BLAST's -outfmt 6 with the IDs it was "
            f"given: {error}. Its output begins: {lines[0][:200].decode(errors='replace')}"
        ) from error
    return {name: rows[name].copy() for name in HIT_COLUMNS}
