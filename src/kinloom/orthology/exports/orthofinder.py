"""OrthoFinder's tables and statistics, and CAFE's counts."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kinloom.orthology.exports import save_text
from kinloom.orthology.groups import Orthogroups
from kinloom.tables import save_table

GROUPS_PER_BLOCK = 4096

Counts = int | np.ndarray  # in all, or for each genome

_save = partial(save_table, lineterminator="\r\n")


def _percent(part: Counts, whole: Counts) -> np.ndarray:
    return np.char.mod("%.1f", 100 * part / np.maximum(whole, 1))


def _g50_and_o50(sizes: np.ndarray) -> tuple[int, int]:
    """The size and the rank of the group at which the largest ones hold half of the genes."""
    descending = np.sort(sizes)[::-1]
    rank = int(np.searchsorted(np.cumsum(descending), sizes.sum() / 2))
    return (descending[rank], rank + 1) if len(sizes) else (0, 0)


def _gene_counts(genes: Counts, assigned: Counts) -> dict[str, Any]:
    return {
        "Number of genes": genes,
        "Number of genes in orthogroups": assigned,
        "Number of unassigned genes": genes - assigned,
        "Percentage of genes in orthogroups": _percent(assigned, genes),
        "Percentage of unassigned genes": _percent(genes - assigned, genes),
    }


def _specific_counts(genes: Counts, groups: Counts, specific_genes: Counts) -> dict[str, Any]:
    return {
        "Number of species-specific orthogroups": groups,
        "Number of genes in species-specific orthogroups": specific_genes,
        "Percentage of genes in species-specific orthogroups": _percent(specific_genes, genes),
    }


def _write_statistics(groups: Orthogroups, folder: Path) -> None:
    presence, is_group = groups.presence, groups.is_assigned
    is_specific = is_group & (presence.counts == 1)
    sizes, genes = groups.sizes[is_group], len(groups.group_of_gene)
    (g50, o50), (g50_of_all, o50_of_all) = _g50_and_o50(sizes), _g50_and_o50(groups.sizes)
    is_everywhere = is_group & (presence.counts == len(groups.names))
    overall = {
        **_gene_counts(genes, sizes.sum()),
        "Number of orthogroups": len(sizes),
        **_specific_counts(genes, is_specific.sum(), groups.sizes[is_specific].sum()),
        "Mean orthogroup size": f"{sizes.sum() / max(len(sizes), 1):.1f}",
        "Median orthogroup size": f"{np.median(sizes) if len(sizes) else 0:.1f}",
        "G50 (assigned genes)": g50,
        "G50 (all genes)": g50_of_all,
        "O50 (assigned genes)": o50,
        "O50 (all genes)": o50_of_all,
        "Number of orthogroups with all species present": is_everywhere.sum(),
        "Number of single-copy orthogroups": groups.is_single_copy.sum(),
    }
    first_row = "Number of species", len(groups.names)
    _save(folder / "Statistics_Overall.tsv", first_row, overall.items())

    per_genome, own_genes = presence.per_genome, np.diff(groups.starts)
    containing, specific_genes = per_genome(is_group), per_genome(is_specific, groups.copies)
    per_species = {
        **_gene_counts(own_genes, per_genome(is_group, groups.copies)),
        "Number of orthogroups containing species": containing,
        "Percentage of orthogroups containing species": _percent(containing, len(sizes)),
        **_specific_counts(own_genes, per_genome(is_specific), specific_genes),
    }
    rows = ([title, *row] for title, row in per_species.items())
    _save(folder / "Statistics_PerSpecies.tsv", ["", *groups.names], rows)

    shared, assigned = np.zeros((len(groups.names),) * 2, np.int64), np.flatnonzero(is_group)
    for start in range(0, len(assigned), GROUPS_PER_BLOCK):
        present = presence.matrix(assigned[start : start + GROUPS_PER_BLOCK]).astype(np.float32)
        shared += (present.T @ present).astype(np.int64)
    rows = ([name, *row] for name, row in zip(groups.names, shared.tolist(), strict=True))
    _save(folder / "Orthogroups_SpeciesOverlaps.tsv", ["", *groups.names], rows)


def write_orthofinder(groups: Orthogroups, folder: Path) -> None:
    labels, presence, header = groups.labels, groups.presence, ["Orthogroup", *groups.names]
    ids = groups.joined_ids(groups.copies, ", ")
    for file, chosen in (
        ("Orthogroups.tsv", groups.is_assigned),
        ("Orthogroups_UnassignedGenes.tsv", ~groups.is_assigned),
    ):
        rows = ([labels[at], *row] for at, row in presence.rows(np.flatnonzero(chosen), ids, ""))
        _save(folder / file, header, rows)
    counts = presence.rows(np.flatnonzero(groups.is_assigned), groups.copies, 0)
    rows = ([labels[at], *row, groups.sizes[at]] for at, row in counts)
    _save(folder / "Orthogroups.GeneCount.tsv", [*header, "Total"], rows)
    members = zip(labels, groups.joined_ids(groups.sizes, " "), strict=True)
    save_text(folder / "Orthogroups.txt", (f"{label}: {genes}" for label, genes in members))
    single = (labels[at] for at in np.flatnonzero(groups.is_single_copy))
    save_text(folder / "Orthogroups_SingleCopyOrthologues.txt", single)
    _write_statistics(groups, folder / "Comparative_Genomics_Statistics")


def write_cafe(groups: Orthogroups, folder: Path) -> None:
    counts = groups.presence.rows(np.flatnonzero(groups.is_assigned), groups.copies, 0)
    rows = ([groups.products[at] or "(null)", groups.labels[at], *row] for at, row in counts)
    save_table(folder / "cafe_counts.tsv", ["Desc", "Family ID", *groups.names], rows)
