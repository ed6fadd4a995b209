"""One group's genes, sequences and hits."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.homology.catalogue import Catalogue
from kinloom.homology.pairs import evalue_scale
from kinloom.homology.segments import Segments
from kinloom.orthology.genome_sets import strongest_joins
from kinloom.orthology.groups import Orthogroups
from kinloom.orthology.labels import label_text
from kinloom.orthology.members import Carriers
from kinloom.search.hits import concatenate, pack, take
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
    heirs = " and ".join(
        label_text(change["other"]) for change in ended if change["other"] is not None
    )
    fate = f"merged into {heirs}" if heirs else "retired, as its genomes had left,"
    return f" It was {fate} in update {ended[0]['update']}."


def find_group(groups: Orthogroups, identifier: str, genome: str | None) -> int:
    """By its label, or by the ID of one of its genes."""
    if identifier in groups.labels and not genome:
        return groups.labels.index(identifier)
    genes = np.flatnonzero(pc.equal(groups.read("gene_id")["gene_id"], identifier).to_numpy())
    found = {
        name: int(groups.group_of_gene[gene])
        for gene in genes
        if genome in (None, name := groups.names[groups.genome_of_gene[gene]])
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
        groups, manifest = self._groups, self._groups.subject.manifest
        catalogue = Catalogue(manifest)
        sequences, scales = np.empty(len(self._genes), np.int64), np.empty(len(self._genes))
        for genome in np.unique(self._genomes):
            table, own = catalogue.genome(groups.keys[genome]), self._genomes == genome
            sequences[own] = table["sequence"].to_numpy()[self._genes[own] - groups.starts[genome]]
            scales[own] = evalue_scale(table)
        first, least_scale = (
            np.full(manifest.protein_count, -1),
            np.full(manifest.protein_count, np.inf),
        )
        first[sequences[::-1]] = np.arange(len(sequences))[::-1]
        np.minimum.at(least_scale, sequences, scales)

        files, wanted = Segments(manifest.homology), first >= 0
        hits = concatenate(files.read_hits(segment, wanted, wanted) for segment in manifest.hits)
        hits["evalue"] *= least_scale[hits["target"]]
        hits |= {end: first[hits[end]] for end in ("query", "target")}
        passing = hits["evalue"] <= groups.subject.request.search.evalue
        hits = take(hits, passing & (hits["query"] != hits["target"]))
        hits = take(hits, np.lexsort((hits["target"], hits["query"], -hits["bitscore"])))
        ends = hits["query"], hits["target"]
        rows = np.sort(np.unique(pack(np.minimum(*ends), np.maximum(*ends)), return_index=True)[1])
        if not every:
            carriers = Carriers.of(np.arange(len(sequences)), self._genomes, len(groups.names))
            best = ends[0][rows], ends[1][rows]
            rows = rows[strongest_joins(carriers, best, hits["bitscore"][rows], 1)]

        def named(*genes: int) -> list[object]:
            return [self.genes[gene][key] for gene in genes for key in ("genome", "gene_id")]

        for row in rows:
            scores = format_evalue(hits["evalue"][row]), format_bitscore(hits["bitscore"][row])
            aligned = f"{hits['identity'][row]:.3f}", hits["length"][row]
            yield [*named(ends[0][row], ends[1][row]), *aligned, *scores]
        for gene, twin in enumerate(first[sequences].tolist()):
            if twin != gene:
                yield [*named(twin, gene), "identical", self.genes[gene]["length"], "", ""]
