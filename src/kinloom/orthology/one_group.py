"""One group's genes, sequences and hits."""

import os
import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.orthology.gene_hits import hits_among
from kinloom.orthology.genome_sets import strongest_joins
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.labels import label_text
from kinloom.orthology.members import Carriers
from kinloom.search.tabular import format_bitscore, format_evalue

GENE_COLUMNS = (
    "genome",
    "gene_id",
    "name",
    "product",
    "contig",
    "start",
    "end",
    "strand",
    "length",
)
HIT_COLUMNS = (
    *("genome", "gene_id", "other_genome", "other_gene_id"),
    *("identity", "aligned", "evalue", "bitscore"),
)


def _fate(groups: Orthogroups, label: int) -> str:
    ended = [
        change
        for change in groups.update.changes.filter(pc.field("label") == label).to_pylist()
        if change["event"] in ("merged", "retired")
    ]
    if not ended:
        return ""
    ended = [change for change in ended if change["update"] == ended[-1]["update"]]
    heirs = " and ".join(
        label_text(change["other"]) for change in ended if change["other"] is not None
    )
    fate = f"merged into {heirs}" if heirs else "retired, as its genomes had left,"
    return f" It was {fate} in update {ended[0]['update']}."


def find_group(groups: Orthogroups, identifier: str, genome: str | None) -> int:
    """By its label, or by the ID of one of its genes."""
    if identifier in groups.labels and not genome:
        return groups.labels.index(identifier)
    ids = groups.read("gene_id")["gene_id"].cast("binary")  # an argument need not be UTF-8
    genes = np.flatnonzero(pc.equal(ids, os.fsencode(identifier)).to_numpy())
    if genome:
        genes = genes[groups.genome_of_gene[genes] == groups.genome(genome)]
    found = {
        groups.names[groups.genome_of_gene[gene]]: int(groups.group_of_gene[gene]) for gene in genes
    }
    if len(set(found.values())) > 1:
        raise UsageError(
            f"`{identifier}` is in {', '.join(list(found)[:20])}. Choose one with --genome."
        )
    if not found:
        is_label = re.fullmatch(r"OG\d{7}", identifier)
        fate = _fate(groups, int(identifier[2:])) if is_label else ""
        raise UsageError(
            f"there is no group or gene `{identifier}` in "
            f"`{genome or groups.subject.request.subset}`.{fate} Labels and IDs are as in "
            "Orthogroups.txt."
        )
    return found.popitem()[1]


class Group:
    def __init__(self, groups: Orthogroups, group: int) -> None:
        self._groups = groups
        self._genes = np.flatnonzero(groups.group_of_gene == group)
        self._genomes = groups.genome_of_gene[self._genes]
        self.label = groups.labels[group]
        rows = groups.read_some(self._genes, *GENE_COLUMNS[1:-1], "protein").to_pylist()
        self.genes = [
            row | {"genome": groups.names[genome], "length": len(row["protein"])}
            for row, genome in zip(rows, self._genomes, strict=True)
        ]

    def fasta(self) -> str:
        return "".join(">{genome}|{gene_id}\n{protein}\n".format(**gene) for gene in self.genes)

    def hits(self, every: bool) -> Iterator[list[object]]:
        """Between its distinct proteins, each named by its first gene, the best first.

        Unless `every`, only the strongest that connect them. Identical proteins follow.
        """
        hits, proteins = hits_among(self._groups, self._genes)
        ends, rows = (hits["query"], hits["target"]), np.arange(len(hits["query"]))
        if not every:
            carriers = Carriers.of(np.arange(len(proteins)), self._genomes, len(self._groups.names))
            rows = strongest_joins(carriers, ends, hits["bitscore"], tolerated=1)

        def named(*genes: int) -> list[object]:
            return [self.genes[gene][key] for gene in genes for key in ("genome", "gene_id")]

        for row in rows:
            scores = format_evalue(hits["evalue"][row]), format_bitscore(hits["bitscore"][row])
            aligned = f"{hits['identity'][row]:.3f}", hits["length"][row]
            yield [*named(ends[0][row], ends[1][row]), *aligned, *scores]
        for gene, twin in enumerate(proteins.tolist()):
            if twin != gene:
                yield [*named(twin, gene), "identical", self.genes[gene]["length"], "", ""]
