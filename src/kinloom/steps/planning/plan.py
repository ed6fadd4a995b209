"""The next run's work, time and disk space. The rates are those of a recent core."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinloom.homology.ledger import as_numbers
from kinloom.homology.runs import core_seconds
from kinloom.steps.planning.pilot import try_search
from kinloom.steps.planning.preview import Preview
from kinloom.steps.results import GENOME_RESULTS
from kinloom.steps.targets import Targets

START_SECONDS = 3.5  # of Snakemake, and of the jobs that every run has
SUBSET_SECONDS, ASSEMBLY_SECONDS = 0.8, 5  # to start their jobs
COMPRESSED_BASES_PER_BYTE, PLAIN_BASES_PER_BYTE = 1.5, 0.43
ASSEMBLY_CORE_SECONDS_PER_BASE = 4e-8
# For each residue of a genome.
READING_CORE_SECONDS = {"proteins": 3e-8, "annotation": 1.5e-7, "assembly": 2.5e-6, "reads": 2.5e-6}
PUBLISHING_SECONDS, GROUPING_SECONDS = 4e-8, 2.5e-8
TABLE_BYTES, PUBLISHED_BYTES, GROUPED_BYTES, ASSEMBLY_BYTES = 0.62, 1.5, 0.45, 20
HIT_BYTES, REPORT_BYTES = 20, 5_000_000


@dataclass(frozen=True)
class Plan:
    to_assemble: list[str]
    guessed: list[str]  # genomes whose genes were not read, but foretold from the others'
    new_residues: int
    residues: int
    search_seconds: float
    seconds: float
    disk_bytes: float  # that the store and the results grow by


def _bases(reads: Path) -> float:
    with reads.open("rb") as file:
        is_plain = file.read(1) == b"@"
    return reads.stat().st_size * (PLAIN_BASES_PER_BYTE if is_plain else COMPRESSED_BASES_PER_BYTE)


def _besides_search(targets: Targets, sizes: dict[str, float], cores: int) -> tuple[float, float]:
    """Seconds and bytes. `sizes` has each genome's residues, by key."""
    project, assemblies = targets.project, targets.to_assemble.values()
    bases = sum(_bases(path) for keyed in assemblies for path in keyed.genome.paths)
    reading = [
        sizes[key] * READING_CORE_SECONDS[keyed.genome.kind]
        for key, keyed in targets.to_read.items()
    ]
    unpublished = {name for name in project.keys if not (GENOME_RESULTS / name).exists()}
    to_publish = sum(sizes[project.keys[name]] for name in unpublished)
    subsets = [targets.requests[subset].genomes for subset in targets.to_request]
    seconds = (
        START_SECONDS
        + len(assemblies) * ASSEMBLY_SECONDS
        + bases * ASSEMBLY_CORE_SECONDS_PER_BASE / cores
        + max([sum(reading) / cores, *reading])
        + to_publish * PUBLISHING_SECONDS / min(cores, 2)  # beside the search
        + len(subsets) * SUBSET_SECONDS
        + sum(sizes[key] for genomes in subsets for key in genomes.values()) * GROUPING_SECONDS
    )
    to_group = (
        sizes[genomes[name]] for genomes in subsets for name in unpublished & genomes.keys()
    )
    disk_bytes = (
        sum(sizes[keyed.key] for keyed in assemblies) * ASSEMBLY_BYTES
        + sum(sizes[key] for key in targets.to_read) * TABLE_BYTES
        + to_publish * PUBLISHED_BYTES
        + sum(to_group) * GROUPED_BYTES
        + REPORT_BYTES * (not GENOME_RESULTS.exists())
    )
    return seconds, disk_bytes


def make_plan(targets: Targets, cores: int) -> Plan:
    project = targets.project
    settings, preview = project.collection.search, Preview(project)
    everything, lengths = as_numbers(preview.wanted), preview.sequences.lengths
    pairs, new = 0.0, np.empty(0, np.int64)
    for queries, others in preview.catalogue.unsearched(preview.wanted):
        pairs += float(lengths[queries].sum()) * float(lengths[others].sum())
        new = np.union1d(new, np.intersect1d(queries, others))
    unseen, residues = preview.unseen_residues(), float(lengths[everything].sum())
    pairs += unseen * (unseen + 2 * residues)
    new_residues, residues = float(lengths[new].sum()) + unseen, residues + unseen

    seconds, disk_bytes = _besides_search(targets, preview.residues, cores)
    searching = 0.0
    if pairs:
        pilot = try_search(preview.sequences, new, everything, settings)
        disk_bytes += pairs * pilot.hits_per_pair * HIT_BYTES + new_residues * TABLE_BYTES
        if settings.engine == "builtin":  # which aligns each pair once
            searching = pairs / 2 * pilot.seconds_per_pair + residues * pilot.seconds_per_target
        else:
            searching = core_seconds(project.homology, settings, pairs)
    return Plan(
        [keyed.genome.name for keyed in targets.to_assemble.values()],
        [keyed.genome.name for keyed in preview.guessed.values()],
        round(new_residues),
        round(residues),
        searching / cores,
        seconds + searching / cores,
        disk_bytes,
    )
