"""A library's fragment lengths, from the pairs that lie within one unitig."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FEWEST_PAIRS = 30
OUTLIER_DEVIATIONS = 8  # in median absolute deviations
TAIL = 0.001
GIVEN_SPREAD = 0.15
STRAY_SHARE = 0.01  # of fragments, which may have any length


def _quantile(histogram: np.ndarray, share: float) -> int:
    below = np.cumsum(histogram)
    return int(np.searchsorted(below, share * below[-1]))


@dataclass(frozen=True)
class Inserts:
    histogram: np.ndarray  # pairs by the length of their fragment

    @staticmethod
    def measured(histogram: np.ndarray) -> "Inserts | None":
        if histogram.sum() < FEWEST_PAIRS:
            return None
        deviations = abs(np.arange(len(histogram)) - _quantile(histogram, 0.5))
        typical = _quantile(np.bincount(deviations, histogram), 0.5)
        return Inserts(histogram * (deviations <= OUTLIER_DEVIATIONS * (typical + 1)))

    @staticmethod
    def given(mean: int) -> "Inserts":
        scores = (np.arange(2 * mean + 1) - mean) / (GIVEN_SPREAD * mean)
        return Inserts(np.rint(1e6 * np.exp(-(scores**2) / 2)).astype(np.int64))

    @cached_property
    def mean(self) -> float:
        return int(self.histogram @ np.arange(len(self.histogram))) / int(self.histogram.sum())

    @cached_property
    def deviation(self) -> float:
        squares = int(self.histogram @ np.arange(len(self.histogram)) ** 2)
        return max(0, squares / int(self.histogram.sum()) - self.mean**2) ** 0.5

    @cached_property
    def shortest(self) -> int:
        return _quantile(self.histogram, TAIL)

    @cached_property
    def longest(self) -> int:
        return _quantile(self.histogram, 1 - TAIL)

    @cached_property
    def chances(self) -> np.ndarray:
        """Of each length up to twice the longest, smoothed over the noise of counting."""
        width = int(self.deviation / 4) * 2 + 1
        counts = np.zeros(2 * self.longest + width, np.int64)
        counts[: len(self.histogram)] = self.histogram[: len(counts)]
        counts = np.convolve(counts, np.ones(width, np.int64), "same")
        # A length that the sample happens to lack must not count as impossible.
        counts += 1 + int(STRAY_SHARE * counts.mean())
        return counts / counts.sum()

    def gaps(self, spans: np.ndarray, k: int) -> np.ndarray:
        """The gaps at which pairs would, on average, cover `spans` bases on its two sides.

        Longer fragments have more ways to bridge a gap, so the plain difference is too low.
        """
        lengths = np.arange(self.longest + 1)
        gaps = np.unique(np.linspace(-k, max(0, self.longest - 2 * k - 1), 64).astype(int))
        covered = lengths - gaps[:, None]
        ways = self.histogram[: len(lengths)] * np.maximum(0, covered - 2 * k + 1)
        expected = (ways * covered).sum(axis=1) / np.maximum(1, ways.sum(axis=1))
        beyond = np.maximum(0, spans - expected[0])
        return np.rint(np.interp(-spans, -expected, gaps) - beyond).astype(np.int64)
