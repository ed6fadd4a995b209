"""The files among, and under, the paths that a user gives."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kinloom.errors import UsageError
from kinloom.project import DEFAULT_CONFIG

MAX_FILES = 500_000
# Beside each of these files, such folders hold the work of Kinloom, SPAdes or MEGAHIT.
_WORK_FOLDERS = {
    DEFAULT_CONFIG: "config|logs|results|store|work",
    Path("spades.log"): r"K\d+|corrected|misc|mismatch_corrector|pipeline_state|tmp",
    Path("final.contigs.fa"): "intermediate_contigs|tmp",
}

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
    work = [names for sign, names in _WORK_FOLDERS.items() if identity_of(folder / sign)]
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises without permission)
            yield entry
        elif identity_of(entry) not in visited and not re.fullmatch("|".join(work), entry.name):
            yield from _walk(entry, visited)


def find_files(given: Sequence[Path]) -> list[Path]:
    """Each file once, under the first path that leads to it."""
    found: dict[object, Path] = {}
    for path in given:
        if identity_of(path) is None:
            raise UsageError(f"there is no file or folder {str(path)!r}. Check the path.")
        for file in _walk(absolute(path), set()) if path.is_dir() else [absolute(path)]:
            found.setdefault(identity_of(file) or file, file)
            if len(found) > MAX_FILES:
                raise UsageError(f"there are over {MAX_FILES:,} files. Name a smaller folder.")
    return sorted(found.values())
