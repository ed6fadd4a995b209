"""A subset's labelled groups in the store: `store/orthology/SUBSET/UPDATE/`.

Only the newest update is kept, with a spare copy. It is both the cached result and, with its memory
of earlier labels, what the next one takes its labels from.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.errors import StoreError
from kinloom.files import atomic, remove
from kinloom.homology.layout import FORMAT, check_format
from kinloom.homology.ledger import as_bits, as_numbers
from kinloom.homology.seals import seal_folder, sealed_json, unsealed
from kinloom.kernels.radix import offsets_of
from kinloom.orthology.memory import Memory, Partition, State, digests_as_filed
from kinloom.orthology.spare import UPDATE_NAME, copies_of_newest, keep_both_copies, update_fault

Part = TypeVar("Part")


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
    places: list[int]  # of the genomes, in an order that their names and IDs have no part in


def _read_state(folder: Path) -> dict[str, Any]:
    path = folder / "state.json"
    try:
        state = unsealed(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedUpdateError(folder, f"its {path.name} is unreadable") from error
    check_format(state["format"], path)
    return state


def _read(folder: Path, name: str) -> pa.Table:
    return pq.ParquetFile(folder / f"{name}.parquet").read()


def _load_update(folder: Path, state: dict[str, Any]) -> Update:
    genes, pairs, size = _read(folder, "genes"), _read(folder, "pairs"), len(state["contents"])
    partition = Partition(
        state["contents"],
        offsets_of(np.array(state["genes"])),
        genes["protein"].to_numpy(),
        genes["label"].to_numpy(),
    )
    identity = pairs["identity"].to_numpy().reshape(size, size)
    head = int(folder.name), state["first_name"], state["key"], state["next_label"]
    places = state.get("places", list(range(size)))
    return Update(*head, partition, _read(folder, "changes"), identity, places)


def _load_memory(folder: Path, index: dict[str, Any]) -> Memory:
    rows = _read(folder, "memory_labels")
    ends = offsets_of(np.array([each["rows"] for each in index["states"]]))[1:-1]
    genes, labels = (np.split(rows[column].to_numpy(), ends) for column in ("gene", "label"))
    return Memory(
        index["genomes"],
        offsets_of(np.array(index["genes"])),
        _read(folder, "memory_genes")["protein"].to_numpy(),
        [
            State(each["settings"], each["visited"], as_numbers(int(each["genomes"], 16)), *own)
            for each, *own in zip(index["states"], genes, labels, strict=True)
        ],
    )


def _save_memory(folder: Path, memory: Memory) -> dict[str, Any]:
    """Returns what goes into the state."""
    proteins = pa.table({"protein": memory.proteins})
    pq.write_table(proteins, folder / "memory_genes.parquet", compression="zstd")
    rows = {
        "gene": pa.chunked_array([state.genes for state in memory.states]),
        "label": pa.chunked_array([state.labels for state in memory.states]),
    }
    pq.write_table(
        pa.table(rows),
        folder / "memory_labels.parquet",
        compression="zstd",
        use_dictionary=False,
        column_encoding={"gene": "DELTA_BINARY_PACKED"},
    )
    states = [
        {
            "settings": state.settings,
            "visited": state.visited,
            "genomes": f"{as_bits(state.genomes):x}",
            "rows": len(state.genes),
        }
        for state in memory.states
    ]
    return {"genomes": memory.genomes, "genes": np.diff(memory.starts).tolist(), "states": states}


def newest_key(history: Path) -> str | None:
    for folder in copies_of_newest(history):
        with suppress(DamagedUpdateError):
            return str(_read_state(folder)["key"])
    return None


def _newest(history: Path, load: Callable[[Path, dict[str, Any]], Part]) -> Part | None:
    """From whichever copy is sound. None if the subset has no history."""
    faults = []
    for folder in copies_of_newest(history):
        try:
            state = _read_state(folder)
            if fault := update_fault(folder):
                raise DamagedUpdateError(folder, fault)
            return load(folder, state)
        except DamagedUpdateError as error:
            faults.append(str(error))
    if faults:
        raise StoreError(
            f"{' '.join(faults)} Restore one from a backup, or delete {history} and run the "
            "workflow, which gives the same groups with new labels."
        )
    return None


def newest_update(history: Path) -> Update | None:
    return _newest(history, _load_update)


def newest_with_memory(history: Path, settings: str) -> tuple[Update | None, Memory]:
    """From one folder, as another job may be writing the next.

    An update that was stored without a memory is its only state, and is taken to have `settings`.
    """

    def load(folder: Path, state: dict[str, Any]) -> tuple[Update | None, Memory]:
        update = _load_update(folder, state)
        if "memory" in state:
            return update, _load_memory(folder, state["memory"])
        only = replace(update.partition, contents=digests_as_filed(update.partition))
        return update, Memory().with_state(only, settings, update.number)

    return _newest(history, load) or (None, Memory())


def save_update(history: Path, update: Update, memory: Memory) -> None:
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
                "places": update.places,
                "memory": _save_memory(draft, memory),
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
