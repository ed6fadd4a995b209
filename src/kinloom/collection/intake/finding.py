"""The files among, and under, the paths that a user gives."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kinloom.collection import DEFAULT_CONFIG
from kinloom.errors import UsageError

MOST_FILES = 500_000
# What a project holds besides its input.
_PROJECT_FOLDERS = {"config", "logs", "results", "store", "work"}

Identity = tuple[int, int]


def identity_of(path: Path) -> Identity | None:
    """The same by whatever path or link the file is reached."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def absolute(path: Path) -> Path:
    """Links stay as they were typed, unless a `..` follows one."""
    plain = Path(os.path.abspath(path))  # noqa: PTH100 (resolve() would follow the links)
    return plain if identity_of(plain) == identity_of(path) else path.resolve()


def _walk(folder: Path, visited: set[Identity | None]) -> Iterator[Path]:
    visited.add(identity_of(folder))
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder  # to be reported as unreadable
        return
    is_project = identity_of(folder / DEFAULT_CONFIG) is not None
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises without permission)
            yield entry
        elif not (is_project and entry.name in _PROJECT_FOLDERS):
            yield from _walk(entry, visited) if identity_of(entry) not in visited else ()


def find_files(given: Sequence[Path]) -> list[Path]:
    """Each file once, under the first path that leads to it."""
    found: dict[object, Path] = {}
    for path in given:
        if identity_of(path) is None:
            raise UsageError(f"there is no file or folder {str(path)!r}. Check the path.")
        for file in _walk(absolute(path), set()) if path.is_dir() else [absolute(path)]:
            found.setdefault(identity_of(file) or file, file)
            if len(found) > MOST_FILES:
                raise UsageError(f"there are over {MOST_FILES:,} files. Name a smaller folder.")
    return sorted(found.values())
