"""A group's gene name and product, by a vote of its annotated genomes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.orthology.arrays import distinct, factorize
from kinloom.orthology.presence import Presence

# Annotators word one function in many ways, so a majority would be too much to ask.
MIN_SHARE = 0.25
# Most annotations omit most gene names, so a name that goes with the product needs fewer votes.
MIN_BACKED_SHARE = 0.1

_UNINFORMATIVE = r"(?i)(hypothetical|uncharacteri[sz]ed|predicted) protein|unknown function$"


@dataclass(frozen=True)
class Vote:
    """The outcome for one column, with an entry for each group."""

    texts: list[str]  # empty where no text has enough support
    votes: np.ndarray  # the genomes that give that text
    voters: np.ndarray  # the group's genomes that could have


def _ignoring_case(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """As `factorize`, but a text stands for its commonest spelling."""
    numbers, texts = factorize(column)
    folded = factorize(pc.utf8_lower(texts))[0]
    uses = np.bincount(numbers + 1, minlength=len(texts) + 1)[1:]
    order = np.lexsort((pc.rank(texts).to_numpy(), -uses, folded))
    commonest = order[np.diff(folded[order], prepend=-1) != 0]
    return np.append(folded, np.int32(-1))[numbers], texts.take(commonest)


class _Tally:
    """The votes on one column. A genome has one vote for a text, however many genes give it."""

    def __init__(self, of_gene: np.ndarray, texts: pa.Array, genomes: np.ndarray) -> None:
        self.of_gene, self._texts = of_gene, texts
        is_vague = pc.match_substring_regex(self._texts, _UNINFORMATIVE)
        self.is_informative = np.append(~is_vague.to_numpy(zero_copy_only=False), False)
        self.is_informative_genome = np.zeros(genomes[-1] + 1, bool)
        self.is_informative_genome[genomes[self.is_informative[self.of_gene]]] = True

    def count(self, groups: np.ndarray, genomes: np.ndarray, is_voter: np.ndarray) -> None:
        group_count, genome_count = int(groups.max()) + 1, len(is_voter)
        shape = group_count, len(self.is_informative), genome_count
        given = (self.of_gene >= 0) & is_voter[genomes]
        votes = np.ravel_multi_index((groups[given], self.of_gene[given], genomes[given]), shape)
        pairs, genomes = np.divmod(distinct(votes), genome_count)
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        self._votes = np.diff(firsts, append=len(pairs))
        self._groups, self._numbers = np.divmod(pairs[firsts], shape[1])
        informative = np.repeat(self.is_informative[self._numbers], self._votes)
        voters = distinct(pairs[informative] // shape[1] * genome_count + genomes[informative])
        self._informative_voters = np.bincount(voters // genome_count, minlength=group_count)

    def _winners(self, voters: np.ndarray, share: float | np.ndarray) -> np.ndarray:
        """Each group's winning row, or -1. An informative text beats "hypothetical protein"."""
        groups, is_informative = self._groups, self.is_informative[self._numbers]
        is_supported = self._votes >= (share * voters)[groups]
        # A lone genome may differ from others in its words, but not outvote those that have none.
        uninformative_voters = (voters - self._informative_voters)[groups]
        is_supported &= (self._votes > 1) | (uninformative_voters <= 1) | ~is_informative
        alphabetical = pc.rank(self._texts).to_numpy()[self._numbers]
        rows = np.lexsort((alphabetical, -self._votes, ~is_informative, groups))
        rows = rows[is_supported[rows]]
        rows = rows[np.diff(groups[rows], prepend=-1) != 0]
        winners = np.full(len(voters), -1)
        winners[groups[rows]] = rows
        return winners

    def agrees(self, voters: np.ndarray, share: float, groups: np.ndarray) -> np.ndarray:
        """For each gene, whether it has its group's winning text, and that is informative."""
        numbers = np.append(self._numbers, -1)[self._winners(voters, share)]
        return (self.of_gene == numbers[groups]) & self.is_informative[self.of_gene]

    def result(self, voters: np.ndarray, share: float | np.ndarray) -> Vote:
        rows, texts = self._winners(voters, share), np.full(len(voters), "", object)
        texts[rows >= 0] = self._texts.take(self._numbers[rows[rows >= 0]]).to_pylist()
        return Vote(list(texts), np.append(self._votes, 0)[rows], voters)


def vote_on_names(
    genes: pa.Table, groups: np.ndarray, genomes: np.ndarray, presence: Presence
) -> dict[str, Vote]:
    """`groups` and `genomes` have each gene's, and `presence` has each group's genomes."""
    names = _Tally(*factorize(genes["name"]), genomes)  # case may tell two genes apart
    products = _Tally(*_ignoring_case(genes["product"]), genomes)
    is_annotated = names.is_informative_genome | products.is_informative_genome
    for tally in (names, products):
        tally.count(groups, genomes, is_annotated)
    annotated, naming = map(presence.counts_among, (is_annotated, names.is_informative_genome))
    # Many files have products and no names at all. They abstain on a name that goes with the
    # group's product, and otherwise count against it.
    has_both = names.agrees(naming, MIN_BACKED_SHARE, groups)
    has_both &= products.agrees(annotated, MIN_SHARE, groups)
    is_backed = np.bincount(groups[has_both], minlength=len(annotated)) > 0
    shares = np.where(is_backed, MIN_BACKED_SHARE, MIN_SHARE)
    return {
        "name": names.result(np.where(is_backed, naming, annotated), shares),
        "product": products.result(annotated, MIN_SHARE),
    }
