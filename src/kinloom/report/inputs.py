"""What the report is handed: each genome's summary and notes, and each subset's tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kinloom.genes.table import Suspicion
from kinloom.report.figures import midpoint_rooted, nx_curve, spectrum_curve

MAX_GENE_IDS = 300_000  # in the whole page; they take about five bytes each
_GENOME_STATISTICS = "contig_count", "length", "n50", "gc", "coding_density", "genetic_code"
_ASSEMBLY_STATISTICS = "k", "min_count", "kmer_depth", "estimated_genome_size"
_GENOME_COLUMNS = (
    *("genome", "genes", "groups"),
    *("private_groups", "shrinks_core_by", "lacks_of_soft_core"),
)
_GROUP_COLUMNS = "orthogroup", "name", "product", "genomes", "genes"

Tables = dict[str, pa.Table]
# A subset's summary and tables, by its name. There are no tables if every genome is rejected.
SubsetReader = Callable[[str], tuple[dict[str, Any], Tables]]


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


class Subset:
    """Its genomes are in the order of the tree's tips, and its groups in that of their labels.

    Of the tables, `genomes`, `groups` and `label_changes` have the columns of those result files.

    genes     `group` and `genome` as row numbers, and `gene_id` up to MAX_GENE_IDS genes
    identity  `identity`: the genomes' matrix row by row, in percent; NaN for a pair with no hit
    tree      one row, with the unrooted tree's `tips`, `parents` and `lengths`
    """

    def __init__(self, name: str, summary: dict[str, Any], tables: Tables) -> None:
        self.name, self.summary, self.size = name, summary, len(summary["genomes"])
        self.title = "the collection" if name == "all" else f"the subset {name}"
        unrooted = tables["tree"].to_pylist()[0]
        self.tree = midpoint_rooted(unrooted["tips"], unrooted["parents"], unrooted["lengths"])
        genomes = tables["genomes"].select(_GENOME_COLUMNS).to_pydict()
        row_of_name = {genome: row for row, genome in enumerate(genomes["genome"])}
        rows = [row_of_name[tip] for tip in self.tree.tips]
        self.genomes = {column: [cells[row] for row in rows] for column, cells in genomes.items()}
        identity = tables["identity"]["identity"].to_numpy().reshape(self.size, self.size)
        self.identity = identity[np.ix_(rows, rows)]
        self.groups = tables["groups"].select(_GROUP_COLUMNS).to_pydict()
        self.genes = tables["genes"]
        self.genome_of_gene = np.argsort(rows).astype(np.int32)[self.genes["genome"].to_numpy()]
