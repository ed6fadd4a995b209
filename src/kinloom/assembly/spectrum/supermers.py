"""Cuts reads into supermers, so that k-mers can be binned without being written out one by one.

The graph's vertices are (k-1)-mers and its edges are k-mers. A supermer is a run of a read's
vertices with one minimizer, the lowest hash of a seed inside them, together with the base on
either side. So the bin of a minimizer sees every occurrence of every edge at its vertices. An edge
between two minimizers is seen by both bins, and belongs to that of the lower.

A supermer is a row of 64-bit words. From the lowest bit: the bin (20 bits), the number of
vertices (6), the kind of the edge before (2) and after (2), the base before (2), and the bases.
"""

import numpy as np

from kinloom.assembly.fingerprints import SEED_BASES, hash_seeds
from kinloom.assembly.reads import BASES_PER_WORD, Reads
from kinloom.kernels.hashing import slot_of
from kinloom.kernels.jit import inline, kernel

BIN_BITS = 20
VERTICES_SHIFT, BEFORE_SHIFT, AFTER_SHIFT, HEADER_BITS = 20, 26, 28, 30
MAX_VERTICES = 63
FIRST_BASE = 16  # the place of the first vertex, counting the whole row as bases
NO_EDGE, OWN_EDGE, FOREIGN_EDGE = range(3)

TILE_BASES = 1 << 12


def _capacity(k: int, words: int) -> int:
    return min(MAX_VERTICES, BASES_PER_WORD * words - FIRST_BASE - (k - 1))


def row_words(k: int) -> int:
    """The narrowest row that holds a supermer of average length."""
    average = min(40, (k - SEED_BASES + 1) // 2 + 2)
    return next(words for words in range(1, 8) if _capacity(k, words) >= average)


def bytes_per_kmer(k: int) -> float:
    """An estimate, on the high side, of what supermers take."""
    words = row_words(k)
    return 8 * words * (2 / (k - SEED_BASES + 1) + 1 / _capacity(k, words))


def bins_of(rows: np.ndarray) -> np.ndarray:
    return rows[:, 0].view(np.int64) & ((1 << BIN_BITS) - 1)


def vertices_of(rows: np.ndarray) -> np.ndarray:
    return rows[:, 0].view(np.int64) >> VERTICES_SHIFT & MAX_VERTICES


@inline
def _window_minima(values: np.ndarray, scratch: np.ndarray, count: int, window: int) -> np.ndarray:
    """The minimum of each window, by doubling; returns whichever array holds them."""
    covered = 1
    while covered < window:
        step = min(covered, window - covered)
        later = values[step:]
        for at in range(count - step):
            scratch[at] = min(values[at], later[at])
        values, scratch = scratch, values
        covered += step
    return values


@inline
def _edge_kind(own: np.uint32, other: np.uint32) -> int:
    return OWN_EDGE if own <= other else FOREIGN_EDGE


@kernel
def _cut(
    words: np.ndarray,
    bases: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    k: int,
    capacity: int,
    bins: tuple[int, int],
    quartets: np.ndarray,
    seeds: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int]:
    """Write the supermers of a range of bins until `rows` is full. Returns reads done and rows."""
    used = tile = tile_end = 0
    minima = seeds[0]
    for read in range(len(starts)):
        start, vertices = starts[read], lengths[read] - k + 2
        if vertices < 2:
            continue
        if used + vertices > len(rows):
            return read, used
        if start + lengths[read] > tile_end:
            tile, tile_end = start, start + TILE_BASES
            hash_seeds(bases[tile:tile_end], quartets, seeds[0])
            minima = _window_minima(seeds[0], seeds[1], TILE_BASES, k - SEED_BASES)
        first, last = start - tile, start - tile + vertices
        before = NO_EDGE
        while first < last:
            minimizer = minima[np.uint64(first)]
            end, limit = first + 1, min(last, first + capacity)
            while end < limit and minima[np.uint64(end)] == minimizer:
                end += 1
            following = minima[np.uint64(end)]
            after = _edge_kind(minimizer, following) if end < last else NO_EDGE
            own_bin = np.int64(slot_of(np.uint64(minimizer), BIN_BITS))
            if bins[0] <= own_bin < bins[1]:
                bit = 2 * (tile + first - FIRST_BASE)
                word, shift = bit >> 6, np.uint64(bit & 63)
                for column in range(rows.shape[1]):
                    low, high = words[np.uint64(word + column)], words[np.uint64(word + column + 1)]
                    carried = high << np.uint64(1) << (np.uint64(63) - shift)
                    rows[used, column] = low >> shift | carried
                header = own_bin | (end - first) << VERTICES_SHIFT
                header |= before << BEFORE_SHIFT | after << AFTER_SHIFT
                rows[used, 0] = rows[used, 0] & np.uint64(-1 << HEADER_BITS) | np.uint64(header)
                used += 1
            before = _edge_kind(following, minimizer)
            first = end
    return len(starts), used


def cut(reads: Reads, k: int, bins: tuple[int, int]) -> np.ndarray:
    """The supermers whose bin is in this half-open range."""
    words = row_words(k)
    starts, lengths = reads.in_stored_order()
    quartets, seeds = np.empty((2, TILE_BASES), np.uint8), np.empty((2, TILE_BASES), np.uint32)
    expected = reads.lengths.sum() * bytes_per_kmer(k) / (8 * words)
    max_rows = int(expected * (bins[1] - bins[0])) // (1 << BIN_BITS) + TILE_BASES
    parts: list[np.ndarray] = []
    first = 0
    while not parts or first < len(reads.starts):
        rows = np.empty((max_rows, words), np.uint64)
        source = reads.words, reads.bases, starts[first:], lengths[first:]
        done, used = _cut(*source, k, _capacity(k, words), bins, quartets, seeds, rows)
        parts.append(rows[:used])
        first += done
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
