"""`kinloom plan`: the next run's work, time and disk space, at the rates of a recent core."""

import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinloom.homology.hits import DATABASE_SIZE
from kinloom.pipeline.jobs.genes import read_genes
from kinloom.pipeline.results import GENOME_RESULTS
from kinloom.pipeline.targets import Targets
from kinloom.project.genome import KeyedGenome
from kinloom.project.project import Project
from kinloom.search.builtin import BuiltinEngine
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.hits import Numbers
from kinloom.search.settings import SearchSettings
from kinloom.store.catalogue import as_numbers
from kinloom.store.genomes import load_genes
from kinloom.store.manifest import Manifest
from kinloom.store.repair import repaired
from kinloom.store.runs import core_seconds

QUERY_RESIDUES, TARGET_RESIDUES = 250_000, 1_500_000


@dataclass(frozen=True)
class Pilot:
    """The speed and hits of a trial search with the built-in engine.

    Without any protein to try, the figures are those of diverse bacteria on a recent core.
    """

    seconds_per_pair: float = 7e-13  # of a query residue and a target residue
    hits_per_pair: float = 1e-8
    seconds_per_target: float = 2e-7  # to index a residue


def _sample(sequences: Sequences, numbers: Numbers, residues: int, seed: int) -> Sequences:
    shuffled = np.random.default_rng(seed).permutation(numbers)
    enough = np.searchsorted(np.cumsum(sequences.lengths[shuffled]), residues)
    return sequences.take(shuffled[: enough + 1])


def try_search(
    sequences: Sequences, new: Numbers, everything: Numbers, settings: SearchSettings
) -> Pilot:
    if not len(everything):
        return Pilot()
    queries = _sample(sequences, new if len(new) else everything, QUERY_RESIDUES, 0)
    targets = _sample(sequences, everything, TARGET_RESIDUES, 1)
    engine, cutoff = BuiltinEngine(settings.sensitivity), Cutoff(settings.evalue, DATABASE_SIZE)

    def search(asked: Sequences, among: Sequences) -> tuple[float, float, int]:
        started = time.thread_time()
        database = engine.prepare(among, cutoff, 1)
        prepared = time.thread_time()
        hits = len(database.search(asked)["query"])
        return prepared - started, time.thread_time() - prepared, hits

    one = targets.take(np.arange(1))
    search(one, one)  # loads the kernels
    indexing, searching, hits = search(queries, targets)
    for_queries_alone = min(search(queries, one)[1], searching)
    pairs = len(queries.letters) * len(targets.letters)
    speed = (searching - for_queries_alone) / pairs
    return Pilot(speed, hits / pairs, indexing / len(targets.letters))


SAMPLING_SECONDS = 5  # spent on annotations and assemblies
MIN_SAMPLED = 2
TYPICAL_RESIDUES = 1_000_000


class Preview:
    """The proteins that the next run would search, by genome key. Slow genomes are guessed."""

    def __init__(self, project: Project) -> None:
        self.guessed: dict[str, KeyedGenome] = {}
        sampled: list[str] = []
        store = project.store
        damaged = {path.name for path in project.unusable}
        self.catalogue = repaired(Manifest.load(project.homology), store, damaged)
        deadline = time.monotonic() + SAMPLING_SECONDS
        # Keys are digests, so their order is a fair shuffle.
        genomes = {project.keys[name]: each for name, each in project.genomes.items()}
        for key, keyed in sorted(genomes.items()):
            kind = keyed.genome.kind
            has_time = time.monotonic() < deadline or len(sampled) < MIN_SAMPLED
            if project.has_genes(keyed):
                if key not in self.catalogue:
                    self.catalogue.add(key, load_genes(store.genes(key)).table)
            elif kind == "proteins" or (kind != "reads" and has_time):
                self.catalogue.add(key, read_genes(keyed, store).table)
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
        """The residues of the new distinct proteins in the genomes that were not read.

        Each adds about as much as a sampled genome holds alone (Good and Turing). That falls as a
        power of the number of genomes (Heaps' law), estimated from the proteins that two share.
        """
        if len(self._alike) < MIN_SAMPLED:
            return sum(self.residues[key] for key in self.guessed)
        lengths = self.sequences.lengths
        carriers = np.bincount(np.concatenate(list(self._carried.values())))
        own = np.concatenate([self._carried[key] for key in self._alike])
        once, twice = (float(lengths[own[carriers[own] == count]].sum()) for count in (1, 2))
        known, decline = len(self._carried), min(twice / max(once, 1), 1)
        shares = ((1 + later / known) ** -decline for later in range(1, len(self.guessed) + 1))
        return once / len(self._alike) * math.fsum(shares)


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
