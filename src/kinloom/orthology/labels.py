"""Carrying labels over from a subset's earlier groups, and saying what became of each."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kinloom.orthology.members import distinct
from kinloom.search.hits import pack

CHANGES = pa.schema(
    [("event", pa.string()), ("label", pa.int32()), ("other", pa.int32()), ("genes", pa.int64())]
)
_NONE = -1


def label_text(label: int) -> str:
    return f"OG{label:07}"


@dataclass(frozen=True)
class Partition:
    """Genes in groups, genome by genome."""

    contents: list[str]  # a digest of each genome's genes
    starts: np.ndarray  # of each genome's genes
    proteins: np.ndarray  # a digest for each gene
    groups: np.ndarray

    def spans(self) -> dict[tuple[str, int], slice]:
        """By content, and by which genome of that content it is. Equal contents are adjacent."""
        first: dict[str, int] = {}
        return {
            (content, at - first.setdefault(content, at)): slice(*self.starts[at : at + 2])
            for at, content in enumerate(self.contents)
        }


def _earlier_labels(old: Partition, new: Partition) -> tuple[np.ndarray, np.ndarray]:
    """For each gene: its old label, and that of a gene that has gone and had the same protein.

    The second keeps the labels of a genome that is replaced by a better assembly or annotation.
    """
    own, inherited = np.full((2, len(new.groups)), _NONE, np.int32)
    is_gone, old_spans = np.ones(len(old.groups), bool), old.spans()
    for genome, span in new.spans().items():
        if genome in old_spans:
            own[span], is_gone[old_spans[genome]] = old.groups[old_spans[genome]], False
    if is_gone.any():
        order = np.lexsort((old.groups[is_gone], old.proteins[is_gone]))
        proteins, labels = old.proteins[is_gone][order], old.groups[is_gone][order]
        added = np.flatnonzero(own == _NONE)
        places = np.searchsorted(proteins, new.proteins[added]) % len(proteins)
        inherited[added] = np.where(proteins[places] == new.proteins[added], labels[places], _NONE)
    return own, inherited


def _shares(labels: np.ndarray, groups: np.ndarray) -> list[tuple[int, int, int]]:
    """Old label, new group and the genes they share: most first, then the oldest label."""
    known = labels != _NONE
    pairs, genes = np.unique(pack(labels[known], groups[known]), return_counts=True)
    order = np.argsort(-genes, kind="stable")
    columns = pairs[order] >> 32, pairs[order] & 0xFFFFFFFF, genes[order]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def carry_labels(old: Partition, new: Partition, next_label: int) -> tuple[np.ndarray, pa.Table]:
    """A label for each new group, and the changes. A label goes where most of its genes went."""
    own, inherited = _earlier_labels(old, new)
    shares = _shares(own, new.groups) + _shares(inherited, new.groups)
    sizes = np.bincount(new.groups)
    labels, kept = np.full(len(sizes), _NONE, np.int32), set()
    for label, group, _ in shares:
        if label not in kept and labels[group] == _NONE:
            labels[group] = label
            kept.add(label)
    fresh = np.flatnonzero(labels == _NONE)
    labels[fresh] = next_label + np.arange(len(fresh))

    flows: dict[tuple[int, int], int] = {}
    for label, group, genes in shares:
        if (destination := int(labels[group])) != label:
            flows[label, destination] = flows.get((label, destination), 0) + genes
    changes: list[tuple[str, int, int | None, int]] = []
    for (label, destination), genes in sorted(flows.items()):
        event = "merged" if label not in kept else "split" if destination >= next_label else "moved"
        changes.append((event, label, destination, genes))
    old_sizes, passed_on = np.bincount(old.groups), {label for label, _, _ in shares}
    retired = (label for label in distinct(old.groups).tolist() if label not in passed_on)
    changes += [("retired", label, None, old_sizes[label]) for label in retired]
    changes += [("born", labels[group], None, sizes[group]) for group in fresh]
    rows = [dict(zip(CHANGES.names, change, strict=True)) for change in changes]
    return labels, pa.Table.from_pylist(rows, CHANGES)
