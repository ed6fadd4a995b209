"""Removes the edges that sequencing errors leave in the graph.

A tip is a short dead end. A bubble is a pair of edges between the same two vertices, of which the
shallower is removed. A weak link is a shallow edge with a deeper alternative at its ends.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from kinloom.assembly.debruijn import (
    HASH,
    SIDE,
    WORD_BASES,
    Edges,
    Junctions,
    pass_of,
    route_to_vertices,
    start_keys,
    strand_hashes,
    words_of,
)
from kinloom.assembly.graph import compact_in_passes, passes_for
from kinloom.assembly.simplify.mixed_culture import VariantCounts
from kinloom.assembly.stages import Job, SpillFile
from kinloom.kernels.hashing import first_equal_rows
from kinloom.kernels.radix import bucket_order, offsets_of
from kinloom.parallel.exchange import add_up, share_with_all
from kinloom.parallel.world import World

BYTES_PER_EDGE = 550  # peak memory during a round, not counting the bases
MAX_ROUNDS = 24
# The first rounds take only the weakest edges, whose removal lets true ones grow and stand out.
FIRST_STRICTNESS = (0.5, 0.75)
FIRST_DEEP_ERROR_ROUND = len(FIRST_STRICTNESS)

DEPTH_UNIT = 256  # depths are integers, in 256ths
TIE_BITS, HASH_BITS = 30, 22  # edges rank by depth, then by length, and then by hash
MAX_RANKED_DEPTH, MAX_RANKED_KMERS = 1 << 32, 255

# Shares of the genome's depth, below which an edge may be an error.
WEAK_LINK_SHARE = 0.25
WEAK_BUBBLE_SHARE = 0.35
# An edge is always an error below these shares of the deepest branch at both ends, or at one.
BOTH_ENDS_SHARE, ERROR_SHARE = 0.04, 0.015
# In a metagenome a rare strain is that shallow too, so the limit is the depth of errors alone.
META_ERROR_DEPTH = 1.25
# A dead end longer than one error makes, and with this share of the main branch's depth, is real.
TRUE_TIP_SHARE = 0.25
BUBBLE_LENGTH_SLACK = 10

MINOR_SHARE = 0.2  # of the deepest branch; when building a consensus, weaker edges are removed
VARIANT_STRETCH = 3  # how much longer than an error a variant may be

MIN_DEPTH_RATIO = 10  # an edge this many times as deep as the genome has recurrent errors
MIN_COVERED_SHARE = 0.5  # of a near copy's bases, by words of the deep edge


@dataclass(frozen=True)
class Neighbourhood:
    """What lies around each edge. All but `depth` have a column for each of the edge's ends."""

    depth: np.ndarray
    dead_end: np.ndarray
    flank_kmers: np.ndarray  # of the longest edge that leads to that end
    outranked: np.ndarray  # whether an alternative at that vertex is deeper
    max_depth: np.ndarray  # of the deepest edge at that vertex, itself included
    parallel_depth: np.ndarray  # of a deeper edge of like length between the same vertices, or 0


def ask_vertices(
    job: Job, passes: int, slices: Iterable[np.ndarray], answer: Callable[..., np.ndarray]
) -> Iterator[np.ndarray]:
    """Send each slice of strands to their vertices' ranks, and yield the answers for that slice.

    A strand's row is its key and some values. `answer` gets the junctions and the values by column.
    """

    def ask(rows: np.ndarray) -> np.ndarray:
        route = route_to_vertices(job.world, rows)
        rows = route.send(rows)
        return route.reply(answer(Junctions.of(rows), *rows[:, SIDE + 1 :].T))

    if passes == 1:
        yield from map(ask, slices)
        return
    spill = SpillFile[np.ndarray](job, passes)
    for rows in slices:
        order, offsets = bucket_order(pass_of(rows, passes), passes)
        spill.put(order)
        for pass_index, part in enumerate(np.split(order, offsets[1:-1])):
            spill.put(rows[part], pass_index)
    for pass_index in range(passes):
        parts = list(spill.items(pass_index))
        bounds = np.cumsum([len(part) for part in parts[:-1]])
        for number, part in enumerate(np.split(ask(np.concatenate(parts)), bounds)):
            spill.put(part, ("answers", number))
    for number, order in enumerate(spill.items()):
        answers = np.concatenate(list(spill.items(("answers", number))))
        answers[order] = answers.copy()
        yield answers


def _highest_of_equals(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the index of the row with the same key that has the highest value."""
    groups = first_equal_rows(keys)
    highest, winners = np.full(len(keys), -1), np.empty(len(keys), np.int64)
    np.maximum.at(highest, groups, values)
    best = np.flatnonzero(values == highest[groups])
    winners[groups[best]] = best
    return winners[groups]


def _longest_before(junctions: Junctions, kmers: np.ndarray) -> np.ndarray:
    return junctions.highest(kmers)[junctions.opposite]


def _best_branches(
    junctions: Junctions, kmers: np.ndarray, ranks: np.ndarray, far_ends: np.ndarray
) -> np.ndarray:
    """For each strand, the top rank at its vertex, and that of a better parallel edge or 0."""
    parallel = _highest_of_equals(np.column_stack([junctions.side, far_ends]), ranks)
    is_bubble = (ranks[parallel] > ranks) & (abs(kmers[parallel] - kmers) <= BUBBLE_LENGTH_SLACK)
    return np.column_stack([junctions.highest(ranks)[junctions.side], ranks[parallel] * is_bubble])


def neighbourhoods(
    job: Job, graph: SpillFile[Edges], k: int, max_error_kmers: int
) -> Iterator[tuple[Edges, Neighbourhood]]:
    """Each slice of the graph, with the neighbourhood of its edges."""
    spill = SpillFile[np.ndarray](job, graph.passes)
    for edges in graph.items():
        keys = start_keys(job.world, edges, k)
        spill.put(np.column_stack([keys, np.repeat(edges.lengths - k + 1, 2)]))
    answers = ask_vertices(job, graph.passes, spill.items(), _longest_before)

    def ranked(edges: Edges, rows: np.ndarray, flanks: np.ndarray) -> np.ndarray:
        kmers, flanks = edges.lengths - k + 1, flanks.reshape(-1, 2)
        depth = np.minimum(edges.counts * DEPTH_UNIT // kmers, MAX_RANKED_DEPTH)
        # A short dead end must be clearly deeper to win over a way that leads on.
        score = np.where((flanks < 0).any(axis=1) & (kmers <= max_error_kmers), depth // 2, depth)
        hashes = strand_hashes(rows, edges, k).reshape(-1, 2)
        hashes = (hashes[:, 0] + hashes[:, 1]) % (1 << HASH_BITS)
        ties = np.minimum(kmers, MAX_RANKED_KMERS) << HASH_BITS | hashes
        ranks = score << TIE_BITS | ties
        spill.put(np.column_stack([depth, ranks, flanks]), "own")
        far_ends = (rows[:, HASH] + rows[:, SIDE])[np.arange(len(rows)) ^ 1]
        return np.column_stack([rows, np.repeat(ranks, 2), far_ends])

    queries = map(ranked, graph.items(), spill.items(), answers)
    answers = ask_vertices(job, graph.passes, queries, _best_branches)
    for best, edges, own in zip(answers, graph.items(), spill.items("own"), strict=True):
        depth, ranks, flanks = own[:, 0], own[:, 1:2], own[:, 2:]
        deepest, parallel = best.T.reshape(2, -1, 2)
        depths = deepest >> TIE_BITS, parallel >> TIE_BITS
        yield edges, Neighbourhood(depth, flanks < 0, flanks, deepest > ranks, *depths)


@dataclass(frozen=True)
class ErrorRules:
    """Decides which edges are errors."""

    k: int
    read_length: int
    genome_depth: int
    meta: bool
    consensus: bool = False  # remove the weaker variant, however deep it is

    @property
    def max_error_kmers(self) -> int:
        """A read's length, or two errors less than k apart."""
        return max(self.read_length, 2 * self.k + 10)

    def _tips(self, kmers: np.ndarray, around: Neighbourhood, strictness: float) -> np.ndarray:
        deepest = around.max_depth.max(axis=1)
        tip = (around.dead_end & around.outranked[:, ::-1]).any(axis=1)
        tip &= (strictness == 1) | (around.depth <= strictness * deepest)
        # One read with two errors can make a longer tip than several reads that share one.
        of_errors = kmers <= np.where(around.depth < 2 * DEPTH_UNIT, 2 * self.k, self.k)
        return tip & (of_errors | (around.depth < TRUE_TIP_SHARE * deepest) | self.consensus)

    def _bubbles(self, depth: np.ndarray, around: Neighbourhood) -> np.ndarray:
        weaker = depth <= around.parallel_depth[:, 0]
        if self.meta:
            # Strains that differ only here and there cannot be phased, so they are merged.
            return weaker & (around.flank_kmers.min(axis=1) >= self.read_length)
        # Deeper bubbles are differences between copies of a repeat, which reads can phase.
        return weaker & (depth < WEAK_BUBBLE_SHARE * self.genome_depth * DEPTH_UNIT)

    def _weak_links(self, depth: np.ndarray, around: Neighbourhood) -> np.ndarray:
        deepest, outranked = around.max_depth.max(axis=1), around.outranked.all(axis=1)
        if self.consensus:
            return (outranked & (depth <= deepest)) | (depth < MINOR_SHARE * deepest)
        if self.meta:
            weak = depth <= META_ERROR_DEPTH * DEPTH_UNIT + ERROR_SHARE * deepest
            weak &= (around.parallel_depth[:, 0] > 0) | (2 * depth < deepest)
        else:
            weak = depth < WEAK_LINK_SHARE * self.genome_depth * DEPTH_UNIT
            weak &= 2 * depth < deepest
            weak |= depth < BOTH_ENDS_SHARE * around.max_depth.min(axis=1)
        # At great depth errors overlap into tangles, where none is the weaker at both its ends.
        return (weak & outranked) | (depth < ERROR_SHARE * deepest)

    def errors(
        self, edges: Edges, around: Neighbourhood, strictness: float
    ) -> dict[str, np.ndarray]:
        """The edges to remove, by kind. Debris is a short, shallow edge that joins no other."""
        kmers = edges.lengths - self.k + 1
        short = kmers <= self.max_error_kmers * (VARIANT_STRETCH if self.consensus else 1)
        tips = short & self._tips(kmers, around, strictness)
        bubbles = short & self._bubbles(around.depth / strictness, around) & ~tips
        weak = short & self._weak_links(around.depth / strictness, around) & ~tips & ~bubbles
        debris = around.dead_end.all(axis=1) & (2 * edges.lengths <= 3 * self.read_length)
        debris &= around.depth < max(3, WEAK_LINK_SHARE * self.genome_depth) * DEPTH_UNIT
        return {"tips": tips, "bubbles": bubbles, "weak_links": weak, "debris": debris}


def _depths(edges: Edges, k: int) -> np.ndarray:
    return edges.counts // (edges.lengths - k + 1)


def _edge_words(edges: Edges) -> np.ndarray:
    """The word that starts at each base, or -1 if it would run past its edge's end."""
    words = np.concatenate([words_of(edges.bases), np.full(WORD_BASES - 1, -1)])[: len(edges.bases)]
    words[edges.offsets[1:, None] - np.arange(1, WORD_BASES)] = -1
    return words


@dataclass(frozen=True)
class DeepErrorFilter:
    """Finds the errors of a molecule far deeper than the genome, such as a plasmid or a phage.

    They recur so often that they are as deep as true sequence, and join into long paths of their
    own. They are recognised as near copies of something far deeper still.
    """

    k: int
    words: np.ndarray  # of both strands of the deep edges, sorted
    max_depths: np.ndarray  # for each word, the depth below which a near copy is an error

    @staticmethod
    def of(world: World, graph: Iterable[Edges], k: int, genome_depth: int) -> "DeepErrorFilter":
        parts = [np.empty((0, 2), np.int64)]
        for edges in graph:
            deep = np.flatnonzero(_depths(edges, k) >= MIN_DEPTH_RATIO * max(1, genome_depth))
            strands = edges.take(np.concatenate([2 * deep, 2 * deep + 1]))
            depths = np.repeat(_depths(strands, k), strands.lengths)
            parts.append(_deepest(np.column_stack([_edge_words(strands), depths])))
        words, depths = _deepest(share_with_all(world, np.concatenate(parts))).T
        return DeepErrorFilter(k, words.copy(), ERROR_SHARE * depths)

    def among(self, edges: Edges, candidates: np.ndarray) -> np.ndarray:
        """For each edge, whether it is a candidate and a near copy of a far deeper edge."""
        depths = _depths(edges, self.k)
        is_error = candidates & (depths < self.max_depths.max(initial=0))
        is_error &= edges.lengths < len(self.words)
        if not is_error.any():
            return is_error
        chosen = edges.take(2 * np.flatnonzero(is_error))
        words = _edge_words(chosen)
        places = np.searchsorted(self.words, words).clip(max=len(self.words) - 1)
        is_hit = self.words[places] == words
        is_hit &= self.max_depths[places] > np.repeat(depths[is_error], chosen.lengths)
        hits = offsets_of(is_hit.astype(np.int64))
        is_covered = hits[1:] > hits[np.maximum(0, np.arange(1, len(hits)) - WORD_BASES)]
        covered = np.add.reduceat(is_covered, chosen.offsets[:-1], dtype=np.int64)
        is_error[is_error.copy()] = covered >= MIN_COVERED_SHARE * chosen.lengths
        return is_error


def _deepest(rows: np.ndarray) -> np.ndarray:
    """Of rows of word and depth, the deepest for each word, sorted."""
    rows = rows[rows[:, 0] >= 0]
    rows = rows[np.lexsort([-rows[:, 1], rows[:, 0]])]
    return rows[np.diff(rows[:, 0], prepend=-1) > 0]


@dataclass
class CleaningStats:
    """What cleaning has removed, and the bubbles that it has seen."""

    variants: VariantCounts
    deep_errors: DeepErrorFilter
    removed: Counter[str] = field(default_factory=Counter)

    def count_bubbles(self, edges: Edges, around: Neighbourhood, among: np.ndarray | bool) -> None:
        is_weaker = among & (around.parallel_depth[:, 0] > 0)
        is_weaker &= around.depth > self.variants.min_depth * DEPTH_UNIT
        weaker = np.flatnonzero(is_weaker & ~self.deep_errors.among(edges, is_weaker))
        depths = around.depth[weaker] / DEPTH_UNIT, around.parallel_depth[weaker, 0] / DEPTH_UNIT
        self.variants.add(*depths, edges.lengths[weaker] - self.deep_errors.k + 1)


def remove_errors(
    job: Job, graph: SpillFile[Edges], rules: ErrorRules, stats: CleaningStats
) -> SpillFile[Edges]:
    """Remove errors and compact what is left, in rounds, until there are none."""
    for number in range(MAX_ROUNDS):
        strictness = FIRST_STRICTNESS[number] if number < len(FIRST_STRICTNESS) else 1
        kept, found = SpillFile[Edges](job, graph.passes), Counter[str]()
        edges_left = bases_left = 0
        for edges, around in neighbourhoods(job, graph, rules.k, rules.max_error_kmers):
            errors = rules.errors(edges, around, strictness)
            # Wait until true edges beside deep ones have grown too long to pass for near copies.
            is_left = ~np.any(list(errors.values()), axis=0) & (number >= FIRST_DEEP_ERROR_ROUND)
            errors["debris"] |= stats.deep_errors.among(edges, is_left)
            found.update({kind: int(flags.sum()) for kind, flags in errors.items()})
            is_error = np.any(list(errors.values()), axis=0)
            stats.count_bubbles(edges, around, is_error)
            kept.put(good := edges.take(2 * np.flatnonzero(~is_error)))
            edges_left, bases_left = edges_left + len(good), bases_left + len(good.bases)
        counts = add_up(job.world, np.array(list(found.values())))
        stats.removed.update(dict(zip(found, counts.tolist(), strict=True)))
        if counts.any():
            passes = passes_for(job, edges_left, bases_left, BYTES_PER_EDGE)
            graph = SpillFile(job, passes, compact_in_passes(job, kept.items(), rules.k, passes))
        elif strictness == 1:
            break
    return graph
