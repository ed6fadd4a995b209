"""A subset's labelled groups in the store: `store/orthology/SUBSET/UPDATE/`.

The newest update is both the cached result and what the next one takes its labels from. The one
before it is kept too, from which a damaged newest one can be made again.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.errors import StoreError
from kinloom.files import atomic, remove
from kinloom.homology.layout import FORMAT, check_format
from kinloom.homology.seals import folder_fault, seal_folder, sealed_json, unsealed
from kinloom.kernels.radix import offsets_of
from kinloom.orthology.labels import Partition
from kinloom.orthology.spare import UPDATE_NAME, keep_both_copies

KEPT_UPDATES = 2


class DamagedUpdateError(StoreError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged: {cause}. Restore it from a backup, or run the workflow after "
            f"deleting it and {path.parent / 'requests'}; the labels that were new "
            "in that update may then be given to other groups."
        )


@dataclass(frozen=True)
class Update:
    number: int
    key: str  # of all that decides the groups
    next_label: int
    partition: Partition  # whose groups are labels
    changes: pa.Table  # of every update so far
    identity: np.ndarray
    best_hits: np.ndarray


def updates_in(history: Path) -> list[Path]:
    return sorted(history.glob(UPDATE_NAME))


def read_state(folder: Path) -> dict[str, Any]:
    path = folder / "state.json"
    try:
        state = unsealed(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedUpdateError(folder, f"its {path.name} is unreadable") from error
    check_format(state["format"], path)
    return state


def load_update(folder: Path) -> Update:
    state = read_state(folder)
    if fault := folder_fault(folder):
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
    matrices = (pairs[name].to_numpy().reshape(size, size) for name in ("identity", "best_hits"))
    return Update(
        int(folder.name), state["key"], state["next_label"], partition, read("changes"), *matrices
    )


def save_update(history: Path, update: Update) -> None:
    partition = update.partition
    tables = {
        "genes": pa.table({"protein": partition.proteins, "label": partition.groups}),
        "pairs": pa.table(
            {"identity": update.identity.ravel(), "best_hits": update.best_hits.ravel()}
        ),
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
        if read_state(folder)["key"] != update.key:
            raise StoreError(
                f"another run is writing to {history}. Let it finish, then run again."
            ) from None
    keep_both_copies(history)
    for outdated in updates_in(history)[:-KEPT_UPDATES]:
        remove([outdated])
