"""A subset's tree, rooted and laid out for drawing. Nothing recurses: a tree may be a ladder."""

import re
from collections import defaultdict
from dataclasses import dataclass

Branches = dict[int, dict[int, float]]  # each node's neighbours, and how far they are


@dataclass(frozen=True)
class Tree:
    """The root is node 0, and a node comes after its parent."""

    tips: list[str]  # from top to bottom
    parents: list[int]
    depths: list[float]
    rows: list[float]  # a tip's is its place in `tips`


def _parse(newick: str) -> tuple[Branches, dict[int, str]]:
    """Only the Newick that Kinloom writes: no quotes, comments or inner labels."""
    branches: Branches = defaultdict(dict)
    names, open_nodes, node = {}, [], 0
    for number, token in enumerate(re.findall(r"[()]|:?[^(),:;\n]+", newick)):
        if token == "(":
            open_nodes.append(number)
        elif token == ")":
            node = open_nodes.pop()
        elif token.startswith(":"):
            if open_nodes:
                branches[node][open_nodes[-1]] = branches[open_nodes[-1]][node] = float(token[1:])
        else:
            node, names[number] = number, token
    return branches, names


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


def midpoint_rooted(newick: str) -> Tree:
    branches, names = _parse(newick)
    if len(names) == 1:
        return Tree(list(names.values()), [0], [0.0], [0.0])
    root = _add_root(branches, list(names))
    parents, depths = _walk(branches, root)
    children = {node: [n for n in branches[node] if n != parents[node]] for node in parents}
    sizes: dict[int, int] = {}
    for node in reversed(parents):
        sizes[node] = sum(sizes[child] for child in children[node]) or 1

    tips, rows, stack = list[str](), dict[int, float](), [root]
    while stack:
        node = stack.pop()
        stack += sorted(children[node], key=sizes.__getitem__)  # the larger clade on top
        if node in names:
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
