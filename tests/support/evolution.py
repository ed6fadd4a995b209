"""Simulated species whose orthogroups are known. A gene's ID ends in `@` and its group."""

from collections import Counter
from dataclasses import dataclass, field
from math import comb

import numpy as np
from Bio.Align import substitution_matrices

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
_LETTERS = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
_PERCENT = [8, 5, 4, 5, 2, 4, 6, 7, 2, 6, 10, 6, 2, 4, 5, 7, 6, 1, 3, 7]
_FREQUENCIES = np.array(_PERCENT) / sum(_PERCENT)
_SCORES = np.array(substitution_matrices.load("BLOSUM62"))[:20, :20]
_REPLACEMENTS = np.cumsum(_FREQUENCIES * 2 ** (_SCORES / 2) * (1 - np.eye(20)), axis=1)
_REPLACEMENTS /= _REPLACEMENTS[:, -1:]
INDELS_PER_SUBSTITUTION = 0.02


@dataclass
class Protein:
    residues: np.ndarray
    site_rates: np.ndarray

    @classmethod
    def random(cls, rng, length):
        return cls(rng.choice(20, length, p=_FREQUENCIES), rng.gamma(1, 1, length))

    @classmethod
    def of(cls, rng, text):
        residues = np.array([max(AMINO_ACIDS.find(letter), 0) for letter in text])
        return cls(residues, rng.gamma(1, 1, len(text)))

    def evolved(self, rng, distance):
        """After that many substitutions a site, on average."""
        residues, rates = self.residues.copy(), self.site_rates
        left = rng.poisson(rates * distance)
        indels = rng.binomial(left.sum(), INDELS_PER_SUBSTITUTION)
        while len(sites := np.flatnonzero(left)):
            draws = rng.random((len(sites), 1))
            residues[sites] = (_REPLACEMENTS[residues[sites]] < draws).sum(axis=1)
            left[sites] -= 1
        for _ in range(indels):
            at, size = rng.integers(len(residues)), rng.geometric(0.3)
            added = Protein.random(rng, size * rng.integers(2))
            after = at if len(added.residues) or len(residues) < 60 else at + size
            residues = np.concatenate([residues[:at], added.residues, residues[after:]])
            rates = np.concatenate([rates[:at], added.site_rates, rates[after:]])
        return Protein(residues, rates)

    def __str__(self):
        return _LETTERS[self.residues].tobytes().decode()


@dataclass
class Clade:
    time: float  # of the branch that leads to it
    rate: float = 1
    children: list = field(default_factory=list)
    name: str = ""


def random_tree(rng, names, rate_spread, height=1.0, above=0.0):
    """Each split comes at a random time after the last; branches differ in rate."""
    rate = rng.lognormal(0, rate_spread)
    if len(names) == 1:
        return Clade(above + height, rate, name=names[0])
    cut, children = rng.integers(1, len(names)), []
    for side in (names[:cut], names[cut:]):
        lower = height * rng.beta(min(len(side), 3), 1)
        children.append(random_tree(rng, side, rate_spread, lower, height - lower))
    return Clade(above, rate, children)


def simulate_species(seed, species, families, depth=0.6, duplication=0.3, loss=0.25, ancient=3):
    """{genome: {gene: protein}}. A family starts as about `ancient` orthogroups, which parted
    before the species did; `depth` is the substitutions a site from their root to a leaf."""
    rng = np.random.default_rng(seed)
    proteomes = {f"s{number}": {} for number in range(species)}
    tree = random_tree(rng, list(proteomes), rate_spread=0.35)

    def descend(protein, clade, time_left, rate, group):
        wait = rng.exponential(1 / (duplication + loss))
        distance = min(wait, time_left) * rate * clade.rate * rng.lognormal(0, 0.25)
        protein = protein.evolved(rng, distance)
        if wait < time_left:
            for _ in range(2 * (rng.random() < duplication / (duplication + loss))):
                descend(protein, clade, time_left - wait, rate, group)
        elif clade.name:
            genes, text = proteomes[clade.name], str(protein)
            if rng.random() < 0.03:  # a broken gene model
                text = text[: int(len(text) * rng.uniform(0.4, 0.8))]
            genes[f"{clade.name}_{len(genes)}@{group}"] = text
        else:
            for child in clade.children:
                descend(protein, child, child.time, rate, group)

    def duplicate(protein, clade, rate, family):
        protein = protein.evolved(rng, clade.time * rate * clade.rate)
        if clade.name:
            descend(protein, tree, 0, rate * rng.lognormal(0, 0.2), f"{family}.{clade.name}")
        for child in clade.children:
            duplicate(protein, child, rate, family)

    for family in range(families):
        copies = [str(copy) for copy in range(rng.geometric(1 / ancient))]
        history = random_tree(rng, copies, rate_spread=0.2, height=rng.uniform(0.2, 1.2))
        founder = Protein.random(rng, int(rng.uniform(120, 450)))
        duplicate(founder, history, depth * rng.lognormal(0, 0.5), family)
    return proteomes


def score(groups, truth=None, uncertain=None):
    """Precision, recall and F in percent, over gene pairs. Each true group counts by its size.

    `truth` gives genes their true groups, and `uncertain` lists, for a true group, the genes that
    count neither for nor against it.
    """
    groups = list(map(set, groups))
    truth = truth or {gene: gene.rsplit("@", 1)[1] for group in groups for gene in group}
    sizes = Counter(truth.values())
    right = wrong = 0
    for group in groups:
        for true, shared in Counter(truth[gene] for gene in group if gene in truth).items():
            weight = 1 / max(sizes[true] - 1, 1)
            doubtful = len(group.intersection((uncertain or {}).get(true, ())))
            right += comb(shared, 2) * weight
            wrong += shared * (len(group) - doubtful - shared) * weight
    precision, recall = right / (right + wrong), right / sum(n / 2 for n in sizes.values() if n > 1)
    return 100 * precision, 100 * recall, 200 * precision * recall / (precision + recall)
