"""Handing bytes to Arrow's readers safely."""

import pyarrow as pa


def arrow_reader(content: bytes) -> pa.BufferReader:
    """A reader over a copy of `content` that Arrow owns.

    Arrow's threads release their input some time after a read has returned. Releasing Python's
    bytes needs the GIL, and asking for it while Python exits aborts the process.
    """
    copy = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(copy).write(content)
    return pa.BufferReader(copy)
