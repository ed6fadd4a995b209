"""A search of a sample with the built-in engine, to learn the speed and the hits of the whole."""

import time
from dataclasses import dataclass

import numpy as np

from kinloom.homology.pairs import DATABASE_SIZE
from kinloom.search.builtin.engine import BuiltinEngine
from kinloom.search.engine import Cutoff
from kinloom.search.hits import Numbers
from kinloom.search.sequences import Sequences
from kinloom.search.settings import SearchSettings

QUERY_RESIDUES, TARGET_RESIDUES = 250_000, 1_500_000


@dataclass(frozen=True)
class Pilot:
    """Without any protein to try, the figures are those of diverse bacteria on a recent core."""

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
