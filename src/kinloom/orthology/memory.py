"""Every label that each gene of a subset has had, so that a group can get its own back.

A state is a set of genomes, with the labels that their genes had under some settings. It holds
only the labels that differ from those of the states before it with the same settings. So the
memory grows by the genes that are new or have changed their label, and a return adds nothing.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from kinloom.kernels.radix import offsets_of
from kinloom.orthology.arrangement import digest_of

NONE = -1


@dataclass(frozen=True)
class Partition:
    """Genes in groups, genome by genome."""

    contents: list[str]  # a digest of each genome's genes
    starts: np.ndarray  # of each genome's genes
    proteins: np.ndarray  # a digest for each gene
    groups: np.ndarray

    def span(self, genome: int) -> slice:
        return slice(*self.starts[genome : genome + 2])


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
