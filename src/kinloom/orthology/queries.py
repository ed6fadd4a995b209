"""Questions to a subset's groups: one group, two genomes' orthologues, and two sets compared."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from kinloom.errors import UsageError
from kinloom.orthology.arrays import unpack
from kinloom.orthology.groups import STORED_COLUMNS, Orthogroups
from kinloom.orthology.labels import label_text
from kinloom.orthology.presence import Presence, greedy_joins
from kinloom.search.hits import Copies, Hits, pack, take
from kinloom.search.tabular import format_bitscore, format_evalue

GENE_COLUMNS = "genome", *STORED_COLUMNS, "length"
HIT_COLUMNS = (
    *("genome", "gene_id", "other_genome", "other_gene_id"),
    *("identity", "aligned", "evalue", "bitscore"),
)

MAX_GENOMES_LISTED = 20

# An allele stands for all genes of one group that have the same protein.
Scores = list[dict[int, float]]  # for each allele, its bit scores with those of its group
Side = dict[int, list[str]]  # one genome's gene IDs, by allele

COMPARISON_COLUMNS = (
    "orthogroup",
    "present_in",
    "genomes_with",
    "of",
    "others_with",
    "of_others",
    "name",
    "product",
    "genome",
    "gene_id",
    "protein",
)


def _best_of_each_pair(hits: Hits) -> Hits:
    keys = hits["target"], hits["query"], -hits["identity"], -hits["bitscore"]
    hits = take(hits, np.lexsort((hits["length"], hits["evalue"], *keys)))
    ends = hits["query"], hits["target"]
    _, rows = np.unique(pack(np.minimum(*ends), np.maximum(*ends)), return_index=True)
    return take(hits, np.sort(rows))


def _hits_among(groups: Orthogroups, genes: np.ndarray) -> tuple[Hits, np.ndarray]:
    """The best hit of each two distinct proteins, strongest first, and each gene's protein.

    A protein's number is the index in `genes` of the first gene that has it.
    """
    genomes = groups.genome_of_gene[genes]
    hits, proteins = groups.inputs.read_hits(groups.keys, genomes, genes - groups.starts[genomes])
    hits = _best_of_each_pair(take(hits, hits["query"] != hits["target"]))
    return take(hits, hits["identity"] >= groups.inputs.request.settings.min_identity), proteins


def _fate(groups: Orthogroups, label: int) -> str:
    """A sentence on what became of a label that no longer exists, if the history knows."""
    ended = [
        change
        for change in groups.update.changes.filter(pc.field("label") == label).to_pylist()
        if change["event"] in ("merged", "retired")
    ]
    if not ended:
        return ""
    ended = [change for change in ended if change["update"] == ended[-1]["update"]]
    successors = " and ".join(
        label_text(change["other"]) for change in ended if change["other"] is not None
    )
    fate = f"merged into {successors}" if successors else "retired, as its genomes had left,"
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
        genomes = ", ".join(list(found)[:MAX_GENOMES_LISTED])
        raise UsageError(f"`{identifier}` is in {genomes}. Choose one with --genome.")
    if not found:
        is_label = re.fullmatch(r"OG\d{7}", identifier)
        fate = _fate(groups, int(identifier[2:])) if is_label else ""
        raise UsageError(
            f"there is no group or gene `{identifier}` in "
            f"`{genome or groups.inputs.request.subset}`.{fate} Labels and IDs are as in "
            "Orthogroups.txt."
        )
    return found.popitem()[1]


class Group:
    """One group's genes, sequences and hits."""

    def __init__(self, groups: Orthogroups, group: int) -> None:
        self._groups = groups
        self._genes = np.flatnonzero(groups.group_of_gene == group)
        self._genomes = groups.genome_of_gene[self._genes]
        self.label = groups.labels[group]
        rows = groups.read_some(self._genes, *STORED_COLUMNS, "protein").to_pylist()
        self.genes = [
            row | {"genome": groups.names[genome], "length": len(row["protein"])}
            for row, genome in zip(rows, self._genomes, strict=True)
        ]

    def fasta(self) -> str:
        return "".join(">{genome}|{gene_id}\n{protein}\n".format(**gene) for gene in self.genes)

    def hits(self, all_hits: bool) -> Iterator[list[object]]:
        """The hits between its distinct proteins, each named by its first gene, the best first.

        Without `all_hits`, only a maximum spanning forest. Rows for identical proteins follow.
        """
        hits, proteins = _hits_among(self._groups, self._genes)
        ends, rows = (hits["query"], hits["target"]), np.arange(len(hits["query"]))
        if not all_hits:
            presence = Presence.of(np.arange(len(proteins)), self._genomes, len(self._groups.names))
            rows = greedy_joins(presence, ends, hits["bitscore"], max_overlap=1)

        def named(*genes: int) -> list[object]:
            return [self.genes[gene][key] for gene in genes for key in ("genome", "gene_id")]

        for row in rows:
            scores = format_evalue(hits["evalue"][row]), format_bitscore(hits["bitscore"][row])
            aligned = f"{hits['identity'][row]:.3f}", hits["length"][row]
            yield [*named(ends[0][row], ends[1][row]), *aligned, *scores]
        for gene, first_copy in enumerate(proteins.tolist()):
            if first_copy != gene:
                yield [*named(first_copy, gene), "identical", self.genes[gene]["length"], "", ""]


def _alleles(groups: Orthogroups, genes: np.ndarray) -> tuple[np.ndarray, Scores]:
    """Each gene's allele, and their scores. A self-score is infinite, even without a self-hit."""
    hits, proteins = _hits_among(groups, genes)
    alleles, of_gene = np.unique(pack(groups.group_of_gene[genes], proteins), return_inverse=True)
    hits = Copies(unpack(alleles)[1]).expand(hits, "query")
    wanted = pack(alleles[hits["query"]] >> 32, hits["target"])
    targets = np.searchsorted(alleles, wanted) % len(alleles)
    inside = alleles[targets] == wanted
    scores = [{allele: math.inf} for allele in range(len(alleles))]
    columns = (column[inside].tolist() for column in (hits["query"], targets, hits["bitscore"]))
    for query, target, bits in zip(*columns, strict=True):
        scores[query][target] = scores[target][query] = bits
    return of_gene, scores


def _reciprocal_best(scores: Scores, first: Side, second: Side) -> list[tuple[int, int]]:
    """The pairs of alleles that are each other's best hit, the strongest first."""

    def best(allele: int, side: Side) -> int | None:
        partners = sorted(partner for partner in scores[allele] if partner in side)
        return max(partners, key=scores[allele].__getitem__, default=None)

    pairs = [
        (allele, partner)
        for allele in sorted(first)
        if (partner := best(allele, second)) is not None and best(partner, first) == allele
    ]
    return sorted(pairs, key=lambda pair: -scores[pair[0]][pair[1]])


def orthologues(groups: Orthogroups, one: int, other: int) -> list[tuple[str, ...]]:
    """A row for each reciprocal best hit within a group, with its in-paralogues.

    Those are the genes that are at least as close to their own genome's end of the hit as its two
    ends are to each other (Remm, Storm and Sonnhammer, 2001). No gene is in two rows.
    """
    genes = groups.by_sequence(np.flatnonzero(np.isin(groups.genome_of_gene, (one, other))))
    alleles, scores = _alleles(groups, genes)
    ids = groups.read_some(genes, "gene_id")["gene_id"].to_pylist()
    unplaced: tuple[Side, Side] = defaultdict(list), defaultdict(list)
    labels = {}
    for gene, allele, gene_id in zip(genes.tolist(), alleles.tolist(), ids, strict=True):
        unplaced[int(groups.genome_of_gene[gene] == other)][allele].append(gene_id)
        labels[allele] = groups.labels[groups.group_of_gene[gene]]

    def take_copies(side: Side, end: int, min_bits: float) -> str:
        close = (allele for allele, bits in scores[end].items() if bits >= min_bits)
        return ", ".join(sorted(gene_id for allele in close for gene_id in side.pop(allele, ())))

    rows: list[tuple[str, ...]] = []
    for own, partner in _reciprocal_best(scores, *unplaced):
        if own in unplaced[0] and partner in unplaced[1]:
            bits = scores[own][partner]
            cells = take_copies(unplaced[0], own, bits), take_copies(unplaced[1], partner, bits)
            rows.append((labels[own], *cells))
    return sorted(rows)


def _sides(groups: Orthogroups, sets: Mapping[str, Sequence[str]]) -> list[np.ndarray]:
    """Genomes in both count for neither, but a set within the other is compared with the rest."""
    request = groups.inputs.request
    for name, genomes in sets.items():
        if outside := sorted(set(genomes) - request.genomes.keys()):
            raise UsageError(
                f"`{outside[0]}` of `{name}` is not in `{request.subset}`. Give --subset one that "
                "has the genomes of both sides."
            )
    first, second = (np.isin(groups.names, genomes) for genomes in sets.values())
    for name, side in zip(sets, (first, second), strict=True):
        if not side.any():
            raise UsageError(f"every genome of `{name}` is rejected. See results/genomes.tsv.")
    if (first == second).all():
        raise UsageError(f"`{'` and `'.join(sets)}` have the same genomes. Name two that differ.")
    sides = (first & ~second, first), (second & ~first, second)
    return [alone if alone.any() else side for alone, side in sides]


def compare_sets(
    groups: Orthogroups, sets: Mapping[str, Sequence[str]], present: float, absent: float
) -> Iterator[list[object]]:
    """Groups in at least `present` percent of one side and at most `absent` of the other.

    The commonest come first, each with its first gene on that side as an example.
    """
    sides = _sides(groups, sets)
    counts = [groups.presence.counts_among(side) for side in sides]
    sizes = [int(side.sum()) for side in sides]
    for own, name in enumerate(sets):
        has, others = counts[own], counts[1 - own]
        chosen = (100 * has >= present * sizes[own]) & (100 * others <= absent * sizes[1 - own])
        chosen &= has * sizes[1 - own] > others * sizes[own]
        genes = np.flatnonzero(chosen[groups.group_of_gene] & sides[own][groups.genome_of_gene])
        found, firsts = np.unique(groups.group_of_gene[genes], return_index=True)
        order = np.lexsort((others[found], -has[found]))
        genes = genes[firsts[order]]
        examples = groups.read_some(genes, "gene_id", "protein").to_pylist()
        for group, gene, example in zip(found[order], genes, examples, strict=True):
            tally = has[group], sizes[own], others[group], sizes[1 - own]
            described = groups.gene_names[group], groups.products[group]
            genome = groups.names[groups.genome_of_gene[gene]]
            yield [groups.labels[group], name, *tally, *described, genome, *example.values()]
