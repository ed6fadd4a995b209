"""The proteins that the next run would search: read where that is quick, and otherwise foretold."""

import math
import statistics
import time

import numpy as np

from kinloom.collection.genome import Keyed
from kinloom.collection.project import Project
from kinloom.homology.genomes import load_genes
from kinloom.homology.manifest import Manifest
from kinloom.homology.mending import mended
from kinloom.steps.genes import read_genes

SAMPLING_SECONDS = 5  # spent on annotations and assemblies
LEAST_SAMPLED = 2
TYPICAL_RESIDUES = 1_000_000


class Preview:
    """Genomes are told by their keys."""

    def __init__(self, project: Project) -> None:
        self.guessed: dict[str, Keyed] = {}
        sampled: list[str] = []
        layout = project.layout
        damaged = {path.name for path in project.unusable}
        self.catalogue = mended(Manifest.load(project.homology), layout, damaged)
        deadline = time.monotonic() + SAMPLING_SECONDS
        # Keys are digests, so their order is a fair shuffle.
        genomes = {project.keys[name]: each for name, each in project.genomes.items()}
        for key, keyed in sorted(genomes.items()):
            kind = keyed.genome.kind
            has_time = time.monotonic() < deadline or len(sampled) < LEAST_SAMPLED
            if project.has_genes(keyed):
                if key not in self.catalogue:
                    self.catalogue.add(key, load_genes(layout.genes(key)).table)
            elif kind == "proteins" or (kind != "reads" and has_time):
                self.catalogue.add(key, read_genes(keyed, layout).table)
                sampled += [key] * (kind != "proteins")
            else:
                self.guessed[key] = keyed
        known = {key: self.catalogue.genome(key) for key in genomes if key not in self.guessed}
        self._carried = {key: np.unique(table["sequence"]) for key, table in known.items()}
        self.wanted = self.catalogue.carried_by(known.values())
        self.sequences = self.catalogue.sequences()
        self.residues = {
            key: float(table["length"].to_numpy().sum()) for key, table in known.items()
        }
        self._alike = [key for key in sampled or known if self.residues[key]]
        usual = statistics.fmean([self.residues[key] for key in self._alike] or [TYPICAL_RESIDUES])
        self.residues |= dict.fromkeys(self.guessed, usual)

    def unseen_residues(self) -> float:
        """Of the distinct proteins that the guessed genomes will add.

        A genome adds about what one like it holds alone, and that falls as a power of their number,
        which the proteins held by two give (Good and Turing's estimate, and Heaps' law).
        """
        if len(self._alike) < LEAST_SAMPLED:
            return sum(self.residues[key] for key in self.guessed)
        lengths = self.sequences.lengths
        carriers = np.bincount(np.concatenate(list(self._carried.values())))
        own = np.concatenate([self._carried[key] for key in self._alike])
        once, twice = (float(lengths[own[carriers[own] == count]].sum()) for count in (1, 2))
        known, decline = len(self._carried), min(twice / max(once, 1), 1)
        shares = ((1 + later / known) ** -decline for later in range(1, len(self.guessed) + 1))
        return once / len(self._alike) * math.fsum(shares)
