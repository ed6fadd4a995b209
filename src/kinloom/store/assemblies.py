"""An assembly in the store: the assembler's output files, or the rejection of its reads."""

import json
import shutil
from pathlib import Path
from typing import Any

from kinloom.files import atomic
from kinloom.store.checksums import damage_error, fault_of, write_folder_checksums
from kinloom.store.layout import Store
from kinloom.store.rejections import REJECTED_BY

REJECTION_FILE = "rejected.json"


def save_assembly(store: Store, key: str, genes_key: str, finished: Path) -> None:
    """Copy the folder `finished` into the store. Of two jobs that do so, the first wins."""
    store.open_for_writing()
    store.genes(genes_key).unlink(missing_ok=True)  # found in an assembly that was since deleted
    try:
        with atomic(store.assembly(key)) as draft:
            shutil.copytree(finished, draft)
            write_folder_checksums(draft)
    except OSError:
        if not store.assembly(key).exists():
            raise


def checked_assembly(store: Store, key: str) -> Path:
    if fault := fault_of(folder := store.assembly(key)):
        raise damage_error(folder, fault)
    return folder


def read_assembly(folder: Path) -> tuple[Path, str | None]:
    """Its contigs, and the evidence for a mixed culture if there is any."""
    stats = json.loads((folder / "stats.json").read_bytes())
    return folder / "contigs.fa", stats.get("mixed_culture")


def write_rejection(folder: Path, rejection: dict[str, Any]) -> None:
    (folder / REJECTION_FILE).write_text(json.dumps(rejection))


def read_rejection(folder: Path) -> dict[str, Any]:
    """Empty if the folder holds none."""
    path = folder / REJECTION_FILE
    return json.loads(path.read_bytes()) if path.exists() else {}


def is_outdated_rejection(folder: Path) -> bool:
    is_rejection = not (folder / "contigs.fa").exists()
    return is_rejection and read_rejection(folder).get("rejected_by") != REJECTED_BY
