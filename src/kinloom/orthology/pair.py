"""The orthologues of two genomes, within a subset's groups."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kinloom.homology.pairs import read_pair
from kinloom.orthology.groups import Orthogroups

Scores = dict[int, dict[int, float]]


def _scores(groups: Orthogroups, query: int, target: int) -> tuple[Scores, list[str]]:
    """The bit scores of the hits that stay inside a group, and the query genome's gene IDs."""
    subject = groups.subject
    keys, evalue = (groups.keys[query], groups.keys[target]), subject.request.search.evalue
    pair = read_pair(subject.manifest.homology, *keys, evalue)
    ends, bits = (pair.hits["query"], pair.hits["target"]), pair.hits["bitscore"]
    own, other = (
        groups.group_of_gene[groups.starts[genome] + end]
        for genome, end in zip((query, target), ends, strict=True)
    )
    rows = np.flatnonzero(own == other)
    rows = rows[np.argsort(bits[rows], kind="stable")]  # so that a pair's best alignment stays
    scores: Scores = defaultdict(dict)
    for gene, partner, score in zip(
        *(column[rows].tolist() for column in (*ends, bits)), strict=True
    ):
        scores[gene][partner] = score
    return scores, pair.query_ids


def _best(scores: dict[int, float]) -> int | None:
    return max(sorted(scores), key=scores.__getitem__, default=None)


def orthologues(groups: Orthogroups, one: int, other: int) -> Iterator[tuple[str, str, str]]:
    """A row for each reciprocal best hit, with the copies made since the two genomes parted.

    Those are the genes that are at least as close to their own genome's end of the hit as its two
    ends are to each other (Remm, Storm and Sonnhammer, 2001). No gene is in two rows.
    """
    forth, back = _scores(groups, one, other)[0], _scores(groups, other, one)[0]
    within, ids = zip(*(_scores(groups, genome, genome) for genome in (one, other)), strict=True)
    seeds = [
        (-forth[gene][partner], gene, partner)
        for gene in forth
        if (partner := _best(forth[gene])) is not None and _best(back[partner]) == gene
    ]
    taken: tuple[set[int], set[int]] = set(), set()
    rows = []
    for weakness, *ends in sorted(seeds):
        if ends[0] not in taken[0] and ends[1] not in taken[1]:
            cells = []
            for side, end in enumerate(ends):
                close = {gene for gene, bits in within[side][end].items() if bits >= -weakness}
                genes = (close | {end}) - taken[side]
                taken[side].update(genes)
                cells.append(", ".join(sorted(ids[side][gene] for gene in genes)))
            label = groups.labels[groups.group_of_gene[groups.starts[one] + ends[0]]]
            rows.append((label, cells[0], cells[1]))
    yield from sorted(rows)
