"""The checksum that stored files carry, and what happens to a file that fails it.

A file holds PREFIX followed by its own SHA-256, computed with those digits set to zero. JSON has it
as a value and Parquet in its footer. Other files, such as an assembly's or a segment, are listed
with their SHA-256 in such a JSON file.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinloom.errors import DamageError
from kinloom.files import atomic, sha256_of
from kinloom.store.layout import Store, check_format, content_key

PREFIX = b"kinloom-sha256:"
DIGITS = 64
BLANK_CHECKSUM = PREFIX + b"0" * DIGITS
FOLDER_CHECKSUMS = "checksums.json"
QUARANTINED = ".damaged-"
MISSING, MISMATCH = "it is missing", "its checksum does not match"

INSPECTION_CACHE = Path("work/inspected.json")  # what planning found when it last read each file
# A file this fresh could change again within one tick of the file system's clock.
SETTLING_NANOSECONDS = 2_000_000_000
READING_THREADS = 4

Digest = Callable[[Path], str]


def with_checksum(content: bytes) -> bytes:
    """Fill in the last BLANK_CHECKSUM."""
    before, _, after = content.rpartition(BLANK_CHECKSUM)
    return b"".join([before, PREFIX, hashlib.sha256(content).hexdigest().encode(), after])


def is_intact(content: bytes) -> bool:
    before, _, rest = content.rpartition(PREFIX)
    digest = hashlib.sha256(before + BLANK_CHECKSUM + rest[DIGITS:]).hexdigest()
    return digest.encode() == rest[:DIGITS]


def checked_json(content: dict[str, Any]) -> bytes:
    return with_checksum(json.dumps(content | {"checksum": BLANK_CHECKSUM.decode()}).encode())


def read_checked_json(path: Path) -> dict[str, Any]:
    """Raises ValueError if the file is damaged."""
    text = path.read_bytes()
    if not isinstance(content := json.loads(text), dict):
        raise ValueError(MISMATCH)
    # Format 1 had the key of the other values as its checksum.
    if not is_intact(text) and content.pop("checksum", None) != content_key(content):
        raise ValueError(MISMATCH)
    check_format(content.get("format", 0), path)
    content.pop("checksum", None)
    return content


def write_folder_checksums(folder: Path) -> None:
    digests = {path.name: sha256_of(path) for path in sorted(folder.iterdir())}
    (folder / FOLDER_CHECKSUMS).write_bytes(checked_json(digests))


def fault_of(path: Path, digest: Digest = sha256_of) -> str:
    """What is wrong with a JSON file or a folder. Empty if nothing is."""
    is_folder = path.is_dir()
    try:
        listed = read_checked_json(path / FOLDER_CHECKSUMS if is_folder else path)
    except FileNotFoundError:
        return f"its {FOLDER_CHECKSUMS} is missing" if is_folder else MISSING
    except ValueError:
        return f"its {FOLDER_CHECKSUMS} is unreadable" if is_folder else MISMATCH
    for name in listed if is_folder else ():
        if not (path / name).exists():
            return f"its {name} is missing"
        if digest(path / name) != listed[name]:
            return f"the checksum of its {name} does not match"
    return ""


def quarantine(path: Path) -> None:
    """Rename a damaged file rather than delete it, as what is left may still be of use."""
    with suppress(OSError):  # another job was quicker, or the store may not be written
        path.rename(f"{path}{QUARANTINED}{uuid.uuid4().hex[:6]}")


def damage_error(path: Path, cause: object) -> DamageError:
    """For a reader that meets damage. Readers leave the store alone.

    Silent decay does not change a file's dates, so the next run is made to read every file again.
    """
    for folder in path.parents:
        if folder.name == Store.root.name:
            with suppress(OSError):
                (folder.parent / INSPECTION_CACHE).unlink()
    return DamageError(
        f"{path} is damaged: {cause}. Run the workflow again, which redoes only what it held, or "
        "restore it from a backup."
    )


def _stamp(path: Path) -> list[int]:
    # Unlike the modification time, the change time cannot be set back.
    status = path.stat()
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def read_cache(cache: Path | None) -> dict[str, list[Any]]:
    """For each path that `examine_changed` has seen, its stamp and the result."""
    with suppress(OSError, ValueError):
        return read_checked_json(cache) if cache else {}
    return {}


def examine_changed(
    paths: Iterable[Path], examine: Digest, cache: Path | None, folder: Path = Path()
) -> dict[Path, str]:
    """What `examine` returns for each file. Only files that have changed are read again."""
    known = read_cache(cache)
    settled_before = time.time_ns() - SETTLING_NANOSECONDS
    stamps = {path: _stamp(folder / path) for path in paths}
    changed = [path for path, stamp in stamps.items() if known.get(str(path), [None])[0] != stamp]
    with ThreadPoolExecutor(READING_THREADS) as pool:
        results = pool.map(examine, map(folder.joinpath, changed))
        for path, result in zip(changed, results, strict=True):
            known[str(path)] = [stamps[path] if stamps[path][0] < settled_before else None, result]
    if changed and cache:
        with suppress(OSError), atomic(cache) as draft:  # the project may be read-only
            draft.write_bytes(checked_json(known))
    return {path: known[str(path)][1] for path in stamps}
