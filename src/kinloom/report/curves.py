"""The report's curves, each with few enough points that a thousand fit in one figure."""

import numpy as np

from kinloom.orthology.settings import CLASSES

Curve = dict[str, list[float]]

MAX_SPECTRUM_POINTS = 120


def least_genomes(percentage: int, genomes: int) -> int:
    """How many of the genomes make up at least that percentage."""
    return max(1, -(-percentage * genomes // 100))


def nx_curve(lengths: list[int]) -> Curve:
    """Nx at each whole percentage, as the ends of its steps: y holds back to the x before."""
    ordered = np.sort(lengths)[::-1]
    percentages = np.arange(101)
    nx = ordered[np.searchsorted(100 * ordered.cumsum(), percentages * ordered.sum())]
    ends = (np.diff(nx, append=-1) != 0) | (percentages == 0)
    return {"x": percentages[ends].tolist(), "y": nx[ends].tolist()}


def spectrum_curve(counts: list[int], kmers: list[int], depth: int) -> Curve:
    """Far enough to show two-copy repeats. A deep spectrum is averaged over runs of counts."""
    width = -(-max(3 * depth, 30) // MAX_SPECTRUM_POINTS)
    points = -(-max(3 * depth, 30) // width)
    sums = np.bincount((np.array(counts) - 1) // width, kmers, points)[:points]
    seen = np.flatnonzero(sums)
    return {
        "x": (seen * width + (width + 1) / 2).tolist(),
        "y": (sums[seen] / width).round(1).tolist(),
    }


def accumulation(frequencies: np.ndarray) -> dict[str, list[float]]:
    """The mean number of groups in 1, 2, … genomes, over every way to choose that many.

    `frequencies[n]` groups are in exactly n genomes. Leaving out one of k genomes at random takes
    a group that n of them have down to n - 1 with a chance of n / k, so nothing is sampled.
    """
    expected, points = frequencies.astype(float), []
    for size in range(len(frequencies) - 1, 0, -1):
        soft = least_genomes(CLASSES["soft core"], size)
        points.append((expected[1:].sum(), expected[soft:].sum(), expected[size]))
        losing = expected * np.arange(size + 1) / size
        expected = (expected - losing)[:-1] + losing[1:]
    return dict(zip(("pan", "soft", "strict"), np.round(points[::-1], 1).T.tolist(), strict=True))
