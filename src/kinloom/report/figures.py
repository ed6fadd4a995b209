"""The data of the figures: curves, with few enough points for a thousand genomes, and the tree."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kinloom.orthology.settings import CLASSES

Curve = dict[str, list[float]]

MAX_SPECTRUM_POINTS = 120

Branches = dict[int, dict[int, float]]  # each node's neighbours, and how far they are


def min_genomes(percentage: int, genomes: int) -> int:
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
        soft = min_genomes(CLASSES["soft core"], size)
        points.append((expected[1:].sum(), expected[soft:].sum(), expected[size]))
        losing = expected * np.arange(size + 1) / size
        expected = (expected - losing)[:-1] + losing[1:]
    return dict(zip(("pan", "soft", "strict"), np.round(points[::-1], 1).T.tolist(), strict=True))


@dataclass(frozen=True)
class Tree:
    """Laid out for drawing. The root is node 0, and a node comes after its parent."""

    tips: list[str]  # from top to bottom
    parents: list[int]
    depths: list[float]
    rows: list[float]  # a tip's is its place in `tips`


def _tips_from_left(parents: list[int]) -> list[int]:
    """In the order of the Newick file, which settles ties in the layout."""
    below: dict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(parents):
        below[parent] += below.pop(node, [node])
    return below[len(parents)]


def _walk(branches: Branches, start: int) -> tuple[dict[int, int], dict[int, float]]:
    """Each node's parent and depth as seen from `start`, parents first."""
    parents, depths, queue = {start: start}, {start: 0.0}, [start]
    for node in queue:
        for other, length in branches[node].items():
            if other not in parents:
                parents[other], depths[other] = node, depths[node] + length
                queue.append(other)
    return parents, depths


def _add_root(branches: Branches, tips: list[int]) -> int:
    """Halfway between the two tips that are farthest apart."""
    one = max(tips, key=_walk(branches, tips[0])[1].__getitem__)
    parents, depths = _walk(branches, one)
    below = max((tip for tip in tips if tip != one), key=depths.__getitem__)
    half = depths[below] / 2
    while depths[above := parents[below]] > half:
        below = above
    root = max(branches) + 1
    del branches[above][below], branches[below][above]
    for node in (above, below):
        branches[root][node] = branches[node][root] = abs(depths[node] - half)
    return root


def midpoint_rooted(names: list[str], old_parents: list[int], lengths: list[float]) -> Tree:
    """From a tree with the tips first and children before parents. The last node has no parent.

    Nothing here recurses, as a tree may be a ladder of thousands.
    """
    if len(names) == 1:
        return Tree(names, [0], [0.0], [0.0])
    branches: Branches = defaultdict(dict)
    for node, (parent, length) in enumerate(zip(old_parents, lengths, strict=True)):
        branches[node][parent] = branches[parent][node] = length
    root = _add_root(branches, _tips_from_left(old_parents))
    parents, depths = _walk(branches, root)
    children = {node: [n for n in branches[node] if n != parents[node]] for node in parents}
    sizes: dict[int, int] = {}
    for node in reversed(parents):
        sizes[node] = sum(sizes[child] for child in children[node]) or 1

    tips, rows, stack = list[str](), dict[int, float](), [root]
    while stack:
        node = stack.pop()
        stack += sorted(children[node], key=sizes.__getitem__)  # the larger clade on top
        if node < len(names):
            rows[node] = len(tips)
            tips.append(names[node])
    for node in reversed(parents):
        if below := [rows[child] for child in children[node]]:
            rows[node] = (min(below) + max(below)) / 2

    places = {node: at for at, node in enumerate(parents)}
    return Tree(
        tips,
        [places[parent] for parent in parents.values()],
        [round(depths[node], 7) for node in parents],
        [round(rows[node], 3) for node in parents],
    )
