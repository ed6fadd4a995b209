"""Arrow arrays of large_binary names, and the NumPy arrays behind them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.kernels.jit import kernel


def buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and bytes; always read-only, so that kernels are compiled for one kind."""
    offsets, letters = (memoryview(buffer).toreadonly() for buffer in texts.buffers()[1:])
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return bounds, np.frombuffer(letters, np.uint8)[: bounds[-1]]


def as_texts(offsets: np.ndarray, letters: np.ndarray) -> pa.Array:
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, parts)


def joined(texts: pa.Array) -> np.ndarray:
    """The bytes of the values, one after another."""
    offsets, letters = buffers(texts)
    return letters[offsets[0] :]


@kernel
def _as_integers(offsets: np.ndarray, letters: np.ndarray, keys: np.ndarray) -> bool:
    """Each text as a big-endian number, unless one is too long or starts with a zero byte."""
    for text in range(len(keys)):
        start, end = offsets[text], offsets[text + 1]
        if end - start > 8 or (end > start and not letters[start]):
            return False
        for letter in letters[start:end]:
            keys[text] = keys[text] << np.uint64(8) | np.uint64(letter)
    return True


def name_order(names: pa.Array) -> np.ndarray:
    """Shorter first, then by bytes."""
    keys = np.zeros(len(names), np.uint64)
    if _as_integers(*buffers(names), keys):
        return np.argsort(keys)
    table = pa.table({"length": pc.binary_length(names), "name": names})
    return pc.sort_indices(table, [("length", "ascending"), ("name", "ascending")]).to_numpy()
