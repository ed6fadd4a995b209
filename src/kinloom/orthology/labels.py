"""Stable labels: each new group inherits the label that its genes had in earlier updates.

`map_genes` finds the genes of the label history among the new groups. `assign_labels` then gives
each label to the group that overlaps it best, and lists the splits, merges and other changes. The
history itself, and its states, are described in store/labels.py.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kinloom.kernels.radix import ragged_indices
from kinloom.orthology.arrays import copy_numbers, distinct, hashed, unpack
from kinloom.search.hits import pack
from kinloom.store.labels import NONE, History, Partition, State, genome_ids, input_order_digests

_Genomes = History | Partition

CHANGES = pa.schema(
    [("event", pa.string()), ("label", pa.int32()), ("other", pa.int32()), ("genes", pa.int64())]
)
# A gene that is still present counts a little more than one that has only a successor.
SAME_GENE_WEIGHT, SUCCESSOR_WEIGHT = 10, 9

# The priority of an earlier state, the highest first. The first two have the present settings, and
# the first also has a genome that has just come back.
_GENOME_RETURNED, _SAME_SETTINGS, _OTHER_SETTINGS, _NO_MATCH = range(4)


@dataclass(frozen=True)
class GeneMapping:
    """Where the history's genomes and genes are in the new partition."""

    history: History
    new: Partition
    genomes: np.ndarray  # for each genome of the history, which present one it is, or NONE
    groups: np.ndarray  # for each of their genes, the new group of it or its successor, or NONE

    def pairs_in(self, state: State) -> np.ndarray:
        """Each gene's label and new group as one number, which is negative if it lacks either."""
        return pack(state.labels, self.groups[state.genes])

    def present_genomes(self, state: State) -> set[int]:
        return set(self.genomes[state.genomes].tolist()) - {NONE}


def _genomes_of(among: _Genomes, genes: np.ndarray) -> np.ndarray:
    return np.searchsorted(among.starts, genes, "right") - 1


def _neighbours(among: _Genomes, genes: np.ndarray, step: int) -> np.ndarray:
    """The proteins so many rows before and after each gene, or 0 past the genome's end."""
    rows = np.stack([genes - step, genes + step])
    inside = _genomes_of(among, rows) == _genomes_of(among, genes)
    return among.proteins.take(rows, mode="clip") * inside


def _context_keys(window: int, among: _Genomes, genes: np.ndarray) -> np.ndarray:
    """A hash of each gene's protein and neighbours, in either direction, and its copy number."""
    keys = among.proteins[genes]
    for step in range(1, window + 1):
        keys = hashed(keys, _neighbours(among, genes, step).sum(axis=0))
    return hashed(keys, copy_numbers(hashed(keys, _genomes_of(among, genes))))[None]


def _one_sided_keys(among: _Genomes, genes: np.ndarray) -> np.ndarray:
    """Two hashes for each gene: its protein with the one before, and with the one after."""
    return hashed(among.proteins[genes], _neighbours(among, genes, 1))


def _look_up(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted key the first place that has it, or NONE."""
    distinct, firsts = np.unique(keys, return_index=True)
    rows = np.searchsorted(distinct, wanted) % len(distinct)
    return np.where(distinct[rows] == wanted, firsts[rows], NONE)


def _map_to_successors(mapping: GeneMapping) -> None:
    """Maps the genes of removed genomes to genomes that were added later, as after re-annotation.

    A gene's successor has the same protein. If that is in several groups, it must also share a
    neighbour.
    """
    history, new = mapping.history, mapping.new
    first_state, last_state = np.full((2, len(history.genomes)), len(history.states))
    for number, state in enumerate(history.states):
        first_state[state.genomes] = np.minimum(first_state[state.genomes], number)
        last_state[state.genomes] = number
    is_gone, added_in = mapping.genomes == NONE, np.full(len(new.contents), len(history.states))
    np.minimum.at(added_in, mapping.genomes[~is_gone], first_state[~is_gone])
    gone = np.flatnonzero(is_gone & (last_state < added_in.max())).tolist()
    if not gone:
        return
    # The newest come first, as they can replace the most genomes.
    later = np.argsort(-added_in, kind="stable")[: (added_in > last_state[gone].min()).sum()]

    # A row for each distinct protein: its group, or NONE if several, and when it was last added.
    proteins = distinct(np.concatenate([new.proteins[new.span(genome)] for genome in later]))
    lowest, highest, newest = np.full((3, len(proteins)), [[len(new.groups)], [NONE], [NONE]])
    for genome in later:
        places = np.searchsorted(proteins, new.proteins[new.span(genome)])
        np.minimum.at(lowest, places, new.groups[new.span(genome)].astype(np.int64))
        np.maximum.at(highest, places, new.groups[new.span(genome)].astype(np.int64))
        newest[places] = np.maximum(newest[places], added_in[genome])
    groups, ambiguous = np.where(lowest == highest, lowest, NONE), []
    for genome in gone:
        span = history.span(genome)
        places = np.searchsorted(proteins, history.proteins[span]) % len(proteins)
        found = (proteins[places] == history.proteins[span]) & (newest[places] > last_state[genome])
        mapping.groups[span] = np.where(found, groups[places], NONE)
        ambiguous.append(span.start + np.flatnonzero(found & (groups[places] == NONE)))

    genes = np.concatenate(ambiguous)
    if not len(genes):
        return
    is_copy = np.isin(new.proteins, proteins[groups == NONE])
    copies = np.concatenate(
        [new.starts[genome] + np.flatnonzero(is_copy[new.span(genome)]) for genome in later]
    )
    left_after = last_state[_genomes_of(history, genes)]
    copy_added_in = added_in[_genomes_of(new, copies)]
    most_specific_first = partial(_context_keys, 2), partial(_context_keys, 1), _one_sided_keys
    for keys_of in most_specific_first:
        keys = keys_of(new, copies)
        for places in _look_up(keys.T.ravel(), keys_of(history, genes)) // len(keys):
            found = (places != NONE) & (copy_added_in[places] > left_after)
            found &= mapping.groups[genes] == NONE
            mapping.groups[genes[found]] = new.groups[copies[places[found]]]


def map_genes(
    history: History, new: Partition, in_input_order: Partition, ranks: np.ndarray
) -> GeneMapping:
    """`ranks` has, for each genome of `in_input_order`, its index in `new`.

    Both hold the same groups. Older histories know a genome by its genes in input order.
    """
    groups = np.full(len(history.proteins), NONE, np.int32)
    mapping = GeneMapping(history, new, np.full(len(history.genomes), NONE), groups)
    numbers = {name: number for number, name in enumerate(history.genomes)}
    forms = (
        (new, new.contents, range(len(ranks))),
        (in_input_order, input_order_digests(in_input_order), ranks),
    )
    for partition, digests, own_ranks in forms:
        for genome, name in enumerate(genome_ids(digests)):
            if (known := numbers.get(name)) is not None:
                mapping.genomes[known] = own_ranks[genome]
                mapping.groups[history.span(known)] = partition.groups[partition.span(genome)]
    _map_to_successors(mapping)
    return mapping


def label_text(label: int) -> str:
    return f"OG{label:07}"


class _Candidates(NamedTuple):
    """For each label and new group that share a gene in any state, their best such state."""

    labels: np.ndarray
    groups: np.ndarray
    priorities: np.ndarray
    scores: np.ndarray  # the genes in both, times their share of those in either
    ages: np.ndarray  # the state's number, or -1 if it is the last and the group is unchanged
    is_exact: np.ndarray  # in some state, the label had this group's genes and no others


def _last_state(history: History, settings: str | None = None) -> int | None:
    numbers = (at for at, state in enumerate(history.states) if settings in (None, state.settings))
    return max(numbers, key=lambda at: history.states[at].visited, default=None)


class _SharedGenes:
    """Steps through the states of one setting, with the weight of genes that each pair shares."""

    def __init__(self, mapping: GeneMapping, pairs: np.ndarray, genes: np.ndarray) -> None:
        """`pairs` are packed labels and groups, and `genes` are all that are in any of them."""
        self._mapping, self._pairs, self._genes = mapping, pairs, genes
        self._starts = np.searchsorted(genes, mapping.history.starts)
        self._genomes = np.repeat(np.arange(len(mapping.genomes)), np.diff(self._starts))
        is_gone = mapping.genomes[self._genomes] == NONE
        self._weights = np.where(is_gone, SUCCESSOR_WEIGHT, SAME_GENE_WEIGHT)
        self._pair_of_gene = np.zeros(len(genes), np.int32)
        self._is_in = np.zeros(len(mapping.genomes), bool)
        self.shared = np.zeros(len(pairs))

    def _count(self, rows: np.ndarray, sign: int) -> None:
        np.add.at(self.shared, self._pair_of_gene[rows], float(sign) * self._weights[rows])

    def enter(self, state: State) -> None:
        was_in, self._is_in = self._is_in, np.zeros_like(self._is_in)
        self._is_in[state.genomes] = True
        rows = np.searchsorted(self._genes, state.genes) % len(self._genes)
        is_ours = self._genes[rows] == state.genes
        rows, pairs = rows[is_ours], self._mapping.pairs_in(state)[is_ours]
        staying = rows[was_in[self._genomes[rows]]]
        self._count(ragged_indices(self._starts, np.flatnonzero(was_in & ~self._is_in)), -1)
        self._count(staying, -1)
        self._pair_of_gene[rows] = np.searchsorted(self._pairs, pairs)
        self._count(staying, 1)
        self._count(ragged_indices(self._starts, np.flatnonzero(self._is_in & ~was_in)), 1)


def _score_candidates(mapping: GeneMapping, pairs: np.ndarray, settings: str) -> _Candidates:
    """A label and a group are compared on the genomes that were there then and are here now.

    In the last state one shared gene is a match. In older ones, most genes must be shared.
    """
    history = mapping.history
    labels, groups = unpack(pairs)
    by_label, by_group = (np.unique(ends, return_inverse=True)[1] for ends in (labels, groups))
    genes = np.flatnonzero(np.isin(mapping.groups, groups))
    is_own = mapping.genomes[_genomes_of(history, genes)] != NONE
    own = np.bincount(mapping.groups[genes[is_own]], minlength=groups.max() + 1)[groups]
    last, last_with_settings = _last_state(history), _last_state(history, settings)
    stayed: set[int] = set()
    if last_with_settings is not None:
        stayed = mapping.present_genomes(history.states[last_with_settings])

    priorities, ages = np.full((2, len(pairs)), _NO_MATCH)
    scores, is_exact = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    for each in dict.fromkeys(state.settings for state in history.states):
        overlaps = _SharedGenes(mapping, pairs, genes)
        for number, state in enumerate(history.states):
            if state.settings != each:
                continue
            overlaps.enter(state)
            rows = np.flatnonzero(overlaps.shared)
            shared = overlaps.shared[rows]
            either = sum(np.bincount(by[rows], shared)[by[rows]] for by in (by_label, by_group))
            share, priority = shared / (either - shared), _OTHER_SETTINGS
            if each == settings:
                returned = mapping.present_genomes(state) - stayed
                priority = _GENOME_RETURNED if returned else _SAME_SETTINGS
            is_match = (share > 0.5) | (number in (last, last_with_settings))
            has_every_gene = shared >= SAME_GENE_WEIGHT * own[rows]
            is_unchanged = (number == last) & (share == 1) & has_every_gene
            score = shared * share
            outscores = (score > scores[rows]) | ((score == scores[rows]) & is_unchanged)
            outranks = (priority < priorities[rows]) | ((priority == priorities[rows]) & outscores)
            is_better = is_match & outranks
            best = rows[is_better]
            priorities[best], scores[best] = priority, score[is_better]
            ages[best] = np.where(is_unchanged, -1, number)[is_better]
            is_exact[rows[share == 1]] = True
    return _Candidates(labels, groups, priorities, scores, ages, is_exact)


def _assign_best_first(candidates: _Candidates, labels: np.ndarray) -> None:
    """Fills in `labels`, by group, so that no label is used twice."""
    order = np.lexsort((candidates.ages, -candidates.scores, candidates.priorities))
    order = order[candidates.priorities[order] != _NO_MATCH]
    columns = candidates.labels, candidates.groups, candidates.is_exact
    holders: dict[int, int] = {}
    exact: dict[int, list[int]] = {}
    for label, group, is_exact in zip(*(column[order].tolist() for column in columns), strict=True):
        if label not in holders and labels[group] == NONE:
            labels[group], holders[label] = label, group
        if is_exact:
            exact.setdefault(group, []).append(label)
    # When a merged group splits again, the part that has grown more may have taken the other
    # part's old label. If its own old label is free, each gets its own back.
    for group, wanted in exact.items():
        for label in wanted:
            holder = holders.get(label, group)
            free = [own for own in exact.get(holder, ()) if own not in holders]
            if labels[group] == NONE and free:
                labels[group], holders[label] = label, group
                labels[holder], holders[free[0]] = free[0], holder


def _inherited_labels(mapping: GeneMapping, settings: str, count: int) -> np.ndarray:
    """For each new group, the earlier label that it inherits, or NONE."""
    found = [distinct(mapping.pairs_in(state)) for state in mapping.history.states]
    pairs = distinct(np.concatenate([np.empty(0, np.int64), *found]))
    pairs = pairs[pairs >= 0]
    old, groups = unpack(pairs)
    is_alone = (np.bincount(old)[old] == 1) & (np.bincount(groups)[groups] == 1)
    labels = np.full(count, NONE, np.int32)
    labels[groups[is_alone]] = old[is_alone]
    if not is_alone.all():
        _assign_best_first(_score_candidates(mapping, pairs[~is_alone], settings), labels)
    return labels


def _same_state(mapping: GeneMapping, settings: str) -> tuple[int, np.ndarray] | None:
    """The state with these very genomes, settings and groups, and each group's label in it."""
    history, new = mapping.history, mapping.new
    for number, state in reversed(list(enumerate(history.states))):
        if state.settings == settings and (
            len(state.genomes) == len(new.contents) == len(mapping.present_genomes(state))
        ):
            pairs = distinct(pack(mapping.groups, history.labels_in(number)))
            groups, labels = unpack(pairs[pairs >= 0])
            if len(groups) == new.groups.max() + 1 == len(distinct(labels)):
                return number, labels.astype(np.int32)
    return None


def _list_changes(
    mapping: GeneMapping, labels: np.ndarray, sizes: np.ndarray, next_label: int
) -> pa.Table:
    last = _last_state(mapping.history)
    before = np.empty(0, np.int32) if last is None else mapping.history.labels_in(last)
    pairs, genes = np.unique(pack(before, mapping.groups), return_counts=True)
    sources, groups = unpack(pairs[pairs >= 0])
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


def assign_labels(
    mapping: GeneMapping, settings: str, update: int, next_label: int
) -> tuple[np.ndarray, pa.Table, History]:
    """A label for each new group, the changes since the last update, and the new history."""
    history, new = mapping.history, mapping.new
    sizes = np.bincount(new.groups)
    same = _same_state(mapping, settings)
    labels = same[1] if same else _inherited_labels(mapping, settings, len(sizes))
    fresh = np.flatnonzero(labels == NONE)
    labels[fresh] = next_label + np.arange(len(fresh))
    if same and history.has_genomes_of(new):
        after = history.revisited(same[0], update)
    else:
        after = history.with_state(replace(new, groups=labels[new.groups]), settings, update)
    return labels, _list_changes(mapping, labels, sizes, next_label), after
