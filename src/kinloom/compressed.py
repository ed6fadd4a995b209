"""Reading files that may be compressed."""

import gzip
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from xopen import xopen

from kinloom.errors import DataError

Source = Path | zipfile.Path  # a file, or a member of a zip file


@contextmanager
def open_compressed(path: Source) -> Iterator[BinaryIO]:
    if isinstance(path, zipfile.Path):
        with reading_compressed(path):
            member = path.open("rb")
        with member, gzip.open(member) if path.suffix == ".gz" else member as unpacked:
            yield cast(BinaryIO, unpacked)
        return
    # Given no name, xopen goes by content, so that a wrong suffix does no harm.
    with (
        os.fdopen(os.open(path, os.O_RDONLY), "rb") as nameless,
        xopen(nameless, "rb", threads=0) as stream,
    ):
        yield stream


@contextmanager
def reading_compressed(path: Source) -> Iterator[None]:
    """Turn any decompression error within the block into a DataError that names the file."""
    try:
        yield
    except Exception as error:  # each decompressor has exception classes of its own
        if isinstance(error, MemoryError | DataError) or getattr(error, "errno", None):
            raise  # an I/O or memory error is no reason to reject a genome
        raise DataError(
            f"{path}: the compressed data is damaged or cut short ({error}). "
            "Copy or download the file again."
        ) from error
