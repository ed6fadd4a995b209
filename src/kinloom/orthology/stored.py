"""A subset's labelled groups in the store: `store/orthology/SUBSET/UPDATE/`.

Only the newest update is kept, with a spare copy. It is both the cached result and what the next
one takes its labels from.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.errors import StoreError
from kinloom.files import atomic, remove
from kinloom.homology.layout import FORMAT, check_format
from kinloom.homology.seals import seal_folder, sealed_json, unsealed
from kinloom.kernels.radix import offsets_of
from kinloom.orthology.labels import Partition
from kinloom.orthology.spare import UPDATE_NAME, copies_of_newest, keep_both_copies, update_fault


class DamagedUpdateError(StoreError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(f"{folder} is damaged: {cause}.")


@dataclass(frozen=True)
class Update:
    number: int
    first_name: str  # the subset's, at its first update
    key: str  # of all that decides the groups
    next_label: int
    partition: Partition  # whose groups are labels
    changes: pa.Table  # of every update so far
    identity: np.ndarray


def _read_state(folder: Path) -> dict[str, Any]:
    path = folder / "state.json"
    try:
        state = unsealed(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedUpdateError(folder, f"its {path.name} is unreadable") from error
    check_format(state["format"], path)
    return state


def _load_update(folder: Path) -> Update:
    state = _read_state(folder)
    if fault := update_fault(folder):
        raise DamagedUpdateError(folder, fault)

    def read(name: str) -> pa.Table:
        return pq.ParquetFile(folder / f"{name}.parquet").read()

    genes, pairs, size = read("genes"), read("pairs"), len(state["contents"])
    partition = Partition(
        state["contents"],
        offsets_of(np.array(state["genes"])),
        genes["protein"].to_numpy(),
        genes["label"].to_numpy(),
    )
    identity = pairs["identity"].to_numpy().reshape(size, size)
    head = int(folder.name), state["first_name"], state["key"], state["next_label"]
    return Update(*head, partition, read("changes"), identity)


def newest_key(history: Path) -> str | None:
    for folder in copies_of_newest(history):
        with suppress(DamagedUpdateError):
            return str(_read_state(folder)["key"])
    return None


def newest_update(history: Path) -> Update | None:
    """From whichever copy is sound. None if the subset has no history."""
    faults = []
    for folder in copies_of_newest(history):
        try:
            return _load_update(folder)
        except DamagedUpdateError as error:
            faults.append(str(error))
    if faults:
        raise StoreError(
            f"{' '.join(faults)} Restore one from a backup, or delete {history} and run the "
            "workflow, which gives the same groups with new labels."
        )
    return None


def save_update(history: Path, update: Update) -> None:
    partition = update.partition
    tables = {
        "genes": pa.table({"protein": partition.proteins, "label": partition.groups}),
        "pairs": pa.table({"identity": update.identity.ravel()}),
        "changes": update.changes,
    }
    folder = history / f"{update.number:06}"
    try:
        # A folder cannot replace one that has files, so of two writers one fails.
        with atomic(folder) as draft:
            draft.mkdir()
            for name, table in tables.items():
                pq.write_table(table, draft / f"{name}.parquet", compression="zstd")
            state = {
                "format": FORMAT,
                "first_name": update.first_name,
                "key": update.key,
                "next_label": update.next_label,
                "contents": partition.contents,
                "genes": np.diff(partition.starts).tolist(),
            }
            (draft / "state.json").write_text(sealed_json(state))
            seal_folder(draft)
    except OSError:
        if not folder.exists():
            raise
    if newest_key(history) != update.key:
        raise StoreError(f"another run is writing to {history}. Let it finish, then run again.")
    keep_both_copies(history)
    remove(old for old in history.glob(UPDATE_NAME) if old.name < folder.name)
