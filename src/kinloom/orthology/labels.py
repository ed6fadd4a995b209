"""Giving a subset's groups the labels that they have had, and saying what became of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kinloom.kernels.radix import ragged_indices
from kinloom.orthology.heirs import Heirs
from kinloom.orthology.members import distinct
from kinloom.search.hits import pack
from kinloom.store.labels import NONE, Memory, Partition, State

CHANGES = pa.schema(
    [("event", pa.string()), ("label", pa.int32()), ("other", pa.int32()), ("genes", pa.int64())]
)
# A gene that is still here says a little more than one that has only an heir.
OWN_WEIGHT, HEIR_WEIGHT = 10, 9

# What a state is to the present one. The first two have its settings, and the first has a genome
# that has just come back.
_BEFORE_DETOUR, _SAME_SETTINGS, _OTHER_SETTINGS, _NO_CLAIM = range(4)


def label_text(label: int) -> str:
    return f"OG{label:07}"


class _Claims(NamedTuple):
    """For each label and group that share a gene in any state, its best state for them."""

    labels: np.ndarray
    groups: np.ndarray
    kinds: np.ndarray
    scores: np.ndarray  # the genes in both, times their share of those in either
    ages: np.ndarray  # the state's number, or -1 if it is the last and the group is unchanged
    is_exact: np.ndarray  # in some state, the label had this group's genes and no others


def _halves(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def _pairs_of(genes: np.ndarray, labels: np.ndarray, heirs: Heirs) -> np.ndarray:
    """Each gene's label and new group as one number, which is negative if it lacks either."""
    return pack(labels, heirs.groups[genes])


def _last(memory: Memory, settings: str | None = None) -> int | None:
    numbers = (at for at, state in enumerate(memory.states) if settings in (None, state.settings))
    return max(numbers, key=lambda at: memory.states[at].visited, default=None)


def _present(state: State, heirs: Heirs) -> set[int]:
    return set(heirs.genomes[state.genomes].tolist()) - {NONE}


class _Replay:
    """The weight of the genes that each of some pairs shares, through the states of one setting."""

    def __init__(self, memory: Memory, heirs: Heirs, pairs: np.ndarray, genes: np.ndarray) -> None:
        """`genes` are all that any of the pairs has."""
        self._heirs, self._pairs, self._genes = heirs, pairs, genes
        self._starts = np.searchsorted(genes, memory.starts)
        self._genomes = np.repeat(np.arange(len(memory.genomes)), np.diff(self._starts))
        self._weights = np.where(heirs.genomes == NONE, HEIR_WEIGHT, OWN_WEIGHT)[self._genomes]
        self._held = np.zeros(len(genes), np.int32)
        self._is_in = np.zeros(len(memory.genomes), bool)
        self.shared = np.zeros(len(pairs))

    def _count(self, rows: np.ndarray, sign: int) -> None:
        np.add.at(self.shared, self._held[rows], float(sign) * self._weights[rows])

    def enter(self, state: State) -> None:
        was_in, self._is_in = self._is_in, np.zeros_like(self._is_in)
        self._is_in[state.genomes] = True
        rows = np.searchsorted(self._genes, state.genes) % len(self._genes)
        is_ours = self._genes[rows] == state.genes
        rows, pairs = rows[is_ours], _pairs_of(state.genes, state.labels, self._heirs)[is_ours]
        staying = rows[was_in[self._genomes[rows]]]
        self._count(ragged_indices(self._starts, np.flatnonzero(was_in & ~self._is_in)), -1)
        self._count(staying, -1)
        self._held[rows] = np.searchsorted(self._pairs, pairs)
        self._count(staying, 1)
        self._count(ragged_indices(self._starts, np.flatnonzero(self._is_in & ~was_in)), 1)


def _weigh(memory: Memory, heirs: Heirs, pairs: np.ndarray, settings: str) -> _Claims:
    """A label and a group are compared on the genomes that were there then and are here now.

    Only in the last state is one shared gene a claim. In older ones, most must be shared.
    """
    labels, groups = _halves(pairs)
    by_label, by_group = (np.unique(ends, return_inverse=True)[1] for ends in (labels, groups))
    genes = np.flatnonzero(np.isin(heirs.groups, groups))
    is_own = heirs.genomes[np.searchsorted(memory.starts, genes, "right") - 1] != NONE
    own = np.bincount(heirs.groups[genes[is_own]], minlength=groups.max() + 1)[groups]
    last, last_alike = _last(memory), _last(memory, settings)
    stayed = set() if last_alike is None else _present(memory.states[last_alike], heirs)

    kinds, ages = np.full((2, len(pairs)), _NO_CLAIM)
    scores, is_exact = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    for each in dict.fromkeys(state.settings for state in memory.states):
        replay = _Replay(memory, heirs, pairs, genes)
        for number, state in enumerate(memory.states):
            if state.settings != each:
                continue
            replay.enter(state)
            rows = np.flatnonzero(replay.shared)
            shared = replay.shared[rows]
            either = sum(np.bincount(by[rows], shared)[by[rows]] for by in (by_label, by_group))
            share, kind = shared / (either - shared), _OTHER_SETTINGS
            if each == settings:
                kind = _SAME_SETTINGS if _present(state, heirs) <= stayed else _BEFORE_DETOUR
            is_claim = (share > 0.5) | (number in (last, last_alike))
            is_unchanged = (number == last) & (share == 1) & (shared >= OWN_WEIGHT * own[rows])
            score = shared * share
            is_better = (score > scores[rows]) | ((score == scores[rows]) & is_unchanged)
            is_better = is_claim & ((kind < kinds[rows]) | ((kind == kinds[rows]) & is_better))
            best = rows[is_better]
            kinds[best], scores[best] = kind, score[is_better]
            ages[best] = np.where(is_unchanged, -1, number)[is_better]
            is_exact[rows[share == 1]] = True
    return _Claims(labels, groups, kinds, scores, ages, is_exact)


def _settle(claims: _Claims, labels: np.ndarray) -> None:
    """The best claims first. Fills in `labels`, by group."""
    order = np.lexsort((claims.ages, -claims.scores, claims.kinds))
    order = order[claims.kinds[order] != _NO_CLAIM]
    columns = claims.labels, claims.groups, claims.is_exact
    holders: dict[int, int] = {}
    exact: dict[int, list[int]] = {}
    for label, group, is_exact in zip(*(column[order].tolist() for column in columns), strict=True):
        if label not in holders and labels[group] == NONE:
            labels[group], holders[label] = label, group
        if is_exact:
            exact.setdefault(group, []).append(label)
    # A part that has outgrown the other holds the label of both, though it has one of its own.
    for group, wanted in exact.items():
        for label in wanted:
            holder = holders.get(label, group)
            free = [own for own in exact.get(holder, ()) if own not in holders]
            if labels[group] == NONE and free:
                labels[group], holders[label] = label, group
                labels[holder], holders[free[0]] = free[0], holder


def _by_claims(memory: Memory, heirs: Heirs, settings: str, count: int) -> np.ndarray:
    """For each group a label that it has a claim to, or NONE."""
    found = [distinct(_pairs_of(state.genes, state.labels, heirs)) for state in memory.states]
    pairs = distinct(np.concatenate([np.empty(0, np.int64), *found]))
    pairs = pairs[pairs >= 0]
    old, groups = _halves(pairs)
    is_alone = (np.bincount(old)[old] == 1) & (np.bincount(groups)[groups] == 1)
    labels = np.full(count, NONE, np.int32)
    labels[groups[is_alone]] = old[is_alone]
    if not is_alone.all():
        _settle(_weigh(memory, heirs, pairs[~is_alone], settings), labels)
    return labels


def _same_state(
    memory: Memory, heirs: Heirs, new: Partition, settings: str
) -> tuple[int, np.ndarray] | None:
    """The state with these very genomes, settings and groups, and each group's label in it."""
    for number, state in reversed(list(enumerate(memory.states))):
        if state.settings == settings and len(state.genomes) == len(new.contents):
            if len(_present(state, heirs)) < len(new.contents):
                continue
            pairs = distinct(pack(heirs.groups, memory.labels_in(number)))
            groups, labels = _halves(pairs[pairs >= 0])
            if len(groups) == new.groups.max() + 1 == len(distinct(labels)):
                return number, labels.astype(np.int32)
    return None


def _changes(
    before: np.ndarray, heirs: Heirs, labels: np.ndarray, sizes: np.ndarray, next_label: int
) -> pa.Table:
    """`before` has each remembered gene's label in the last update."""
    pairs, genes = np.unique(pack(before, heirs.groups), return_counts=True)
    sources, groups = _halves(pairs[pairs >= 0])
    old_sizes = np.bincount(before + 1)[1:]
    old, kept = set(np.flatnonzero(old_sizes).tolist()), set(labels.tolist())
    flows = sorted(
        zip(sources.tolist(), labels[groups].tolist(), genes[pairs >= 0].tolist(), strict=True)
    )
    passed_on = set(sources.tolist())
    stayed = {label for label, into, _ in flows if label == into} | (old - passed_on)

    changes: list[tuple[str, int, int | None, int]] = []
    for label, into, count in flows:
        if label != into:
            event = "merged" if label not in kept else "moved" if into in old else "split"
            changes.append((event, label, into, count))
    changes += [("retired", one, None, old_sizes[one]) for one in sorted(old - passed_on - kept)]
    for label, size in sorted(zip(labels.tolist(), sizes.tolist(), strict=True)):
        if label not in stayed:
            changes.append(("returned" if label < next_label else "born", label, None, size))
    rows = [dict(zip(CHANGES.names, change, strict=True)) for change in changes]
    return pa.Table.from_pylist(rows, CHANGES)


def carry_labels(
    memory: Memory, heirs: Heirs, new: Partition, settings: str, update: int, next_label: int
) -> tuple[np.ndarray, pa.Table, Memory]:
    """A label for each new group, the changes since the last update, and the memory with them."""
    sizes, last = np.bincount(new.groups), _last(memory)
    same = _same_state(memory, heirs, new, settings)
    labels = same[1] if same else _by_claims(memory, heirs, settings, len(sizes))
    fresh = np.flatnonzero(labels == NONE)
    labels[fresh] = next_label + np.arange(len(fresh))
    if same and memory.knows(new):
        after = memory.revisited(same[0], update)
    else:
        after = memory.with_state(replace(new, groups=labels[new.groups]), settings, update)
    before = np.empty(0, np.int32) if last is None else memory.labels_in(last)
    return labels, _changes(before, heirs, labels, sizes, next_label), after
