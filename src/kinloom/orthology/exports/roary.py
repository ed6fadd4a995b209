"""Roary's presence and absence tables, as Scoary and Phandango read them."""

import csv
from pathlib import Path

import numpy as np

from kinloom.orthology.arrays import factorize
from kinloom.orthology.exports import save_text
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.settings import CLASSES
from kinloom.tables import save_table

COLUMNS = (
    "Gene",
    "Non-unique Gene name",
    "Annotation",
    "No. isolates",
    "No. sequences",
    "Avg sequences per isolate",
    "Genome Fragment",
    "Order within Fragment",
    "Accessory Fragment",
    "Accessory Order with Fragment",
    "QC",
    "Min group size nuc",
    "Max group size nuc",
    "Avg group size nuc",
)


def _fragment_orders(groups: Orthogroups, chosen: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The contig that a group is first seen on, in that `order` of genes, and its rank there."""
    genes = order[chosen[groups.group_of_gene[order]]]
    genes = genes[np.sort(np.unique(groups.group_of_gene[genes], return_index=True)[1])]
    contigs = zip(groups.genome_of_gene[genes], groups.genes["contig"].take(genes), strict=True)
    places = np.full((len(chosen), 2), "", object)
    fragment, step, last = 0, 0, None
    for group, contig in zip(groups.group_of_gene[genes], contigs, strict=True):
        fragment, step = (fragment, step + 1) if contig == last else (fragment + 1, 1)
        places[group], last = (fragment, step), contig
    return places


def _gene_lengths(groups: Orthogroups) -> np.ndarray:
    """The minimum, maximum and mean length in bases of each group's genes, with the stop codon."""
    residues = groups.inputs.read_protein_lengths(groups.keys)
    lengths = 3 * residues[np.argsort(groups.group_of_gene, kind="stable")].astype(np.int64) + 3
    starts = np.cumsum(groups.sizes) - groups.sizes
    minimum, maximum, total = (
        how.reduceat(lengths, starts) for how in (np.minimum, np.maximum, np.add)
    )
    return np.column_stack([minimum, maximum, total // groups.sizes])


def write_roary(groups: Orthogroups, folder: Path) -> None:
    isolates, is_core = groups.presence.counts, groups.classes == "core"
    commonest_first = np.argsort(-isolates, kind="stable")
    contigs, starts = factorize(groups.genes["contig"])[0], groups.genes["start"].fill_null(0)
    along = np.lexsort((starts.to_numpy(), contigs, groups.genome_of_gene))
    places = np.hstack(
        [_fragment_orders(groups, chosen, along) for chosen in (isolates > 0, ~is_core)]
    )
    nucleotides = _gene_lengths(groups)

    def described(group: int) -> list[object]:
        names = groups.labels[group], groups.gene_names[group], groups.products[group]
        counts = isolates[group], groups.sizes[group]
        average = f"{round(counts[1] / counts[0], 2):g}"
        return [*names, *counts, average, *places[group], "", *nucleotides[group]]

    ids = groups.joined_ids(groups.copies, "\t")
    for absent in ("0", "-"):  # Scoary would take such a gene ID for an absence
        ids[ids == absent] = f"'{absent}"
    members = groups.presence.rows(commonest_first, ids, "")
    save_table(
        folder / "gene_presence_absence.csv",
        [*COLUMNS, *groups.names],
        ([*described(group), *row] for group, row in members),
        delimiter=",",
        quoting=csv.QUOTE_ALL,
        lineterminator="\r\n",
    )
    present = groups.presence.rows(commonest_first, np.ones_like(groups.copies), 0)
    header = "Gene", *groups.names
    rows = ([groups.labels[group], *row] for group, row in present)
    save_table(folder / "gene_presence_absence.Rtab", header, rows, lineterminator="\r\n")
    lines, upper = [], "<= 100"
    for name, minimum in CLASSES.items():
        count = (groups.classes == name).sum()
        lines.append(f"{name.capitalize()} genes\t({minimum}% <= strains {upper}%)\t{count}")
        upper = f"< {minimum}"
    total = f"Total genes\t(0% <= strains <= 100%)\t{len(groups.labels)}"
    save_text(folder / "summary_statistics.txt", [*lines, total])
