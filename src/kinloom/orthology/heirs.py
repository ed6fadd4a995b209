"""Where the genes that a subset remembers are now: in their own genome, or in its successor."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kinloom.orthology.arrangement import hashed
from kinloom.orthology.members import copy_numbers, distinct
from kinloom.store.labels import NONE, Memory, Partition, digests_as_filed, told_apart

Genes = Memory | Partition


@dataclass(frozen=True)
class Heirs:
    genomes: np.ndarray  # for each remembered genome, which of the present ones it is, or NONE
    groups: np.ndarray  # for each remembered gene, the group that has it or its heir, or NONE


def _genomes_of(among: Genes, genes: np.ndarray) -> np.ndarray:
    return np.searchsorted(among.starts, genes, "right") - 1


def _neighbours(among: Genes, genes: np.ndarray, step: int) -> np.ndarray:
    """The proteins so many rows before and after each gene, or 0 past the genome's end."""
    rows = np.stack([genes - step, genes + step])
    inside = _genomes_of(among, rows) == _genomes_of(among, genes)
    return among.proteins.take(rows, mode="clip") * inside


def _between(among: Genes, genes: np.ndarray, reach: int) -> np.ndarray:
    """A key for each gene: its neighbours, read from either end, and which such copy it is."""
    keys = among.proteins[genes]
    for step in range(1, reach + 1):
        keys = hashed(keys, _neighbours(among, genes, step).sum(axis=0))
    return hashed(keys, copy_numbers(hashed(keys, _genomes_of(among, genes))))[None]


def _beside(among: Genes, genes: np.ndarray) -> np.ndarray:
    """Two keys for each gene, one for each neighbour."""
    return hashed(among.proteins[genes], _neighbours(among, genes, 1))


def _look_up(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted key the first place that has it, or NONE."""
    distinct, firsts = np.unique(keys, return_index=True)
    places = np.searchsorted(distinct, wanted) % len(distinct)
    return np.where(distinct[places] == wanted, firsts[places], NONE)


def _inherit(memory: Memory, new: Partition, heirs: Heirs) -> None:
    """Fill in the genes of genomes that have left, from genomes that came only afterwards.

    An heir has the same protein. Where that is in several groups, it shares a neighbour too.
    """
    first_state, last_state = np.full((2, len(memory.genomes)), len(memory.states))
    for number, state in enumerate(memory.states):
        first_state[state.genomes] = np.minimum(first_state[state.genomes], number)
        last_state[state.genomes] = number
    is_gone, came = heirs.genomes == NONE, np.full(len(new.contents), len(memory.states))
    np.minimum.at(came, heirs.genomes[~is_gone], first_state[~is_gone])
    gone = np.flatnonzero(is_gone & (last_state < came.max())).tolist()
    if not gone:
        return
    # The newest come first, as they can succeed the most.
    later = np.argsort(-came, kind="stable")[: (came > last_state[gone].min()).sum()]

    # A row for each distinct protein: its group, or NONE if several, and when it last came.
    proteins = distinct(np.concatenate([new.proteins[new.span(genome)] for genome in later]))
    lowest, highest, newest = np.full((3, len(proteins)), [[len(new.groups)], [NONE], [NONE]])
    for genome in later:
        places = np.searchsorted(proteins, new.proteins[new.span(genome)])
        np.minimum.at(lowest, places, new.groups[new.span(genome)].astype(np.int64))
        np.maximum.at(highest, places, new.groups[new.span(genome)].astype(np.int64))
        newest[places] = np.maximum(newest[places], came[genome])
    groups, unclear = np.where(lowest == highest, lowest, NONE), []
    for genome in gone:
        span = memory.span(genome)
        places = np.searchsorted(proteins, memory.proteins[span]) % len(proteins)
        found = (proteins[places] == memory.proteins[span]) & (newest[places] > last_state[genome])
        heirs.groups[span] = np.where(found, groups[places], NONE)
        unclear.append(span.start + np.flatnonzero(found & (groups[places] == NONE)))

    genes = np.concatenate(unclear)
    if not len(genes):
        return
    is_copy = np.isin(new.proteins, proteins[groups == NONE])
    copies = np.concatenate(
        [new.starts[genome] + np.flatnonzero(is_copy[new.span(genome)]) for genome in later]
    )
    left, copy_came = last_state[_genomes_of(memory, genes)], came[_genomes_of(new, copies)]
    for keys_of in (partial(_between, reach=2), partial(_between, reach=1), _beside):
        keys = keys_of(new, copies)
        for places in _look_up(keys.T.ravel(), keys_of(memory, genes)) // len(keys):
            found = (places != NONE) & (copy_came[places] > left) & (heirs.groups[genes] == NONE)
            heirs.groups[genes[found]] = new.groups[copies[places[found]]]


def find_heirs(memory: Memory, new: Partition, as_filed: Partition, places: np.ndarray) -> Heirs:
    """`as_filed` is `new` in the order of the files, and `places` has its genomes' in `new`."""
    heirs = Heirs(np.full(len(memory.genomes), NONE), np.full(len(memory.proteins), NONE, np.int32))
    numbers = {name: number for number, name in enumerate(memory.genomes)}
    forms = (new, new.contents, range(len(places))), (as_filed, digests_as_filed(as_filed), places)
    for partition, digests, own_places in forms:
        for genome, name in enumerate(told_apart(digests)):
            if name in numbers:
                heirs.genomes[numbers[name]] = own_places[genome]
                heirs.groups[memory.span(numbers[name])] = partition.groups[partition.span(genome)]
    _inherit(memory, new, heirs)
    return heirs
