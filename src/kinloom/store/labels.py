"""A subset's labelled groups and their history: `store/orthology/SUBSET/UPDATE/`.

Only the newest update is kept. It is the cached result, and holds the memory of every label that
each gene has had, so that a group that comes back can get its label back.

The memory is a list of states. A state is a set of genomes, with the labels that their genes had
under some settings. It holds only the labels that differ from those of the earlier states with the
same settings. So it grows by the genes that are new or relabelled, and a return adds nothing.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.errors import OvertakenError, StoreError
from kinloom.kernels.radix import offsets_of
from kinloom.store.backups import label_versions
from kinloom.store.catalogue import as_bits, as_numbers
from kinloom.store.checksums import (
    checked_json,
    fault_of,
    read_checked_json,
    write_folder_checksums,
)
from kinloom.store.layout import FORMAT

NONE = -1
Part = TypeVar("Part")


@dataclass(frozen=True)
class Partition:
    """Genes in groups, genome by genome."""

    contents: list[str]  # a digest of each genome's genes
    starts: np.ndarray  # of each genome's genes
    proteins: np.ndarray  # a digest for each gene
    groups: np.ndarray

    def span(self, genome: int) -> slice:
        return slice(*self.starts[genome : genome + 2])


def digest_of(hashes: np.ndarray) -> str:
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:24]


def digests_as_filed(partition: Partition) -> list[str]:
    """What stands for each genome in a history that kept only the proteins of its file."""
    return list(map(digest_of, np.split(partition.proteins, partition.starts[1:-1])))


def told_apart(digests: Iterable[str]) -> list[str]:
    """A subset may have the same genome twice."""
    seen, names = Counter[str](), []
    for digest in digests:
        names.append(f"{digest}-{seen[digest]}")
        seen[digest] += 1
    return names


@dataclass(frozen=True)
class State:
    settings: str
    visited: int  # the last update that was in this state
    genomes: np.ndarray  # as the memory numbers them, ascending
    genes: np.ndarray  # likewise, and only those whose label is new
    labels: np.ndarray


@dataclass(frozen=True)
class Memory:
    """Genomes and their genes are numbered in the order in which they were first seen."""

    genomes: list[str] = field(default_factory=list)  # digests, told apart
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    proteins: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    states: list[State] = field(default_factory=list)

    def span(self, genome: int) -> slice:
        return slice(*self.starts[genome : genome + 2])

    def genes_in(self, state: State) -> np.ndarray:
        """For each gene, whether the state has its genome."""
        return np.repeat(np.isin(range(len(self.genomes)), state.genomes), np.diff(self.starts))

    def _replayed(self, states: list[State], settings: str) -> np.ndarray:
        labels = np.full(len(self.proteins), NONE, np.int32)
        for state in states:
            if state.settings == settings:
                labels[state.genes] = state.labels
        return labels

    def labels_in(self, number: int) -> np.ndarray:
        """For each gene its label in that state, or NONE."""
        state = self.states[number]
        labels = self._replayed(self.states[: number + 1], state.settings)
        labels[~self.genes_in(state)] = NONE
        return labels

    def knows(self, partition: Partition) -> bool:
        return set(told_apart(partition.contents)) <= set(self.genomes)

    def revisited(self, number: int, update: int) -> "Memory":
        states = list(self.states)
        states[number] = replace(states[number], visited=update)
        return replace(self, states=states)

    def with_state(self, labelled: Partition, settings: str, update: int) -> "Memory":
        names, known = told_apart(labelled.contents), set(self.genomes)
        new = [genome for genome, name in enumerate(names) if name not in known]
        grown = Memory(
            self.genomes + [names[genome] for genome in new],
            offsets_of(np.concatenate([np.diff(self.starts), np.diff(labelled.starts)[new]])),
            np.concatenate([self.proteins, *(labelled.proteins[labelled.span(at)] for at in new)]),
        )
        numbers = {name: number for number, name in enumerate(grown.genomes)}
        before = grown._replayed(self.states, settings)
        labels = before.copy()
        for genome, name in enumerate(names):
            labels[grown.span(numbers[name])] = labelled.groups[labelled.span(genome)]
        genes = np.flatnonzero(labels != before).astype(np.int32)
        genomes = np.sort([numbers[name] for name in names])
        state = State(settings, update, genomes, genes, labels[genes])
        return replace(grown, states=[*self.states, state])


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


def _read_newest(history: Path, load: Callable[[Path, dict[str, Any]], Part]) -> Part | None:
    """From whichever copy is sound. None if the subset has no history."""

    def checked(folder: Path) -> Part:
        if fault := fault_of(folder):
            raise ValueError(fault)
        return load(folder, read_checked_json(folder / "state.json"))

    return label_versions(history).read(checked)[1]


def newest_key(history: Path) -> str | None:
    """None also if the history is damaged, as it may be that of a subset that has gone."""
    with suppress(StoreError):
        return label_versions(history).read(lambda at: read_checked_json(at / "state.json")["key"])[
            1
        ]
    return None


def newest_update(history: Path) -> Update | None:
    return _read_newest(history, _load_update)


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

    return _read_newest(history, load) or (None, Memory())


def save_update(history: Path, update: Update, memory: Memory) -> None:
    partition = update.partition
    tables = {
        "genes": pa.table({"protein": partition.proteins, "label": partition.groups}),
        "pairs": pa.table({"identity": update.identity.ravel()}),
        "changes": update.changes,
    }

    def write(folder: Path) -> None:
        folder.mkdir()
        for name, table in tables.items():
            pq.write_table(table, folder / f"{name}.parquet", compression="zstd")
        state = {
            "format": FORMAT,
            "first_name": update.first_name,
            "key": update.key,
            "next_label": update.next_label,
            "contents": partition.contents,
            "genes": np.diff(partition.starts).tolist(),
            "places": update.places,
            "memory": _save_memory(folder, memory),
        }
        (folder / "state.json").write_bytes(checked_json(state))
        write_folder_checksums(folder)

    try:
        label_versions(history).publish(update.number, write)
    except OvertakenError:
        if newest_key(history) != update.key:  # otherwise the other job has saved the same
            raise
