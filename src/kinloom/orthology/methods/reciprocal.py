"""Reciprocal best hits between every two genomes, and the mean distance over those hits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from kinloom.graph.components import components
from kinloom.kernels.jit import inline, kernel
from kinloom.orthology.methods.links import Families, Links
from kinloom.orthology.presence import Presence

_NO_HIT = -1
_SAME_PROTEIN = -2


@dataclass(frozen=True)
class ReciprocalHits:
    is_best: np.ndarray  # for each link: a reciprocal best hit for some two genomes
    pairs: np.ndarray  # how many each two genomes have, identical proteins included
    mean_distance: np.ndarray  # genome by genome; NaN if there are none


@inline
def _keep_best(best: np.ndarray, genomes: np.ndarray, link: int, bits: np.ndarray) -> None:
    """Makes `link` a protein's best hit in each of these genomes, unless it has a better one."""
    for genome in genomes:
        held = best[genome]
        if held == _NO_HIT or (held != _SAME_PROTEIN and bits[link] > bits[held]):
            best[genome] = link


@inline
def _is_best_for_all(best: np.ndarray, genomes: np.ndarray, link: int) -> bool:
    for genome in genomes:  # noqa: SIM110 (Numba has no generators here)
        if best[genome] != link:
            return False
    return True


@inline
def _add(sums: np.ndarray, row: np.ndarray) -> None:
    for at in range(len(row)):
        sums[at] += row[at]


@kernel
def _match_family(
    proteins: np.ndarray,
    links: np.ndarray,
    place: np.ndarray,
    ends: tuple[np.ndarray, np.ndarray],
    bits: np.ndarray,
    distances: np.ndarray,
    offsets: np.ndarray,
    genomes: np.ndarray,
    is_best: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Links are sorted, so of equal scores the protein with the lowest digest wins.

    A genome's row of `sums` has, for each later genome, a count and then a sum of distances.
    """
    genome_count = len(sums)
    best = np.full((len(proteins), genome_count), _NO_HIT, np.int32)
    for at, protein in enumerate(proteins):
        for genome in genomes[offsets[protein] : offsets[protein + 1]]:
            best[at, genome] = _SAME_PROTEIN
    for link in links:
        for side in range(2):
            at, other = place[ends[side][link]], ends[1 - side][link]
            _keep_best(best[at], genomes[offsets[other] : offsets[other + 1]], link, bits)
    # Most best hits are reciprocal for all of a protein's genomes. Those make one row of sums,
    # which is added to each genome's; the rest are looked at pair by pair.
    row, unchecked = np.empty(2 * genome_count, np.int64), np.empty(genome_count, np.int64)
    cached_for, is_mutual = np.full(len(proteins), _NO_HIT), np.empty(len(proteins), np.bool_)
    for at, protein in enumerate(proteins):
        owners, unchecked_count = genomes[offsets[protein] : offsets[protein + 1]], 0
        for genome in range(owners[0] + 1, genome_count):
            link, count, distance = best[at, genome], 0, 0
            if link == _SAME_PROTEIN:
                count = 1
            elif link != _NO_HIT:
                other = place[ends[0][link] + ends[1][link] - protein]
                if cached_for[other] != at:
                    cached_for[other], is_mutual[other] = (
                        at,
                        _is_best_for_all(best[other], owners, link),
                    )
                if is_mutual[other]:
                    count, distance, is_best[link] = 1, distances[link], True
                else:
                    unchecked[unchecked_count], unchecked_count = genome, unchecked_count + 1
            row[2 * genome], row[2 * genome + 1] = count, distance
        for own in owners:
            _add(sums[own, 2 * own + 2 :], row[2 * own + 2 :])
            for genome in unchecked[:unchecked_count]:
                link = best[at, genome]
                other = place[ends[0][link] + ends[1][link] - protein]
                if genome > own and best[other, own] == link:
                    sums[own, 2 * genome] += 1
                    sums[own, 2 * genome + 1] += distances[link]
                    is_best[link] = True


def reciprocal_best(
    links: Links, distances: np.ndarray, presence: Presence, threads: int
) -> ReciprocalHits:
    """`distances` are whole numbers, one for each link; identical proteins are 0 apart."""
    genome_count = presence.genome_count
    families = Families(components(len(presence.counts), links.low, links.high), links)
    is_best = np.zeros(len(links.low), bool)

    def match(share: int) -> np.ndarray:
        sums = np.zeros((genome_count, genome_count, 2), np.int64)
        for proteins, rows in families.share(share, threads):
            _match_family(
                proteins,
                rows,
                families.place,
                (links.low, links.high),
                links.bits,
                distances,
                presence.offsets,
                presence.genomes,
                is_best,
                sums.reshape(genome_count, -1),
            )
        return sums

    with ThreadPoolExecutor(threads) as pool:
        sums = sum(pool.map(match, range(threads)), np.zeros((1, 1, 2), np.int64))
    pairs, total = (sums + sums.transpose(1, 0, 2)).transpose(2, 0, 1)
    with np.errstate(invalid="ignore"):
        mean_distance = total / pairs
    np.fill_diagonal(mean_distance, 0)
    return ReciprocalHits(is_best, pairs, mean_distance)
