"""A group's name and product need the support of the genomes that could give one."""

import numpy as np
import pyarrow as pa
import pytest

from kinloom.orthology.naming import vote_on_names
from kinloom.orthology.presence import Presence

UNKNOWN = "hypothetical protein"
# What a genome says of its other gene shows how it is annotated.
FULL, NAMELESS, BARE, BLIND = ("recA", "RecA"), (None, "RecA"), (None, None), (None, UNKNOWN)
IF2 = "infB", "IF-2"


def voted(*kinds):
    """Each kind is a number of genomes, their other gene, and their genes in the group."""
    each = [genes for count, *genes in kinds for _ in range(count)]
    genomes = np.repeat(np.arange(len(each)), list(map(len, each)))
    groups = np.array([at > 0 for genes in each for at in range(len(genes))], np.int32)
    columns = zip(*(gene for genes in each for gene in genes), strict=True)
    genes = pa.table([pa.array(column, pa.string()) for column in columns], ["name", "product"])
    votes = vote_on_names(genes, groups, genomes, Presence.of(groups, genomes, len(each)))
    return [(vote.texts[1], vote.votes[1], vote.voters[1]) for vote in votes.values()]


@pytest.mark.parametrize(
    ("kinds", "name", "product"),
    [
        ([(1, FULL, IF2), (49, FULL, BLIND)], ("", 0, 50), (UNKNOWN, 49, 50)),
        ([(1, FULL, IF2), (2, FULL, BLIND)], ("", 0, 3), (UNKNOWN, 2, 3)),
        ([(1, FULL, IF2), (49, FULL, BARE)], ("", 0, 50), ("", 0, 50)),
        ([(1, FULL, *[IF2] * 30), (9, FULL, BLIND)], ("", 0, 10), (UNKNOWN, 9, 10)),
        ([(12, FULL, IF2), (38, FULL, BLIND)], ("", 0, 50), (UNKNOWN, 38, 50)),
        ([(13, FULL, IF2), (37, FULL, BLIND)], ("infB", 13, 50), ("IF-2", 13, 50)),
        ([(1, FULL, IF2), (49, BARE, BARE)], ("infB", 1, 1), ("IF-2", 1, 1)),
        ([(1, FULL, IF2), (49, BLIND, BLIND)], ("infB", 1, 1), ("IF-2", 1, 1)),
        ([(1, FULL, IF2), (49, NAMELESS, (None, "IF-2"))], ("infB", 1, 1), ("IF-2", 50, 50)),
        ([(1, FULL, IF2), (49, NAMELESS, (None, "ligase"))], ("", 0, 50), ("ligase", 49, 50)),
        ([(1, FULL, IF2), (49, FULL, (None, "IF-2"))], ("", 0, 50), ("IF-2", 50, 50)),
        ([(1, FULL, (None, f"ligase {at}")) for at in "CAB"], ("", 0, 3), ("ligase A", 1, 3)),
        (
            [(5, FULL, ("infB", "If-2")), (45, FULL, (None, "IF-2"))],
            ("infB", 5, 50),
            ("IF-2", 50, 50),
        ),
        ([(5, FULL, IF2), (45, FULL, (None, "ligase"))], ("", 0, 50), ("ligase", 45, 50)),
        ([(3, BARE, BARE)], ("", 0, 0), ("", 0, 0)),
    ],
)
def test_support(kinds, name, product):
    assert voted(*kinds) == [name, product]
