"""A subset's labelled groups and their history: `store/orthology/SUBSET/UPDATE/`.

Only the newest update is kept. It is the cached result, and holds the history of every label that
each gene has had, so that a group that comes back can get its label back. In the stored files, that
history is called `memory`.

The history is a list of states. A state is a set of genomes, with the labels that their genes had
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


def input_order_digests(partition: Partition) -> list[str]:
    """A digest of each genome's proteins in file order, by which older histories know it."""
    return list(map(digest_of, np.split(partition.proteins, partition.starts[1:-1])))


def genome_ids(digests: Iterable[str]) -> list[str]:
    """The digests, each with a running number, as a subset may have the same genome twice."""
    seen, names = Counter[str](), []
    for digest in digests:
        names.append(f"{digest}-{seen[digest]}")
        seen[digest] += 1
    return names


@dataclass(frozen=True)
class State:
    settings: str  # their key
    visited: int  # the last update that was in this state
    genomes: np.ndarray  # as the history numbers them, ascending
    genes: np.ndarray  # likewise, and only those whose label is new
    labels: np.ndarray


@dataclass(frozen=True)
class History:
    """Genomes and their genes are numbered in the order in which they were first seen."""

    genomes: list[str] = field(default_factory=list)  # as `genome_ids` gives them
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

    def has_genomes_of(self, partition: Partition) -> bool:
        return set(genome_ids(partition.contents)) <= set(self.genomes)

    def revisited(self, number: int, update: int) -> "History":
        states = list(self.states)
        states[number] = replace(states[number], visited=update)
        return replace(self, states=states)

    def with_state(self, labelled: Partition, settings: str, update: int) -> "History":
        names, known = genome_ids(labelled.contents), set(self.genomes)
        new = [genome for genome, name in enumerate(names) if name not in known]
        grown = History(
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
    key: str  # a hash of everything that determines the groups
    next_label: int
    partition: Partition  # whose groups are labels
    changes: pa.Table  # of every update so far
    identity: np.ndarray
    ranks: list[int]  # of each genome in the canonical order, which ignores names and gene IDs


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
    ranks = state.get("places", list(range(size)))
    return Update(*head, partition, _read(folder, "changes"), identity, ranks)


def _load_history(folder: Path, index: dict[str, Any]) -> History:
    rows = _read(folder, "memory_labels")
    ends = offsets_of(np.array([each["rows"] for each in index["states"]]))[1:-1]
    genes, labels = (np.split(rows[column].to_numpy(), ends) for column in ("gene", "label"))
    return History(
        index["genomes"],
        offsets_of(np.array(index["genes"])),
        _read(folder, "memory_genes")["protein"].to_numpy(),
        [
            State(each["settings"], each["visited"], as_numbers(int(each["genomes"], 16)), *own)
            for each, *own in zip(index["states"], genes, labels, strict=True)
        ],
    )


def _save_history(folder: Path, history: History) -> dict[str, Any]:
    """Writes its tables, and returns its entry for state.json."""
    proteins = pa.table({"protein": history.proteins})
    pq.write_table(proteins, folder / "memory_genes.parquet", compression="zstd")
    rows = {
        "gene": pa.chunked_array([state.genes for state in history.states]),
        "label": pa.chunked_array([state.labels for state in history.states]),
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
        for state in history.states
    ]
    return {"genomes": history.genomes, "genes": np.diff(history.starts).tolist(), "states": states}


def _read_newest(subset_folder: Path, load: Callable[[Path, dict[str, Any]], Part]) -> Part | None:
    """From the update or its backup, whichever is intact. None if the subset has no update."""

    def checked(folder: Path) -> Part:
        if fault := fault_of(folder):
            raise ValueError(fault)
        return load(folder, read_checked_json(folder / "state.json"))

    return label_versions(subset_folder).read(checked)[1]


def newest_key(subset_folder: Path) -> str | None:
    """None also if the update is damaged, as it may be that of a subset that has been removed."""
    with suppress(StoreError):
        versions = label_versions(subset_folder)
        return versions.read(lambda folder: read_checked_json(folder / "state.json")["key"])[1]
    return None


def newest_update(subset_folder: Path) -> Update | None:
    return _read_newest(subset_folder, _load_update)


def newest_with_history(subset_folder: Path, settings: str) -> tuple[Update | None, History]:
    """Both come from one folder, as another job may be writing the next.

    An update that was stored without a history is its only state, and is taken to have `settings`.
    """

    def load(folder: Path, state: dict[str, Any]) -> tuple[Update | None, History]:
        update = _load_update(folder, state)
        if "memory" in state:
            return update, _load_history(folder, state["memory"])
        only = replace(update.partition, contents=input_order_digests(update.partition))
        return update, History().with_state(only, settings, update.number)

    return _read_newest(subset_folder, load) or (None, History())


def save_update(subset_folder: Path, update: Update, history: History) -> None:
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
            "places": update.ranks,
            "memory": _save_history(folder, history),
        }
        (folder / "state.json").write_bytes(checked_json(state))
        write_folder_checksums(folder)

    try:
        label_versions(subset_folder).publish(update.number, write)
    except OvertakenError:
        if newest_key(subset_folder) != update.key:  # otherwise the other job has saved the same
            raise
