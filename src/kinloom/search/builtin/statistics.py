"""E-values on BLAST's scale, corrected for the composition of the two proteins.

The correction follows Yu and Altschul (2005): find the pair frequencies nearest to BLOSUM62's
that have the two proteins' letter frequencies and a fixed relative entropy. They have the form
row_factor[a] * column_factor[b] * ODDS[a, b] ** power, so scaling the rows and the columns in turn
finds them.
"""

import math

import numpy as np

from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.vectors import (
    Pointer,
    Vector,
    add_floats,
    address,
    divide_floats,
    load_lanes,
    multiply_floats,
    splat,
    store,
)
from kinloom.search.builtin.blosum import AMINO_ACIDS, BACKGROUND, GAP_OPEN, ODDS

# BLAST's constants for BLOSUM62 with gaps of 11 and 1.
LAMBDA = 0.267
K = 0.041
UNGAPPED_LAMBDA = 0.3176
RELATIVE_ENTROPY = 0.44
PSEUDOCOUNTS = 20

# The mean, variance and covariance of a chance alignment's lengths are linear in its score.
_MEAN_SLOPE, _VARIANCE_SLOPE, _COVARIANCE_SLOPE = 1.9, 42.6028, 43.6362
_UNGAPPED_MEAN_SLOPE, _UNGAPPED_VARIANCE_SLOPE = 0.7916, 4.96466
_MEAN_BASE = 2 * (GAP_OPEN + 1) * (_UNGAPPED_MEAN_SLOPE - _MEAN_SLOPE)
_VARIANCE_BASE = 2 * (GAP_OPEN + 1) * (_UNGAPPED_VARIANCE_SLOPE - _VARIANCE_SLOPE)
_COVARIANCE_BASE = 2 * (GAP_OPEN + 1) * (_UNGAPPED_VARIANCE_SLOPE - _COVARIANCE_SLOPE)

# For `min_score`. The log of an E-value never falls as steeply with the score, so no step
# overshoots.
_MAX_SLOPE = LAMBDA + 0.09
_SCORE_STEPS = 4
_MIN_EVALUE = 1e-300  # keeps its logarithm finite

ROW = 32  # amino acids, padded to a power of two, or LLVM would work lane by lane
CORRECTION_FLOATS = 7 * ROW
_POWER_STEPS = 64  # the power is a whole number of 64ths, so that ODDS ** power can be tabulated
_MIN_POWER, _MAX_POWER = 32, 112
_ROUNDS, _SCALING_STEPS = 3, 2
_MIN_ENTROPY = 0.01

LOG_ODDS = np.zeros((AMINO_ACIDS, ROW), np.float32)
LOG_ODDS[:, :AMINO_ACIDS] = np.log(ODDS)
_POWERS = np.arange(_MIN_POWER, _MAX_POWER + 1) / _POWER_STEPS
_POWERED_ODDS = np.exp(_POWERS[:, None, None] * LOG_ODDS).astype(np.float32)
_POWERED_LOGS = _POWERED_ODDS * LOG_ODDS


def bit_scores(scores: np.ndarray) -> np.ndarray:
    return (LAMBDA * scores - math.log(K)) / math.log(2)


@inline
def _effective_length(length: int, score: float) -> tuple[float, float]:
    """The expected number of starts for an alignment, and the probability that it fits."""
    sigma = math.sqrt(max(2 * _VARIANCE_SLOPE / LAMBDA, _VARIANCE_SLOPE * score + _VARIANCE_BASE))
    mean_left = length - (_MEAN_SLOPE * score + _MEAN_BASE)
    probability = math.erfc(-mean_left / sigma / math.sqrt(2)) / 2
    density = math.exp(-((mean_left / sigma) ** 2) / 2) / math.sqrt(2 * math.pi)
    return mean_left * probability + sigma * density, probability


@kernel
def evalue_per_residue(score: float, query_length: int, target_length: int) -> float:
    """The E-value over the database size, with the finite-size correction of Park et al. (2012)."""
    query_places, query_fits = _effective_length(query_length, score)
    target_places, target_fits = _effective_length(target_length, score)
    covariance = max(2 * _COVARIANCE_SLOPE / LAMBDA, _COVARIANCE_SLOPE * score + _COVARIANCE_BASE)
    area = query_places * target_places + covariance * query_fits * target_fits
    return area * K * math.exp(-LAMBDA * score) / target_length


@inline
def min_score(max_evalue: float, query_length: int, target_length: int) -> int:
    """Every lower score has an E-value per residue above `max_evalue`."""
    score = 0.0
    for _ in range(_SCORE_STEPS):
        evalue = evalue_per_residue(score, query_length, target_length)
        score += max(math.log(evalue) - math.log(max(max_evalue, _MIN_EVALUE)), 0) / _MAX_SLOPE
    return int(score)


@inline
def _frequencies(counts: Pointer, frequencies: Pointer) -> None:
    total = PSEUDOCOUNTS
    for letter in range(AMINO_ACIDS):
        total += counts[letter]
    for letter in range(AMINO_ACIDS):
        frequencies[letter] = (counts[letter] + PSEUDOCOUNTS * BACKGROUND[letter]) / total


@inline
def _product(matrix: Pointer, weights: Pointer) -> Vector:
    total = splat(load_lanes(matrix, 0, ROW), 0.0)
    for letter in range(AMINO_ACIDS):
        row = load_lanes(matrix, letter * ROW, ROW)
        total = add_floats(total, multiply_floats(row, splat(row, weights[letter])))
    return total


@kernel
def correct_scores(query_counts: Pointer, target_counts: Pointer, corrections: Pointer) -> float:
    """Correct the scores for the two proteins' composition, and return their `scale`.

    Letters a and b then score scale * LOG_ODDS[a, b] + corrections[a] + corrections[ROW + b].
    `corrections` has CORRECTION_FLOATS places, which start as zeros.
    """
    query_terms, target_terms = corrections, address(corrections, ROW)
    query_shares, target_shares = address(corrections, 2 * ROW), address(corrections, 3 * ROW)
    query_factors, target_factors = address(corrections, 4 * ROW), address(corrections, 5 * ROW)
    mean_logs = address(corrections, 6 * ROW)
    _frequencies(query_counts, query_shares)
    _frequencies(target_counts, target_shares)
    store(target_factors, 0, load_lanes(target_shares, 0, ROW))

    power = next_power = _POWER_STEPS
    for _ in range(_ROUNDS):
        power = next_power
        table = (power - _MIN_POWER) * AMINO_ACIDS * ROW
        odds = address(_POWERED_ODDS, table)
        for _ in range(_SCALING_STEPS):
            sums = _product(odds, target_factors)
            store(query_factors, 0, divide_floats(load_lanes(query_shares, 0, ROW), sums))
            sums = _product(odds, query_factors)
            store(target_factors, 0, divide_floats(load_lanes(target_shares, 0, ROW), sums))
        store(mean_logs, 0, _product(address(_POWERED_LOGS, table), target_factors))
        entropy = 0.0
        for letter in range(AMINO_ACIDS):
            query_term = math.log(np.float64(query_factors[letter] / query_shares[letter]))
            target_term = math.log(np.float64(target_factors[letter] / target_shares[letter]))
            query_terms[letter] = query_term / UNGAPPED_LAMBDA
            target_terms[letter] = target_term / UNGAPPED_LAMBDA
            entropy += query_shares[letter] * query_term + target_shares[letter] * target_term
            entropy += power / _POWER_STEPS * query_factors[letter] * mean_logs[letter]
        # The entropy grows roughly as the square of the power.
        wanted = power * math.sqrt(RELATIVE_ENTROPY / max(entropy, _MIN_ENTROPY))
        next_power = min(max(int(wanted + 0.5), _MIN_POWER), _MAX_POWER)
        if next_power == power:
            break
    return power / _POWER_STEPS / UNGAPPED_LAMBDA
