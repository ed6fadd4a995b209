"""Proteins encoded for the kernels, with their low-complexity stretches masked."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import TABLE_BYTES, Pointer, address
from kinloom.search.builtin.blosum import (
    ALPHABET,
    AMINO_ACIDS,
    BACKGROUND,
    CODES,
    LETTERS,
    ODDS,
    UNKNOWN,
)
from kinloom.search.engine import Sequences

# The filters see 16 groups of amino acids, so that one byte shuffle scores a whole vector.
# Neighbours in this order are alike, which the seeds rely on.
GROUPS = ("C", "IV", "LM", "F", "Y", "W", "H", "KR", "QE", "D", "N", "S", "T", "A", "G", "P")
MEMBERS = np.array([[letter in group for letter in ALPHABET[:AMINO_ACIDS]] for group in GROUPS])
GROUP_BACKGROUND = MEMBERS @ BACKGROUND
# Padding, ambiguous letters and low complexity: these seed nothing and score zero in the filters.
MASKED = -1
_GROUP_OF = np.append(MEMBERS.argmax(axis=0), [MASKED] * (LETTERS - AMINO_ACIDS)).astype(np.int8)

_SHARES = MEMBERS * BACKGROUND / GROUP_BACKGROUND[:, None]
# Half-bit scores, like BLOSUM62's. Indexed by any byte, so that MASKED finds zeros.
GROUP_SCORES = np.zeros((256, TABLE_BYTES), np.int8)
GROUP_SCORES[: len(GROUPS)] = np.round(2 * np.log2(_SHARES @ ODDS @ _SHARES.T))

# Masked places between proteins. No filter reaches further, so none sees a neighbour.
PADDING = 64

# Low complexity, after SEG (Wootton and Federhen, 1993), with the settings of blastp's targets.
WINDOW = 10
TRIGGER_BITS = 1.8
EXTENSION_BITS = 2.1
MAX_TRIMMED = 50  # residues, from the ends of a low-complexity stretch
_TRIM_LIMIT = 4096  # a stretch this long is masked whole
_AMBIGUOUS_BITS = 4  # added to a window's entropy for each ambiguous letter
_TIE_MARGIN = 1e-9  # between log probabilities that differ only by rounding

_COUNTS = np.arange(WINDOW + 1)
_FIXED_POINT = 1 << 20  # integers, so that a sliding sum does not drift
_ENTROPY_TERMS = np.round(
    _FIXED_POINT * _COUNTS / WINDOW * np.log2(WINDOW / np.maximum(_COUNTS, 1))
).astype(np.int64)
_LOGS = np.log(np.maximum(np.arange(_TRIM_LIMIT), 1))


class Proteins(NamedTuple):
    """Protein i is `lengths[i]` places from `starts[i]` in `letters`, `codes` and `groups`."""

    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    letters: NDArray[np.uint8]  # as given
    codes: NDArray[np.uint8]  # places in ALPHABET
    groups: NDArray[np.int8]  # places in GROUPS, or MASKED
    owners: NDArray[np.int32]  # the protein at place p is owners[p // PADDING]
    # Amino acid counts of each protein: [i, 0] of all of it, [i, 1] without low complexity.
    counts: NDArray[np.int32]


class Protein(NamedTuple):
    letters: Pointer
    codes: Pointer
    groups: Pointer
    counts: Pointer
    length: int


@inline
def protein_at(proteins: Proteins, number: int) -> Protein:
    start = proteins.starts[number]
    return Protein(
        address(proteins.letters, start),
        address(proteins.codes, start),
        address(proteins.groups, start),
        address(proteins.counts, number * 2 * AMINO_ACIDS),
        proteins.lengths[number],
    )


@inline
def sorts_first(first: Protein, second: Protein) -> bool:
    """Orient a pair by its letters alone: the shorter protein first, then the alphabet."""
    if first.length != second.length:
        return first.length < second.length
    for at in range(first.length):
        if first.letters[at] != second.letters[at]:
            return first.letters[at] < second.letters[at]
    return True


def encode_proteins(sequences: Sequences) -> Proteins:
    count = len(sequences)
    starts = sequences.offsets - sequences.offsets[0] + PADDING * np.arange(2, count + 3)
    size = int(starts[-1]) + PADDING
    proteins = Proteins(
        starts=starts,
        lengths=sequences.lengths,
        letters=np.zeros(size, np.uint8),
        codes=np.full(size, UNKNOWN, np.uint8),
        groups=np.full(size, MASKED, np.int8),
        owners=np.zeros(size // PADDING + 1, np.int32),
        counts=np.zeros((count, 2, AMINO_ACIDS), np.int32),
    )
    entropies = np.empty(proteins.lengths.max(initial=0), np.int64)
    letters = np.require(sequences.letters[sequences.offsets[0] :], requirements=["C", "W"])
    _encode(
        letters, proteins, entropies, np.empty(LETTERS, np.int64), np.empty(_TRIM_LIMIT, np.int64)
    )
    return proteins


@kernel
def _encode(
    letters: NDArray[np.uint8],
    proteins: Proteins,
    entropies: NDArray[np.int64],
    counts: NDArray[np.int64],
    histogram: NDArray[np.int64],
) -> None:
    read = 0
    for protein in range(len(proteins.lengths)):
        start, length = proteins.starts[protein], proteins.lengths[protein]
        codes, groups = address(proteins.codes, start), address(proteins.groups, start)
        for at in range(length):
            proteins.letters[start + at] = letters[read + at]
            codes[at] = CODES[letters[read + at]]
            groups[at] = _GROUP_OF[codes[at]]
        read += length
        for chunk in range(start // PADDING, (start + length - 1) // PADDING + 1):
            proteins.owners[chunk] = protein
        _window_entropies(codes, length, address(counts, 0), address(entropies, 0))
        _mask_low_complexity(
            codes, groups, length, address(entropies, 0), address(counts, 0), address(histogram, 0)
        )
        for at in range(length):
            if codes[at] < AMINO_ACIDS:
                proteins.counts[protein, 0, codes[at]] += 1
                proteins.counts[protein, 1, codes[at]] += groups[at] != MASKED


@inline
def _window_entropies(codes: Pointer, length: int, counts: Pointer, entropies: Pointer) -> None:
    """The entropy of the window that starts at each place; high if it has an ambiguous letter."""
    for code in range(LETTERS):
        counts[code] = 0
    entropy = ambiguous = 0
    for at in range(length):
        if at >= WINDOW:
            leaving = codes[at - WINDOW]
            entropy += _ENTROPY_TERMS[counts[leaving] - 1] - _ENTROPY_TERMS[counts[leaving]]
            counts[leaving] -= 1
            ambiguous -= leaving >= AMINO_ACIDS
        entering = codes[at]
        entropy += _ENTROPY_TERMS[counts[entering] + 1] - _ENTROPY_TERMS[counts[entering]]
        counts[entering] += 1
        ambiguous += entering >= AMINO_ACIDS
        if at >= WINDOW - 1:
            entropies[at - WINDOW + 1] = entropy + ambiguous * _AMBIGUOUS_BITS * _FIXED_POINT


@inline
def _mask_low_complexity(
    codes: Pointer,
    groups: Pointer,
    length: int,
    entropies: Pointer,
    counts: Pointer,
    histogram: Pointer,
) -> None:
    """In each run of low-entropy windows that has a trigger, mask the least probable part."""
    windows, first = length - WINDOW + 1, 0
    while first < windows:
        last, triggered = first, False
        while last < windows and entropies[last] <= EXTENSION_BITS * _FIXED_POINT:
            triggered |= entropies[last] <= TRIGGER_BITS * _FIXED_POINT
            last += 1
        if triggered:
            start, end = 0, last - first + WINDOW - 1
            if end < len(_LOGS):
                start, end = _least_probable(address(codes, first), end, counts, histogram)
            for at in range(first + start, first + end):
                groups[at] = MASKED
        first = last + 1


@inline
def _least_probable(
    codes: Pointer, length: int, counts: Pointer, histogram: Pointer
) -> tuple[int, int]:
    """The stretch whose pattern of letter counts is rarest among random peptides."""
    lowest, best_start, best_end = math.inf, 0, length
    for start in range(min(MAX_TRIMMED, length)):
        for code in range(AMINO_ACIDS):
            counts[code] = 0
        for size in range(length + 1):
            histogram[size] = 0  # how many amino acids occur this often
        histogram[0] = AMINO_ACIDS
        log_probability = 0.0
        for at in range(start, length):
            seen = counts[codes[at]]
            counts[codes[at]] += 1
            histogram[seen + 1] += 1
            log_probability += _LOGS[at - start + 1] - _LOGS[seen + 1] - _LOGS[AMINO_ACIDS]
            log_probability += _LOGS[histogram[seen]] - _LOGS[histogram[seen + 1]]
            histogram[seen] -= 1
            if log_probability < lowest - _TIE_MARGIN and at - start >= length - MAX_TRIMMED:
                lowest, best_start, best_end = log_probability, start, at + 1
    return best_start, best_end
