"""Checksums that files carry themselves, and what happens to a file that fails one.

Snakemake uses this while it plans, so it imports no heavy library.
"""

import hashlib
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinloom.errors import DamageError
from kinloom.files import sha256_of
from kinloom.homology.layout import Layout, content_key

MISSING = "it is missing"
MISMATCH = "its checksum does not match"
SET_ASIDE = ".damaged-"
FOLDER_SEAL = "checksums.json"
INSPECTED = Path("work/inspected.json")  # what planning found when it last read each file

_LABEL = b"kinloom-sha256:"
BLANK_SEAL = _LABEL + b"0" * 64


def set_aside(path: Path) -> None:
    """Renamed and not deleted: what is left may be of use if the input is gone."""
    with suppress(OSError):  # another job was quicker, or the store may not be written
        path.rename(f"{path}{SET_ASIDE}{uuid.uuid4().hex[:6]}")


def condemn(path: Path, cause: object) -> DamageError:
    """For a reader that meets damage. It leaves the store alone, but has the next run read every
    file again, as decay does not show in a file's dates."""
    for folder in path.parents:
        if folder.name == Layout.root.name:
            with suppress(OSError):
                (folder.parent / INSPECTED).unlink()
    return DamageError(
        f"{path} is damaged: {cause}. Run the workflow again, which redoes only what it held, or "
        "restore it from a backup."
    )


def sealed_json(content: dict[str, Any]) -> str:
    return json.dumps(content | {"checksum": content_key(content)})


def unsealed(stored: Any) -> dict[str, Any]:
    """Takes parsed JSON, and raises ValueError unless it is as `sealed_json` wrote it."""
    if not isinstance(stored, dict) or stored.pop("checksum", None) != content_key(stored):
        raise ValueError(MISMATCH)
    return stored


def seal_parquet(content: bytes) -> bytes:
    """Fill in the footer's BLANK_SEAL. Parquet's own checksums leave the footer out."""
    before, _, after = content.rpartition(BLANK_SEAL)
    return b"".join([before, _LABEL, hashlib.sha256(content).hexdigest().encode(), after])


def parquet_fault(content: bytes) -> str:
    """Empty if there is none. Of a table without a seal, only the end can be checked here."""
    if not content.endswith(b"PAR1"):
        return "it is cut short"
    before, label, rest = content.rpartition(_LABEL)
    if not label:
        return ""
    digest = hashlib.sha256(before + BLANK_SEAL + rest[64:]).hexdigest()
    return "" if digest.encode() == rest[:64] else MISMATCH


def seal_folder(folder: Path) -> None:
    digests = {path.name: sha256_of(path) for path in sorted(folder.iterdir())}
    (folder / FOLDER_SEAL).write_text(sealed_json(digests))


def folder_fault(folder: Path, digest: Callable[[Path], str] = sha256_of) -> str:
    """Empty if there is none, or if the folder has no seal."""
    if not (folder / FOLDER_SEAL).exists():
        return ""
    try:
        digests = unsealed(json.loads((folder / FOLDER_SEAL).read_bytes()))
    except ValueError:
        return f"its {FOLDER_SEAL} is unreadable"
    for name, expected in digests.items():
        if not (folder / name).exists():
            return f"its {name} is missing"
        if digest(folder / name) != expected:
            return f"the checksum of its {name} does not match"
    return ""


def confirm_folder(folder: Path) -> None:
    if fault := folder_fault(folder):
        raise condemn(folder, fault)
