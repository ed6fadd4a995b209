"""Kinloom's own tables: genes, groups, what each genome does to the core, and label changes."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from kinloom.files import atomic
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.labels import label_text
from kinloom.orthology.settings import CLASSES
from kinloom.tables import save_table


def counts_of(groups: Orthogroups) -> dict[str, int]:
    real = groups.sizes > 1
    counts = {
        "genes": len(groups.group_of_gene),
        "orthogroups": real.sum(),
        "unassigned_genes": (~real).sum(),
        "single_copy": (real & groups.is_single_copy).sum(),
        "strict_core": (groups.carriers.counts == len(groups.names)).sum(),
        **{name.replace(" ", "_"): (groups.classes == name).sum() for name in CLASSES},
    }
    return {name: int(count) for name, count in counts.items()}


def genome_columns(groups: Orthogroups) -> dict[str, np.ndarray]:
    carriers = groups.carriers

    def lacking(chosen: np.ndarray) -> np.ndarray:
        return chosen.sum() - carriers.per_genome(chosen)

    return {
        "genes": np.diff(groups.starts),
        "groups": carriers.per_genome(carriers.counts > 0),
        "unassigned_genes": carriers.per_genome(groups.sizes == 1),
        "private_groups": carriers.per_genome(carriers.counts == 1),
        "shrinks_core_by": lacking(carriers.counts == len(groups.names) - 1),
        "lacks_of_soft_core": lacking(np.isin(groups.classes, ["core", "soft core"])),
    }


def write_pangenome(groups: Orthogroups, folder: Path) -> None:
    with atomic(folder / "genes.parquet") as draft:
        pq.write_table(groups.long_table(), draft, compression="zstd")
    by_group = {
        "orthogroup": groups.labels,
        "name": groups.gene_names,
        "product": groups.products,
        "class": groups.classes.tolist(),
        "genomes": groups.carriers.counts,
        "genes": groups.sizes,
    }
    for column, vote in groups.votes.items():
        by_group |= {f"{column}_votes": vote.votes, f"{column}_voters": vote.voters}
    by_genome = {"genome": groups.names, **genome_columns(groups)}
    for file, columns in (("groups.tsv", by_group), ("genomes.tsv", by_genome)):
        save_table(folder / file, list(columns), zip(*columns.values(), strict=True))
    changes = groups.update.changes.to_pydict()
    for column in ("label", "other"):
        changes[column] = ["" if label is None else label_text(label) for label in changes[column]]
    header = "update", "event", "orthogroup", "into", "genes"
    save_table(folder / "label_changes.tsv", header, zip(*changes.values(), strict=True))
