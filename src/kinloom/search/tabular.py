"""Hits as the text of BLAST's -outfmt 6.

Each distinct value is formatted once and the rows are assembled with NumPy, several times faster
than formatting row by row.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from kinloom.search.engine import HIT_COLUMNS, Hits
from kinloom.search.hits import SMALLEST_EVALUE, in_report_order, take

BYTES_PER_CHUNK = 1 << 22


def format_evalue(evalue: float) -> str:
    if evalue < SMALLEST_EVALUE:
        return "0.0"
    if evalue < 0.0009:
        return f"{evalue:.2e}"
    return f"{evalue:.{3 if evalue < 0.1 else 2 if evalue < 1 else 1 if evalue < 10 else 0}f}"


def format_bitscore(bits: float) -> str:
    return f"{bits:.3e}" if bits > 99999 else str(int(bits)) if bits > 99.9 else f"{bits:.1f}"


def _three_digits(evalues: np.ndarray) -> np.ndarray:
    unit = 10.0 ** (np.floor(np.log10(np.maximum(evalues, 1e-200))) - 2)
    return np.rint(evalues / unit) * unit


def _cells(texts: Sequence[str], end: str = "\t") -> np.ndarray:
    """Fixed-width byte strings, padded with NULs."""
    return np.array([(text + end).encode() for text in texts], dtype=np.bytes_)


def _spell(
    values: np.ndarray, spell: Callable[[Any], str], end: str = "\t"
) -> tuple[np.ndarray, np.ndarray]:
    distinct, choice = np.unique(values, return_inverse=True)
    return _cells(list(map(spell, distinct.tolist())), end), choice


def _spell_counts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if values.min() < 0 or values.max() > len(values):
        return _spell(values, str)
    return _cells(list(map(str, range(values.max() + 1)))), values


class TabularFormat:
    def __init__(self, query_ids: Sequence[str], target_ids: Sequence[str]) -> None:
        self._query_ids, self._target_ids = _cells(query_ids), _cells(target_ids)

    def chunks(self, hits: Hits) -> Iterator[bytes]:
        if not len(hits["query"]):
            return
        hits = in_report_order(hits)
        columns = {
            "query": (self._query_ids, hits["query"]),
            "target": (self._target_ids, hits["target"]),
            "identity": _spell(hits["identity"], "{:.3f}".format),
            "evalue": _spell(_three_digits(hits["evalue"]), format_evalue),
            "bitscore": _spell(hits["bitscore"], format_bitscore, "\n"),
        }
        columns = {name: columns.get(name) or _spell_counts(hits[name]) for name in HIT_COLUMNS}
        layout = np.dtype([(name, cells.dtype) for name, (cells, _) in columns.items()])
        choices = {name: choice for name, (_, choice) in columns.items()}
        step = max(1, BYTES_PER_CHUNK // layout.itemsize)
        for start in range(0, len(hits["query"]), step):
            chosen = take(choices, slice(start, start + step))
            lines = np.empty(len(chosen["query"]), layout)
            for name, (cells, _) in columns.items():
                lines[name] = cells[chosen[name]]
            padded = lines.view(np.uint8)
            yield padded[padded != 0].tobytes()
