"""A group's gene name and product, by a vote of its annotated genomes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.orthology.genes import as_numbers
from kinloom.orthology.members import Carriers, distinct

# Annotators word one function in many ways, so a majority would be too much to ask.
MIN_SHARE = 0.25
# Most annotations leave out most names, so fewer will do for one that goes with the product.
MIN_BACKED_SHARE = 0.1

_SAYS_NOTHING = r"(?i)(hypothetical|uncharacteri[sz]ed|predicted) protein|unknown function$"


@dataclass(frozen=True)
class Vote:
    """For each group."""

    texts: list[str]  # empty where none has the support
    votes: np.ndarray  # the genomes that give that text
    voters: np.ndarray  # the group's genomes that could have


def _ignoring_case(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """As `as_numbers`, but a text stands for its commonest spelling."""
    numbers, texts = as_numbers(column)
    folded = as_numbers(pc.utf8_lower(texts))[0]
    uses = np.bincount(numbers + 1, minlength=len(texts) + 1)[1:]
    order = np.lexsort((pc.rank(texts).to_numpy(), -uses, folded))
    commonest = order[np.diff(folded[order], prepend=-1) != 0]
    return np.append(folded, np.int32(-1))[numbers], texts.take(commonest)


class _Ballot:
    """The texts of one column. A genome has one vote for a text, however many genes give it."""

    def __init__(self, of_gene: np.ndarray, texts: pa.Array, genomes: np.ndarray) -> None:
        self.of_gene, self._texts = of_gene, texts
        is_vague = pc.match_substring_regex(self._texts, _SAYS_NOTHING)
        self.is_telling = np.append(~is_vague.to_numpy(zero_copy_only=False), False)
        self.genome_tells = np.zeros(genomes[-1] + 1, bool)
        self.genome_tells[genomes[self.is_telling[self.of_gene]]] = True

    def tally(self, groups: np.ndarray, genomes: np.ndarray, is_voter: np.ndarray) -> None:
        group_count, genome_count = int(groups.max()) + 1, len(is_voter)
        shape = group_count, len(self.is_telling), genome_count
        given = (self.of_gene >= 0) & is_voter[genomes]
        cast = np.ravel_multi_index((groups[given], self.of_gene[given], genomes[given]), shape)
        pairs, genomes = np.divmod(distinct(cast), genome_count)
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        self._votes = np.diff(firsts, append=len(pairs))
        self._groups, self._numbers = np.divmod(pairs[firsts], shape[1])
        tells = np.repeat(self.is_telling[self._numbers], self._votes)
        told = distinct(pairs[tells] // shape[1] * genome_count + genomes[tells])
        self._telling = np.bincount(told // genome_count, minlength=group_count)

    def _winners(self, voters: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        """For each group a row of the tally, or -1. A telling text goes before a vague one."""
        groups, is_telling = self._groups, self.is_telling[self._numbers]
        is_supported = self._votes >= (share * voters)[groups]
        # A lone genome may differ from others in its words, but not outvote those that have none.
        is_supported &= (self._votes > 1) | (voters - self._telling <= 1)[groups] | ~is_telling
        alphabetical = pc.rank(self._texts).to_numpy()[self._numbers]
        rows = np.lexsort((alphabetical, -self._votes, ~is_telling, groups))
        rows = rows[is_supported[rows]]
        rows = rows[np.diff(groups[rows], prepend=-1) != 0]
        winners = np.full(len(voters), -1)
        winners[groups[rows]] = rows
        return winners

    def gives(self, voters: np.ndarray, share: float, groups: np.ndarray) -> np.ndarray:
        """For each gene, whether it has its group's text, and that tells something."""
        numbers = np.append(self._numbers, -1)[self._winners(voters, share)]
        return (self.of_gene == numbers[groups]) & self.is_telling[self.of_gene]

    def result(self, voters: np.ndarray, share: float | np.ndarray) -> Vote:
        rows, texts = self._winners(voters, share), np.full(len(voters), "", object)
        texts[rows >= 0] = self._texts.take(self._numbers[rows[rows >= 0]]).to_pylist()
        return Vote(list(texts), np.append(self._votes, 0)[rows], voters)


def describe(
    genes: pa.Table, groups: np.ndarray, genomes: np.ndarray, carriers: Carriers
) -> dict[str, Vote]:
    """`groups` and `genomes` have each gene's, and `carriers` each group's genomes."""

    def count(is_voter: np.ndarray) -> np.ndarray:
        return np.add.reduceat(is_voter[carriers.genomes], carriers.offsets[:-1])

    names = _Ballot(*as_numbers(genes["name"]), genomes)  # case may tell two genes apart
    products = _Ballot(*_ignoring_case(genes["product"]), genomes)
    is_annotated = names.genome_tells | products.genome_tells
    for ballot in (names, products):
        ballot.tally(groups, genomes, is_annotated)
    annotated, naming = count(is_annotated), count(names.genome_tells)
    # Many files have products and no names at all. They abstain on a name that goes with the
    # group's product, and otherwise count against it.
    has_both = names.gives(naming, MIN_BACKED_SHARE, groups)
    has_both &= products.gives(annotated, MIN_SHARE, groups)
    is_backed = np.bincount(groups[has_both], minlength=len(annotated)) > 0
    shares = np.where(is_backed, MIN_BACKED_SHARE, MIN_SHARE)
    return {
        "name": names.result(np.where(is_backed, naming, annotated), shares),
        "product": products.result(annotated, MIN_SHARE),
    }
