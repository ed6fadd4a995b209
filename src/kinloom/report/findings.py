"""The genomes that a person should check before trusting the results, and why."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kinloom.genes.table import Suspicion
from kinloom.report.formatting import counted, listed
from kinloom.report.inputs import Genome, Subset
from kinloom.report.pangenome import soft_core

MIN_TO_COMPARE = 4  # genomes; among fewer, none is the odd one out
OUTLIER_FACTOR = 3  # times the median, in distance or in missing core groups
MIN_EXTRA_DISTANCE = 3  # percentage points
MAX_OUTLIERS = 0.2  # of a subset; more are a second population
RELATIVE_IDENTITY = 90  # percent, from which two genomes are close relatives
GENE_COUNT_TOLERANCE = 0.2
MIN_LACKING, MIN_LACKING_SHARE = 5, 0.05  # groups of the soft core

Flag = tuple[int, str, str]  # a genome's place in a subset, a title and a text


@dataclass
class Finding:
    title: str
    text: str
    also_in: list[str] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        subsets = "subsets" if len(self.also_in) > 1 else "subset"
        also = f" Likewise in the {subsets} {listed(self.also_in)}."
        return self.text + (also if self.also_in else "")


def _outliers(subset: Subset) -> Iterator[Flag]:
    distances = np.nan_to_num(100 - subset.identity, nan=100)
    np.fill_diagonal(distances, np.inf)
    typical = np.sort(distances)[:, (subset.size - 2) // 2]  # each genome's median, itself aside
    usual = np.median(typical)
    far = np.flatnonzero(typical > max(OUTLIER_FACTOR * usual, usual + MIN_EXTRA_DISTANCE))
    for at in far.tolist() if len(far) <= max(1, MAX_OUTLIERS * subset.size) else ():
        own = (
            f"Its proteins are {100 - typical[at]:.1f}% identical to those of a typical genome"
            if typical[at] < 100
            else "It has no hit in most genomes"
        )
        text = (
            f"{own} of {subset.title}, where {100 - usual:.1f}% is usual. Unless it is meant as an "
            "outgroup, check that it is the organism you expect."
        )
        yield at, "Outlier", text


def _odd_gene_count(subset: Subset) -> Iterator[Flag]:
    """Only close relatives set the standard, so a collection may mix species."""
    genes, related = np.array(subset.genomes["genes"]), subset.identity >= RELATIVE_IDENTITY
    np.fill_diagonal(related, False)
    for at in np.flatnonzero(related.sum(axis=1) >= MIN_TO_COMPARE - 1).tolist():
        usual = np.median(genes[related[at]])
        if abs(excess := genes[at] / usual - 1) > GENE_COUNT_TOLERANCE:
            title, word, advice = (
                ("Too many genes", "more", "a mixed culture, or for genes broken by frameshifts")
                if excess > 0
                else ("Too few genes", "fewer", "an incomplete assembly or annotation")
            )
            text = (
                f"It has {counted(genes[at], 'gene')}, {abs(excess):.0%} {word} than the median of "
                f"its {related[at].sum():,} close relatives ({usual:,.0f}). Check for {advice}."
            )
            yield at, title, text


def _shrinking_core(subset: Subset) -> Iterator[Flag]:
    alone, strict = subset.genomes["shrinks_core_by"], subset.summary["strict_core"]
    lacking = np.maximum(alone, subset.genomes["lacks_of_soft_core"])
    threshold = max(
        MIN_LACKING,
        MIN_LACKING_SHARE * soft_core(subset.summary),
        OUTLIER_FACTOR * float(np.median(lacking)),
    )
    for at in np.flatnonzero(lacking > threshold).tolist():
        others = "all" if lacking[at] == alone[at] else "nearly all"
        text = f"It lacks {lacking[at]:,} groups that {others} others in {subset.title} have."
        if alone[at]:
            text += f" Without it the strict core would be {strict + alone[at]:,}, not {strict:,}."
        yield at, "Shrinks the core", text


class Findings:
    def __init__(self, genomes: list[Genome]) -> None:
        self.of_genome: dict[str, list[Finding]] = {genome.name: [] for genome in genomes}
        self.rejected = {genome.name for genome in genomes if genome.rejected}
        self.notes: list[tuple[str, str]] = []  # on how a genome's files were read
        for genome in genomes:
            findings = self.of_genome[genome.name]
            if genome.rejected:
                findings.append(Finding("Rejected", " ".join(map(str, genome.notes))))
                continue
            for note in genome.notes:
                if isinstance(note, Suspicion):
                    sentence = note.text[0].upper() + note.text[1:]
                    findings.append(Finding(f"Likely {note.kind}", sentence))
                else:
                    self.notes.append((genome.name, note))

    def compare(self, subset: Subset) -> None:
        """Checks each genome against the others. A finding that recurs is listed only once."""
        if subset.size < MIN_TO_COMPARE:
            return
        for check in (_outliers, _odd_gene_count, _shrinking_core):
            for at, title, text in check(subset):
                own = self.of_genome[subset.tree.tips[at]]
                if earlier := next((finding for finding in own if finding.title == title), None):
                    earlier.also_in.append(subset.name)
                else:
                    own.append(Finding(title, text))

    def level(self, name: str) -> str:
        return "rejected" if name in self.rejected else "check" if self.of_genome[name] else "ok"

    def worst_first(self) -> list[str]:
        flagged = (name for name, findings in self.of_genome.items() if findings)
        return sorted(
            flagged, key=lambda one: (one not in self.rejected, -len(self.of_genome[one]))
        )
