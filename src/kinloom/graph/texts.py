"""Arrow arrays of large_binary names. Short ones are hashed and sorted as integers, much faster."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.kernels.jit import kernel


def _buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, letters = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return bounds, np.frombuffer(memoryview(letters).toreadonly(), np.uint8)


def joined(texts: pa.Array) -> np.ndarray:
    """The bytes of the values, one after another."""
    offsets, letters = _buffers(texts)
    return letters[offsets[0] : offsets[-1]]


@kernel
def _pack(offsets: np.ndarray, letters: np.ndarray, keys: np.ndarray) -> bool:
    """Each text as a big-endian number, unless one is too long or starts with a zero byte."""
    for text in range(len(keys)):
        start, end = offsets[text], offsets[text + 1]
        if end - start > 8 or (end > start and not letters[start]):
            return False
        key = np.uint64(0)
        for place in range(np.uint64(start), np.uint64(end)):
            key = key << np.uint64(8) | np.uint64(letters[place])
        keys[text] = key
    return True


def _as_integers(chunks: Sequence[pa.Array]) -> np.ndarray | None:
    keys = np.empty(sum(map(len, chunks)), np.uint64)
    parts = np.split(keys, np.cumsum(list(map(len, chunks))))
    for chunk, part in zip(chunks, parts, strict=False):
        offsets, letters = _buffers(chunk)
        offsets.flags.writeable = False  # as some buffers are, so that one compilation serves all
        if not _pack(offsets, letters, part):
            return None
    return keys


def distinct(chunks: Sequence[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """Each text once, and for every text given its place among those."""
    texts = pa.chunked_array(chunks, pa.large_binary())
    keys = _as_integers(chunks)
    encoded = pc.dictionary_encode(texts.combine_chunks() if keys is None else keys)
    places = encoded.indices.to_numpy()
    examples = np.empty(len(encoded.dictionary), np.int64)
    examples[places] = np.arange(len(places))
    return texts.take(examples).combine_chunks(), places


def name_order(names: pa.Array) -> np.ndarray:
    """Shorter first, then by bytes."""
    keys = _as_integers([names])
    if keys is not None:
        return np.argsort(keys)
    table = pa.table({"length": pc.binary_length(names), "name": names})
    return pc.sort_indices(table, [("length", "ascending"), ("name", "ascending")]).to_numpy()
