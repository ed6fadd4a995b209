"""Kinloom's own files: genes, groups, genomes, label changes, identities and the genome tree."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinloom.files import atomic
from kinloom.orthology.exports import save_text
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.labels import label_text
from kinloom.orthology.methods.gene_trees import join_neighbours
from kinloom.orthology.settings import CLASSES
from kinloom.tables import save_table

LENGTH_DECIMALS = 6  # of a branch


def summary_counts(groups: Orthogroups) -> dict[str, int]:
    counts = {
        "genes": len(groups.group_of_gene),
        "orthogroups": groups.is_assigned.sum(),
        "unassigned_genes": (~groups.is_assigned).sum(),
        "single_copy": groups.is_single_copy.sum(),
        "strict_core": (groups.presence.counts == len(groups.names)).sum(),
        **{name.replace(" ", "_"): (groups.classes == name).sum() for name in CLASSES},
    }
    return {name: int(count) for name, count in counts.items()}


def _genome_columns(groups: Orthogroups) -> dict[str, Any]:
    presence = groups.presence

    def lacking(chosen: np.ndarray) -> np.ndarray:
        return chosen.sum() - presence.per_genome(chosen)

    return {
        "genome": groups.names,
        "genes": np.diff(groups.starts),
        "groups": presence.per_genome(presence.counts > 0),
        "unassigned_genes": presence.per_genome(~groups.is_assigned),
        "private_groups": presence.per_genome(presence.counts == 1),
        "shrinks_core_by": lacking(presence.counts == len(groups.names) - 1),
        "lacks_of_soft_core": lacking(np.isin(groups.classes, ["core", "soft core"])),
    }


def _group_columns(groups: Orthogroups) -> dict[str, Any]:
    columns = {
        "orthogroup": groups.labels,
        "name": groups.gene_names,
        "product": groups.products,
        "class": groups.classes.tolist(),
        "genomes": groups.presence.counts,
        "genes": groups.sizes,
    }
    for column, vote in groups.votes.items():
        columns |= {f"{column}_votes": vote.votes, f"{column}_voters": vote.voters}
    return columns


def _label_change_columns(groups: Orthogroups) -> dict[str, Any]:
    changes = groups.update.changes.to_pydict()
    for column in ("label", "other"):
        changes[column] = ["" if label is None else label_text(label) for label in changes[column]]
    header = "update", "event", "orthogroup", "into", "genes"
    return dict(zip(header, changes.values(), strict=True))


class GenomeTree(NamedTuple):
    """An unrooted tree. The tips are the first nodes, and children come before their parents."""

    tips: list[str]
    parents: list[int]  # of every node but the last
    lengths: list[float]  # of the branch to the parent

    def newick(self) -> str:
        children: dict[int, list[str]] = defaultdict(list)
        for node, (parent, length) in enumerate(zip(self.parents, self.lengths, strict=True)):
            text = self.tips[node] if node < len(self.tips) else f"({','.join(children.pop(node))})"
            children[parent].append(f"{text}:{length:.{LENGTH_DECIMALS}f}")
        return f"({','.join(children[len(self.parents)])});"


def genome_tree(names: list[str], identity: np.ndarray) -> GenomeTree:
    """By neighbour joining. A distance is the share of residues that differ, or 1 with no hit."""
    distances, count = np.nan_to_num(1 - identity / 100, nan=1), len(names)
    if count < 3:
        parents, lengths = np.full(count, count), np.full(count, distances.max() / 2)
    else:
        parents, lengths = join_neighbours(distances, True)
        # The last join is one branch, so the node on one side of it becomes a root of three.
        root = len(parents) - 2
        other = np.flatnonzero(parents == root + 1)[0]
        parents[other], lengths[other] = root, lengths[other] + lengths[root]
        parents, lengths = parents[:root], lengths[:root]
    rounded = [round(length, LENGTH_DECIMALS) for length in lengths.tolist()]
    return GenomeTree(names, parents.tolist(), rounded)


def _write_identity(groups: Orthogroups, path: Path) -> np.ndarray:
    """Returns the values as they are written, so that the report quotes the same digits."""
    written = np.empty_like(groups.identity)

    def row(genome: int) -> list[str]:
        cells = [f"{value:.3f}" for value in groups.identity[genome].tolist()]
        written[genome] = cells
        return [groups.names[genome], *("NA" if cell == "nan" else cell for cell in cells)]

    save_table(path, ["genome", *groups.names], map(row, range(len(written))))
    return written


def write_tables(groups: Orthogroups, folder: Path) -> dict[str, pa.Table]:
    """Returns the content of the TSV files and the tree, by their names."""
    with atomic(folder / "genes.parquet") as draft:
        pq.write_table(groups.long_table(), draft, compression="zstd")
    tables = {
        "groups": _group_columns(groups),
        "genomes": _genome_columns(groups),
        "label_changes": _label_change_columns(groups),
    }
    for name, columns in tables.items():
        save_table(folder / f"{name}.tsv", list(columns), zip(*columns.values(), strict=True))
    identity = _write_identity(groups, folder / "identity.tsv")
    # In canonical order, so that names do not decide between joins that tie.
    order = np.argsort(groups.update.ranks)
    names = [groups.inputs.names[genome] for genome in order]
    tree = genome_tree(names, groups.update.identity[np.ix_(order, order)])
    save_text(folder / "tree.nwk", [tree.newick()])
    tables["identity"] = {"identity": identity.ravel()}
    tables["tree"] = {field: [values] for field, values in tree._asdict().items()}
    return {name: pa.table(columns) for name, columns in tables.items()}
