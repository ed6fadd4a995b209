"""Writing files so that a crash never leaves half of one under its real name."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def draft_beside(path: Path) -> Path:
    return path.with_name(f"{DRAFT}{uuid.uuid4().hex[:12]}-{path.name}")


def remove(paths: Iterable[Path]) -> None:
    """Files or folders, if they exist. Half a folder never lies under the folder's name."""
    for path in list(paths):
        with suppress(FileNotFoundError):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path.rename(draft_beside(path)))
            else:
                path.unlink()


@contextmanager
def atomic(path: Path, *, exclusive: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or flat folder; it becomes `path` if the block succeeds.

    With `exclusive`, an existing file raises FileExistsError. That uses link(), which unlike
    locks is dependable on NFS. A folder never replaces one that has files.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        yield draft
        for written in (*draft.glob("*"), draft):
            flush_to_disk(written)
        (os.link if exclusive and draft.is_file() else os.replace)(draft, path)
        flush_to_disk(path.parent)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content))
