"""What a person should look at before trusting the results, genome by genome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kinloom.report.pangenome import soft_core
from kinloom.report.results import Genome, Subset
from kinloom.report.wording import counted, listed

MIN_TO_COMPARE = 4  # genomes; among fewer, none is the odd one out
TIMES_THE_USUAL = 3
MIN_EXTRA_DISTANCE = 3  # percentage points
MAX_OUTLIERS = 0.2  # of a subset; more are a second population
RELATIVE_IDENTITY = 90
GENE_COUNT_TOLERANCE = 0.2
MIN_LACKING, MIN_LACKING_SHARE = 5, 0.05

Sign = tuple[int, str, str]  # a genome's place in a subset, a title and a text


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


def _distant(subset: Subset) -> Iterator[Sign]:
    distances = np.nan_to_num(100 - subset.identity, nan=100)
    np.fill_diagonal(distances, np.inf)
    typical = np.sort(distances)[:, (subset.size - 2) // 2]  # each genome's median, itself aside
    usual = np.median(typical)
    far = np.flatnonzero(typical > max(TIMES_THE_USUAL * usual, usual + MIN_EXTRA_DISTANCE))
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


def _odd_gene_count(subset: Subset) -> Iterator[Sign]:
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


def _shrinking_core(subset: Subset) -> Iterator[Sign]:
    alone, strict = subset.genomes["shrinks_core_by"], subset.summary["strict_core"]
    lacking = np.maximum(alone, subset.genomes["lacks_of_soft_core"])
    least = max(
        MIN_LACKING,
        MIN_LACKING_SHARE * soft_core(subset.summary),
        TIMES_THE_USUAL * float(np.median(lacking)),
    )
    for at in np.flatnonzero(lacking > least).tolist():
        others = "all" if lacking[at] == alone[at] else "nearly all"
        text = f"It lacks {lacking[at]:,} groups that {others} others in {subset.title} have."
        if alone[at]:
            text += f" Without it the strict core would be {strict + alone[at]:,}, not {strict:,}."
        yield at, "Shrinks the core", text


class Attention:
    def __init__(self, genomes: list[Genome]) -> None:
        self.findings: dict[str, list[Finding]] = {genome.name: [] for genome in genomes}
        self.rejected = {genome.name for genome in genomes if genome.rejected}
        self.notes: list[tuple[str, str]] = []  # on how a genome's files were read
        for genome in genomes:
            for note in genome.notes:
                if genome.rejected:
                    self.findings[genome.name].append(Finding("Rejected", note))
                elif suspicion := re.fullmatch(r"(Likely \w+): (.)(.*)", note):
                    title, initial, rest = suspicion.groups()
                    self.findings[genome.name].append(Finding(title, initial.upper() + rest))
                else:
                    self.notes.append((genome.name, note))

    def compare(self, subset: Subset) -> None:
        """What an earlier subset has shown of a genome is said once."""
        if subset.size < MIN_TO_COMPARE:
            return
        for signs in (_distant, _odd_gene_count, _shrinking_core):
            for at, title, text in signs(subset):
                own = self.findings[subset.tree.tips[at]]
                if earlier := next((finding for finding in own if finding.title == title), None):
                    earlier.also_in.append(subset.name)
                else:
                    own.append(Finding(title, text))

    def level(self, name: str) -> str:
        return "rejected" if name in self.rejected else "check" if self.findings[name] else "ok"

    def worst_first(self) -> list[str]:
        flagged = (name for name, findings in self.findings.items() if findings)
        return sorted(flagged, key=lambda one: (one not in self.rejected, -len(self.findings[one])))
