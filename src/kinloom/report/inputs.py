"""What the report is handed: each genome's summary and notes, and each subset's tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kinloom.genes.table import Suspicion
from kinloom.report.figures import Tree, midpoint_rooted, nx_curve, spectrum_curve

MAX_GENE_IDS = 300_000  # in the whole page; they take about five bytes each
_GENOME_STATISTICS = "contig_count", "length", "n50", "gc", "coding_density", "genetic_code"
_ASSEMBLY_STATISTICS = "k", "min_count", "kmer_depth", "estimated_genome_size"
_GENOME_COLUMNS = (
    *("genome", "genes", "groups"),
    *("private_groups", "shrinks_core_by", "lacks_of_soft_core"),
)
_GROUP_COLUMNS = "orthogroup", "name", "product", "genomes", "genes"

Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class Genome:
    name: str
    key: str
    rejected: bool
    notes: list[str | Suspicion]  # its warnings, or why it is rejected
    statistics: dict[str, Any]


def genome_statistics(summary: dict[str, Any]) -> dict[str, Any]:
    """From the summary of a gene table."""
    statistics = {name: summary[name] for name in _GENOME_STATISTICS}
    statistics |= {"genes": summary["genes_out"], "skipped": summary["skipped_by_reason"]}
    if summary["length"]:
        statistics["nx"] = nx_curve([contig["length"] for contig in summary["contigs"]])
    return statistics


def assembly_statistics(stats: dict[str, Any], spectrum: dict[str, Any]) -> dict[str, Any]:
    """From the assembler's statistics and k-mer spectrum."""
    reads, sizes = stats["reads"], (library["insert_size"] for library in stats["libraries"])
    curve = spectrum_curve(spectrum["counts"], spectrum["distinct_kmers"], stats["kmer_depth"])
    return {
        "reads": reads["count"],
        "bases": reads["bases"],
        "placed": reads["placed"] / max(reads["used"], 1),
        "insert_sizes": [size for size in sizes if size],
        "scaffolds": stats["scaffolds"]["count"],
        "scaffold_n50": stats["scaffolds"]["n50"],
        **{name: stats[name] for name in _ASSEMBLY_STATISTICS},
        "spectrum": curve,
    }


class SubsetTables(NamedTuple):
    """The first three have the columns of the result files of their names."""

    genomes: pa.Table
    groups: pa.Table
    label_changes: pa.Table
    genes: pa.Table  # `group` and `genome` as row numbers, and `gene_id` up to MAX_GENE_IDS genes
    identity: pa.Table  # `identity`: the matrix of the genomes, row by row
    tips: pa.Table  # `genome`: the names of the tree's first nodes
    branches: pa.Table  # `parent` and `length` of each node but the last


class Subset:
    """Its genomes are in the order of the tree's tips, and its groups in that of their labels."""

    def __init__(
        self, name: str, summary: dict[str, Any], read_tables: Callable[[], SubsetTables]
    ) -> None:
        self.name, self.summary, self.size = name, summary, len(summary["genomes"])
        self.title = "the collection" if name == "all" else f"the subset {name}"
        self._read_tables = read_tables

    @cached_property
    def tables(self) -> SubsetTables:
        """There are none if every genome is rejected."""
        return self._read_tables()

    @cached_property
    def tree(self) -> Tree:
        tips, branches = self.tables.tips.to_pydict(), self.tables.branches.to_pydict()
        return midpoint_rooted(tips["genome"], branches["parent"], branches["length"])

    @cached_property
    def _row_of_tip(self) -> list[int]:
        rows = {name: row for row, name in enumerate(self.tables.genomes["genome"].to_pylist())}
        return [rows[name] for name in self.tree.tips]

    @cached_property
    def identity(self) -> np.ndarray:
        """Percentages, and NaN for a pair that has no hit."""
        matrix = self.tables.identity["identity"].to_numpy().reshape(self.size, self.size)
        return matrix[np.ix_(self._row_of_tip, self._row_of_tip)]

    @cached_property
    def genomes(self) -> Columns:
        columns = self.tables.genomes.select(_GENOME_COLUMNS).to_pydict()
        return {name: [cells[row] for row in self._row_of_tip] for name, cells in columns.items()}

    @cached_property
    def groups(self) -> Columns:
        return self.tables.groups.select(_GROUP_COLUMNS).to_pydict()

    def groups_and_genomes_of_genes(self) -> tuple[np.ndarray, np.ndarray]:
        genes, tip_of_row = self.tables.genes, np.argsort(self._row_of_tip).astype(np.int32)
        return genes["group"].to_numpy(), tip_of_row[genes["genome"].to_numpy()]
