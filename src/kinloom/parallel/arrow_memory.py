"""Bytes that Arrow's own threads may read."""

import pyarrow as pa


def arrow_reader(content: bytes) -> pa.BufferReader:
    """Reads from a copy that Arrow owns.

    Arrow's threads let go of their input some time after a read has returned. To let go of
    Python's bytes they need the GIL, and asking for it while Python exits aborts the process.
    """
    copy = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(copy).write(content)
    return pa.BufferReader(copy)
