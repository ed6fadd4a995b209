"""Content digests of input files, remembered while a file stays untouched."""

import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from kinloom.files import sha256_of, write_json

MEMORY = Path("work/digests.json")
# A file this fresh could change again within one tick of the file system's clock.
SETTLING_NANOSECONDS = 2_000_000_000
READERS = 4


def _stamp(path: Path) -> list[int]:
    # Unlike the modification time, the change time cannot be set back.
    status = path.stat()
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def file_digests(paths: Iterable[Path], memory: Path = MEMORY) -> dict[Path, str]:
    remembered = {}
    with suppress(OSError, ValueError):
        remembered = json.loads(memory.read_bytes())
    settled_before = time.time_ns() - SETTLING_NANOSECONDS
    stamps = {path: _stamp(path) for path in paths}
    digests = {
        path: remembered[str(path)][1]
        for path, stamp in stamps.items()
        if remembered.get(str(path), [None])[0] == stamp
    }
    unknown = [path for path in stamps if path not in digests]
    with ThreadPoolExecutor(READERS) as pool:
        digests.update(zip(unknown, pool.map(sha256_of, unknown), strict=True))
    settled = [path for path in unknown if stamps[path][0] < settled_before]
    if settled:
        remembered |= {str(path): [stamps[path], digests[path]] for path in settled}
        # Only a saving: a project that may not be written can still be read.
        with suppress(OSError):
            write_json(memory, remembered)
    return digests
