"""What the next run would do, and about how long its search would take."""

import statistics
from dataclasses import dataclass

import numpy as np

from kinloom.collection.genome import Genome
from kinloom.collection.project import Project
from kinloom.compressed import open_compressed, reading_compressed
from kinloom.errors import DataError
from kinloom.homology.genomes import load_genes
from kinloom.homology.ledger import as_numbers
from kinloom.homology.manifest import Manifest
from kinloom.homology.mending import mended
from kinloom.homology.runs import core_seconds
from kinloom.steps.genes import read_genes
from kinloom.steps.targets import Targets

# Residues per byte of a prokaryote's uncompressed file, and in a typical one's proteome.
RESIDUES_PER_BYTE = {"assembly": 0.29, "annotation": 0.15}
TYPICAL_RESIDUES = 1_200_000
SAMPLED_FILES = 20


@dataclass(frozen=True)
class Plan:
    to_assemble: list[str]
    guessed: list[str]  # genomes whose genes are not known yet; all their proteins count as new
    new_residues: int
    residues: int
    core_seconds: float


def _guess_residues(genome: Genome) -> float:
    kind = "assembly" if "assembly" in genome.files else "annotation"
    path, size = genome.files[kind], 0
    try:
        with reading_compressed(path), open_compressed(path) as file:
            while chunk := file.read(1 << 20):
                size += len(chunk)
    except (DataError, OSError):  # the run will say what is wrong with it
        return 0
    return size * RESIDUES_PER_BYTE[kind]


def make_plan(project: Project) -> Plan:
    targets, settings = Targets(project), project.collection.search
    catalogue = mended(Manifest.load(project.homology), project.layout)
    unknown = {}
    for name, key in project.keys.items():
        keyed = project.genomes[name]
        if key in catalogue and key not in targets.to_read:
            continue
        if key not in targets.to_read:
            catalogue.add(key, load_genes(project.layout.genes(key)).table)
        elif keyed.genome.kind == "proteins":
            catalogue.add(key, read_genes(keyed, project.layout).table)
        else:
            unknown[key] = keyed.genome

    known = sorted({key for key in project.keys.values() if key not in unknown})
    wanted = catalogue.carried_by(map(catalogue.genome, known))
    lengths = catalogue.sequences().lengths
    residues = float(lengths[as_numbers(wanted)].sum())
    cost, new_residues = 0.0, 0.0
    for queries, others in catalogue.unsearched(wanted):
        cost += float(lengths[queries].sum()) * float(lengths[others].sum())
        new_residues += float(lengths[np.intersect1d(queries, others)].sum())

    with_files = [genome for genome in unknown.values() if genome.files]
    sizes = [_guess_residues(genome) for genome in with_files[:SAMPLED_FILES]]
    sizes = sizes or [catalogue.genome(key)["length"].to_numpy().sum() for key in known]
    guessed = len(unknown) * statistics.fmean(sizes or [TYPICAL_RESIDUES])
    cost += guessed * (guessed + 2 * residues)
    if settings.make_engine().symmetric:
        cost /= 2
    return Plan(
        [keyed.genome.name for keyed in targets.to_assemble.values()],
        [genome.name for genome in unknown.values()],
        round(new_residues + guessed),
        round(residues + guessed),
        core_seconds(project.homology, settings, cost),
    )
