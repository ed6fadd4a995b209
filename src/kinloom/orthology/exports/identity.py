"""Average amino-acid identity between the genomes, and a neighbour-joining tree from it."""

import re
from pathlib import Path

import numpy as np
from biotite.sequence.phylo import neighbor_joining

from kinloom.orthology.exports.cells import save_text
from kinloom.orthology.groups import Orthogroups
from kinloom.tables import save_table


def newick(names: list[str], identity: np.ndarray) -> str:
    """Unrooted. A distance is the share of residues that differ, and 1 with no hit at all."""
    distances = np.nan_to_num(1 - identity / 100, nan=1)
    if len(names) > 3:
        text = neighbor_joining(distances).to_newick(names, round_distance=6)
        return re.sub(r":-[\d.e-]+", ":0", text)  # other programs refuse negative lengths
    # Up to three genomes have one tree only, and the library refuses them.
    lengths = distances.sum(axis=1) - distances.sum() / 4
    tips = (f"{name}:{max(length, 0):.6f}" for name, length in zip(names, lengths, strict=True))
    return f"({','.join(tips)});"


def write_identity(groups: Orthogroups, folder: Path) -> None:
    rows = (
        [name, *(f"{value:.3f}" if value == value else "NA" for value in row)]
        for name, row in zip(groups.names, groups.identity.tolist(), strict=True)
    )
    save_table(folder / "identity.tsv", ["genome", *groups.names], rows)
    save_text(folder / "tree.nwk", [newick(groups.names, groups.identity)])
