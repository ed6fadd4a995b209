"""Average amino-acid identity between the genomes, and a neighbour-joining tree from it."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from kinloom.orthology.exports.cells import save_text
from kinloom.orthology.gene_trees import join_neighbours
from kinloom.orthology.groups import Orthogroups
from kinloom.tables import save_table


def newick(names: list[str], identity: np.ndarray) -> str:
    """Unrooted. A distance is the share of residues that differ, and 1 with no hit at all."""
    distances = np.nan_to_num(1 - identity / 100, nan=1)
    if len(names) < 3:
        return f"({','.join(f'{name}:{distances.max() / 2:.6f}' for name in names)});"
    parents, lengths = join_neighbours(distances, True)
    # The last join is one branch, so the node on one side of it becomes a root of three.
    root = len(parents) - 2
    other = np.flatnonzero(parents == root + 1)[0]
    parents[other], lengths[other] = root, lengths[other] + lengths[root]
    children: dict[int, list[str]] = defaultdict(list)
    for node in range(root):
        text = names[node] if node < len(names) else f"({','.join(children.pop(node))})"
        children[parents[node]].append(f"{text}:{lengths[node]:.6f}")
    return f"({','.join(children[root])});"


def write_identity(groups: Orthogroups, folder: Path) -> None:
    rows = (
        [name, *(f"{value:.3f}" if value == value else "NA" for value in row)]
        for name, row in zip(groups.names, groups.identity.tolist(), strict=True)
    )
    save_table(folder / "identity.tsv", ["genome", *groups.names], rows)
    # Joins that tie go by the genomes' order, in which names must have no part.
    order = np.argsort(groups.update.places)
    names = [groups.subject.names[genome] for genome in order]
    save_text(folder / "tree.nwk", [newick(names, groups.update.identity[np.ix_(order, order)])])
