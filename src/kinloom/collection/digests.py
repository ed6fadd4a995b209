"""Content digests of input files, remembered while a file stays untouched."""

import json
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinloom.files import atomic, sha256_of
from kinloom.homology.seals import sealed_json, unsealed

MEMORY = Path("work/digests.json")
# A file this fresh could change again within one tick of the file system's clock.
SETTLING_NANOSECONDS = 2_000_000_000
READERS = 4


def _stamp(path: Path) -> list[int]:
    # Unlike the modification time, the change time cannot be set back.
    status = path.stat()
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def file_digests(paths: Iterable[Path], folder: Path = Path()) -> dict[Path, str]:
    return examine_changed(paths, sha256_of, folder / MEMORY, folder)


def _remembered(memory: Path | None) -> dict[str, list[Any]]:
    with suppress(OSError, ValueError):
        return unsealed(json.loads(memory.read_bytes())) if memory else {}
    return {}


def last_digests(folder: Path = Path()) -> dict[str, str]:
    """Of every input file that has been seen, also of those that are gone."""
    return {path: digest for path, (_, digest) in _remembered(folder / MEMORY).items()}


def examine_changed(
    paths: Iterable[Path],
    examine: Callable[[Path], str],
    memory: Path | None,
    folder: Path = Path(),
) -> dict[Path, str]:
    """What `examine` says of each file, or said when the file was as it is now."""
    remembered = _remembered(memory)
    settled_before = time.time_ns() - SETTLING_NANOSECONDS
    stamps = {path: _stamp(folder / path) for path in paths}
    digests = {
        path: remembered[str(path)][1]
        for path, stamp in stamps.items()
        if remembered.get(str(path), [None])[0] == stamp
    }
    unknown = [path for path in stamps if path not in digests]
    with ThreadPoolExecutor(READERS) as pool:
        digests.update(zip(unknown, pool.map(examine, map(folder.joinpath, unknown)), strict=True))
    if unknown and memory:
        for path in unknown:
            is_settled = stamps[path][0] < settled_before
            remembered[str(path)] = [stamps[path] if is_settled else None, digests[path]]
        # Only a saving: a project that may not be written can still be read.
        with suppress(OSError), atomic(memory) as draft:
            draft.write_text(sealed_json(remembered))
    return digests
