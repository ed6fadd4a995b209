"""Simulated strains of one species whose gene families are known, as annotated genomes.

A gene's ID ends in `@` and its family: the genes that descend from one gene at one place. So a
gained or duplicated gene starts a family, and the pieces of a broken gene stay in theirs.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from Bio.Data.CodonTable import standard_dna_table
from Bio.Seq import reverse_complement

from support.evolution import Protein

_CODONS = str.maketrans({acid: codon for codon, acid in standard_dna_table.forward_table.items()})
SPACER = "TAACTAGTTAGCTAACTAGTTA"
# Events for each gene and each substitution a site. At a divergence of 1%, two strains then differ
# in about a tenth of their genes.
RATES = {"lose": 1.2, "gain": 1.2, "jump": 0.3, "duplicate": 0.1, "break": 0.5, "invert": 0.05}
ISLAND_GENES = 4  # the mean of a gain or loss


@dataclass(frozen=True)
class Gene:
    family: int
    protein: Protein
    rate: float
    forward: bool
    essential: bool = False

    @cached_property
    def text(self):
        return "M" + str(self.protein)[1:]

    @cached_property
    def bases(self):
        coding = self.text.translate(_CODONS) + "TAA"
        return coding if self.forward else reverse_complement(coding)


class _Species:
    def __init__(self, rng, proteins):
        self.rng, self.families = rng, count()
        self.founder = [self.gene(protein, rng.random() < 0.7) for protein in proteins]
        self.transposase = Protein.random(rng, 300)

    def gene(self, protein, essential=False):
        rng = self.rng
        rate = rng.lognormal(-0.3, 0.8)
        return Gene(next(self.families), protein, rate, rng.random() < 0.5, essential)

    def foreign_gene(self):
        """One in five is a distant relative of a gene of the species."""
        if self.rng.random() < 0.2:
            relative = self.founder[self.rng.integers(len(self.founder))].protein
            return self.gene(relative.evolved(self.rng, self.rng.uniform(0.3, 1.5)))
        return self.gene(Protein.random(self.rng, self.rng.integers(80, 400)))

    def happen(self, event, genes):
        rng = self.rng
        at, size = rng.integers(len(genes)), rng.geometric(1 / ISLAND_GENES)
        gene = genes[at]
        if event == "lose":
            genes[at : at + size] = [kept for kept in genes[at : at + size] if kept.essential]
        elif event == "gain":
            genes[at:at] = [self.foreign_gene() for _ in range(size)]
        elif event in ("jump", "duplicate"):
            copied = self.transposase if event == "jump" else gene.protein
            genes.insert(rng.integers(len(genes)), self.gene(copied))
        elif event == "invert":
            span = slice(at, at + 20 * size)
            genes[span] = [replace(one, forward=not one.forward) for one in reversed(genes[span])]
        elif len(gene.text) > 120:
            cut = rng.integers(50, len(gene.text) - 50)
            residues, rates = gene.protein.residues, gene.protein.site_rates
            parts = [slice(cut), slice(cut + 5, None)][: rng.integers(1, 3)]
            pieces = [replace(gene, protein=Protein(residues[part], rates[part])) for part in parts]
            genes[at : at + 1] = pieces if gene.forward else pieces[::-1]

    def evolved(self, genes, distance):
        rng, genes = self.rng, list(genes)
        expected = np.array([len(gene.text) * gene.rate * distance for gene in genes])
        changes = rng.poisson(expected)
        for at in np.flatnonzero(changes):
            gene = genes[at]
            protein = gene.protein.evolved(rng, changes[at] / len(gene.text))
            genes[at] = replace(gene, protein=protein)
        for event, rate in RATES.items():
            for _ in range(rng.poisson(rate * distance * len(genes))):
                self.happen(event, genes)
        return genes


def simulate_strains(seed, strains, founder, divergence=0.01):
    """Yields each strain's name and genes, on a coalescent tree.

    `founder` is the ancestor's proteins in order, or their number. `divergence` is the expected
    substitutions a site between two strains.
    """
    rng = np.random.default_rng(seed)
    if isinstance(founder, int):
        proteins = [Protein.random(rng, rng.integers(80, 450)) for _ in range(founder)]
    else:
        proteins = [Protein.of(rng, text) for text in founder]
    species = _Species(rng, proteins)

    lineages, age = [(0.0, f"strain{number}") for number in range(strains)], 0.0
    while (left := len(lineages)) > 1:
        age += rng.exponential(divergence / (left * (left - 1)))
        lineages.append((age, [lineages.pop(rng.integers(len(lineages))) for _ in range(2)]))

    def descend(genes, age, below):
        if isinstance(below, str):
            yield below, genes
        else:
            for younger, further in below:
                yield from descend(species.evolved(genes, age - younger), younger, further)

    yield from descend(species.founder, *lineages[0])


def proteins_of(name, genes):
    return {f"{name}_{number}@{gene.family}": gene.text for number, gene in enumerate(genes)}


def write_annotation(path, name, genes, contigs=1):
    """GFF3 with its sequences, in about that many contigs."""
    rng = np.random.default_rng(list(name.encode()))
    breaks = {0, *rng.integers(len(genes), size=contigs - 1).tolist()}
    features, sequences, length = ["##gff-version 3\n"], ["##FASTA"], 0
    for number, (identifier, gene) in enumerate(zip(proteins_of(name, genes), genes, strict=True)):
        if number in breaks:
            contig, length = f"contig{number}", len(SPACER)
            sequences.append(f"\n>{contig}\n{SPACER}")
        place = f"{length + 1}\t{length + len(gene.bases)}\t.\t{'+' if gene.forward else '-'}"
        notes = f"ID={identifier};product=protein of family {gene.family}"
        features.append(f"{contig}\tsimulated\tCDS\t{place}\t0\t{notes}\n")
        sequences += [gene.bases, SPACER]
        length += len(gene.bases) + len(SPACER)
    path.write_text("".join([*features, *sequences, "\n"]))
    return path


def disguise_annotation(source, target, rng, rename):
    """The same genome under other IDs and contig names, its contigs shuffled and half turned."""
    features, _, fasta = source.read_text().partition("##FASTA")
    records = (record.split("\n", 1) for record in fasta.split(">")[1:])
    contigs = [(header.split()[0], bases.replace("\n", "")) for header, bases in records]
    rng.shuffle(contigs)
    rows = defaultdict(list)
    for line in features.splitlines():
        if len(cells := line.split("\t")) == 9:
            rows[cells[0]].append(cells)
    lines, sequences = ["##gff-version 3"], ["##FASTA"]
    for number, (name, bases) in enumerate(contigs):
        is_turned = rng.random() < 0.5
        sequences += [f">piece{number}", reverse_complement(bases) if is_turned else bases]
        for _, _, kind, start, end, _, strand, phase, notes in rows[name][:: 1 - 2 * is_turned]:
            if is_turned:
                start, end = (len(bases) + 1 - int(place) for place in (end, start))
                strand = {"+": "-", "-": "+"}.get(strand, strand)
            notes = re.sub(r"\b(ID=|locus_tag=)([^;]+)", lambda at: at[1] + rename(at[2]), notes)
            place = f"{start}\t{end}\t.\t{strand}\t{phase}"
            lines.append(f"piece{number}\tdisguised\t{kind}\t{place}\t{notes}")
    target.write_text("\n".join([*lines, *sequences, ""]))
    return target
