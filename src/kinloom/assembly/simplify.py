"""Stage 4: remove the tips, bubbles and weak links that sequencing errors leave.

Each round judges every edge against the frozen graph, from what the owners of its two vertices
tell it, and then compacts what is left. Depths are integers and ties go by sequence, so the
outcome does not depend on which rank holds an edge.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kinloom.assembly.compaction import compact_in_passes, load_slices, passes_for
from kinloom.assembly.edges import Edges, saved_sizes
from kinloom.assembly.job import Job
from kinloom.assembly.mixture import Variants, consensus_verdict, depth_beyond_errors
from kinloom.assembly.passes import Shelf
from kinloom.assembly.shadows import Shadows
from kinloom.assembly.unitigs import canonical
from kinloom.assembly.vertices import HASH, SIDE, Junctions, ask_vertices, start_keys, strand_names
from kinloom.kernels.hashing import first_equal_rows
from kinloom.parallel.exchange import add_up

log = logging.getLogger(__name__)

BYTES_PER_EDGE = 550  # at the height of a round, beside the bases
DEPTH_UNIT = 256
TIE_BITS, NAME_BITS = 30, 22  # ties go to the longer edge, and then by name
MAX_ROUNDS = 24
# The first rounds take only the weakest edges, whose removal lets true ones grow and stand out.
FIRST_STRICTNESS = (0.5, 0.75)
FIRST_SHADOW_ROUND = len(FIRST_STRICTNESS)

# Shares of the genome's depth, below which an edge may be an error.
WEAK_LINK_SHARE = 0.25
WEAK_BUBBLE_SHARE = 0.35
# Shares of both its rivals' depth, or of either's, below which an edge is an error however deep.
DWARFED_SHARE, ERROR_SHARE = 0.04, 0.015
# In a metagenome a rare strain is dwarfed too, so there the limit is what errors alone reach.
META_ERROR_DEPTH = 1.25
# A dead end longer than one error makes, and with this share of its rival's depth, is real.
TRUE_TIP_SHARE = 0.25
BUBBLE_LENGTH_SLACK = 10

# Repeats do not put this share of a microbe's genome into tangles, but a mix of variants does.
MIXED_SHARE = 0.4
MAX_COPIES = 4  # that a k-mer counts for in that share
MINOR_SHARE = 0.2
VARIANT_STRETCH = 3  # how much longer than an error a variant may be


@dataclass(frozen=True)
class Surroundings:
    """A row for each edge. In two columns, one for each of its ends, but for `depth`."""

    depth: np.ndarray
    dead_end: np.ndarray
    flank_kmers: np.ndarray  # of the longest edge that leads to that end
    outranked: np.ndarray  # whether an alternative at that vertex is deeper
    rival_depth: np.ndarray  # of the deepest alternative, itself included
    twin_depth: np.ndarray  # of a deeper edge of like length between the same vertices, or 0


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


def _rivals(
    junctions: Junctions, kmers: np.ndarray, ranks: np.ndarray, far_ends: np.ndarray
) -> np.ndarray:
    """For each strand, the rank of the best at its vertex, and that of a better twin or 0."""
    twins = _highest_of_equals(np.column_stack([junctions.side, far_ends]), ranks)
    has_twin = (ranks[twins] > ranks) & (abs(kmers[twins] - kmers) <= BUBBLE_LENGTH_SLACK)
    return np.column_stack([junctions.highest(ranks)[junctions.side], ranks[twins] * has_twin])


def look_around(
    job: Job, graph: Shelf[Edges], k: int, longest_error: int
) -> Iterator[tuple[Edges, Surroundings]]:
    shelf = Shelf[np.ndarray](job, graph.passes)
    for edges in graph.items():
        keys = start_keys(job.world, edges, k)
        shelf.put(np.column_stack([keys, np.repeat(edges.lengths - k + 1, 2)]))
    answers = ask_vertices(job, graph.passes, shelf.items(), _longest_before)

    def ranked(edges: Edges, rows: np.ndarray, flanks: np.ndarray) -> np.ndarray:
        kmers, flanks = edges.lengths - k + 1, flanks.reshape(-1, 2)
        depth = np.minimum(edges.counts * DEPTH_UNIT // kmers, 1 << 32)
        # A short dead end must be clearly deeper to win over a way that leads on.
        standing = np.where((flanks < 0).any(axis=1) & (kmers <= longest_error), depth // 2, depth)
        names = strand_names(rows, edges, k)
        ties = np.minimum(kmers, 255) << NAME_BITS | (names[0::2] + names[1::2]) % (1 << NAME_BITS)
        ranks = standing << TIE_BITS | ties
        shelf.put(np.column_stack([depth, ranks, flanks]), "own")
        far_ends = (rows[:, HASH] + rows[:, SIDE])[np.arange(len(rows)) ^ 1]
        return np.column_stack([rows, np.repeat(ranks, 2), far_ends])

    questions = map(ranked, graph.items(), shelf.items(), answers)
    answers = ask_vertices(job, graph.passes, questions, _rivals)
    for rivals, edges, own in zip(answers, graph.items(), shelf.items("own"), strict=True):
        depth, ranks, flanks = own[:, 0], own[:, 1:2], own[:, 2:]
        rival, twin = rivals.T.reshape(2, -1, 2)
        depths = rival >> TIE_BITS, twin >> TIE_BITS
        yield edges, Surroundings(depth, flanks < 0, flanks, rival > ranks, *depths)


@dataclass(frozen=True)
class Rules:
    k: int
    read_length: int
    genome_depth: int
    meta: bool
    consensus: bool = False  # the weaker variant goes, however deep it is

    @property
    def longest_error(self) -> int:
        """In k-mers: a read's worth, or two errors less than k apart."""
        return max(self.read_length, 2 * self.k + 10)

    def _tips(self, kmers: np.ndarray, seen: Surroundings, strictness: float) -> np.ndarray:
        rival = seen.rival_depth.max(axis=1)
        tip = (seen.dead_end & seen.outranked[:, ::-1]).any(axis=1)
        tip &= (strictness == 1) | (seen.depth <= strictness * rival)
        # One read with two errors can make a longer tip than several reads that share one.
        of_errors = kmers <= np.where(seen.depth < 2 * DEPTH_UNIT, 2 * self.k, self.k)
        return tip & (of_errors | (seen.depth < TRUE_TIP_SHARE * rival) | self.consensus)

    def _bubbles(self, depth: np.ndarray, seen: Surroundings) -> np.ndarray:
        weaker = depth <= seen.twin_depth[:, 0]
        if self.meta:
            # Strains that differ only here and there cannot be phased, so they are merged.
            return weaker & (seen.flank_kmers.min(axis=1) >= self.read_length)
        # Deeper bubbles are differences between copies of a repeat, which reads can phase.
        return weaker & (depth < WEAK_BUBBLE_SHARE * self.genome_depth * DEPTH_UNIT)

    def _weak_links(self, depth: np.ndarray, seen: Surroundings) -> np.ndarray:
        rival = seen.rival_depth.max(axis=1)
        if self.consensus:
            return (seen.outranked.all(axis=1) & (depth <= rival)) | (depth < MINOR_SHARE * rival)
        if self.meta:
            weak = depth <= META_ERROR_DEPTH * DEPTH_UNIT + ERROR_SHARE * rival
            weak &= (seen.twin_depth[:, 0] > 0) | (2 * depth < rival)
        else:
            weak = (depth < WEAK_LINK_SHARE * self.genome_depth * DEPTH_UNIT) & (2 * depth < rival)
            weak |= depth < DWARFED_SHARE * seen.rival_depth.min(axis=1)
        # At great depth errors overlap into tangles, where none is the weaker at both its ends.
        return (weak & seen.outranked.all(axis=1)) | (depth < ERROR_SHARE * rival)

    def errors(self, edges: Edges, seen: Surroundings, strictness: float) -> dict[str, np.ndarray]:
        """Which edges to remove, by kind. Debris is what a read or two with one error make."""
        kmers = edges.lengths - self.k + 1
        short = kmers <= self.longest_error * (VARIANT_STRETCH if self.consensus else 1)
        tips = short & self._tips(kmers, seen, strictness)
        bubbles = short & self._bubbles(seen.depth / strictness, seen) & ~tips
        weak = short & self._weak_links(seen.depth / strictness, seen) & ~tips & ~bubbles
        debris = seen.dead_end.all(axis=1) & (2 * edges.lengths <= 3 * self.read_length)
        debris &= seen.depth < max(3, WEAK_LINK_SHARE * self.genome_depth) * DEPTH_UNIT
        return {"tips": tips, "bubbles": bubbles, "weak_links": weak, "debris": debris}


def _shelved(job: Job, slices: Iterable[Edges], passes: int) -> Shelf[Edges]:
    shelf = Shelf[Edges](job, passes)
    for edges in slices:
        shelf.put(edges)
    return shelf


@dataclass
class Tally:
    """What cleaning removes, and the bubbles that it meets."""

    variants: Variants
    shadows: Shadows
    removed: Counter[str] = field(default_factory=Counter)

    def note_bubbles(self, edges: Edges, seen: Surroundings, among: np.ndarray | bool) -> None:
        is_weaker = among & (seen.twin_depth[:, 0] > 0)
        is_weaker &= seen.depth > self.variants.min_depth * DEPTH_UNIT
        weaker = np.flatnonzero(is_weaker & ~self.shadows.among(edges, is_weaker))
        depths = seen.depth[weaker] / DEPTH_UNIT, seen.twin_depth[weaker, 0] / DEPTH_UNIT
        self.variants.add(*depths, edges.lengths[weaker] - self.shadows.k + 1)


def _clean(job: Job, graph: Shelf[Edges], rules: Rules, tally: Tally) -> Shelf[Edges]:
    for number in range(MAX_ROUNDS):
        strictness = FIRST_STRICTNESS[number] if number < len(FIRST_STRICTNESS) else 1
        kept, found = Shelf[Edges](job, graph.passes), Counter[str]()
        edges_left = bases_left = 0
        for edges, seen in look_around(job, graph, rules.k, rules.longest_error):
            errors = rules.errors(edges, seen, strictness)
            # Shadows wait until true edges beside the deep ones have grown too long to look so.
            is_left = ~np.any(list(errors.values()), axis=0) & (number >= FIRST_SHADOW_ROUND)
            errors["debris"] |= tally.shadows.among(edges, is_left)
            found.update({kind: int(flags.sum()) for kind, flags in errors.items()})
            is_error = np.any(list(errors.values()), axis=0)
            tally.note_bubbles(edges, seen, is_error)
            kept.put(good := edges.take(2 * np.flatnonzero(~is_error)))
            edges_left, bases_left = edges_left + len(good), bases_left + len(good.bases)
        counts = add_up(job.world, np.array(list(found.values())))
        tally.removed.update(dict(zip(found, counts.tolist(), strict=True)))
        if counts.any():
            passes = passes_for(job, edges_left, bases_left, BYTES_PER_EDGE)
            graph = _shelved(job, compact_in_passes(job, kept.items(), rules.k, passes), passes)
        elif strictness == 1:
            break
    return graph


def _tangled_share(job: Job, graph: Shelf[Edges], rules: Rules, tally: Tally) -> float:
    """The share of the k-mers read that lie on short edges between two forks.

    Also notes the bubbles that cleaning has left.
    """
    sums, most = np.zeros(2, np.int64), MAX_COPIES * rules.genome_depth
    for edges, seen in look_around(job, graph, rules.k, rules.longest_error):
        tally.note_bubbles(edges, seen, True)
        tangled = (edges.lengths - rules.k < rules.longest_error) & ~seen.dead_end.any(axis=1)
        # A flood of low-complexity reads must not outweigh the genome.
        counts = np.minimum(edges.counts, most * (edges.lengths - rules.k + 1))
        sums += counts[tangled].sum(), counts.sum()
    part, whole = add_up(job.world, sums)
    return part / max(1, whole)


def run(job: Job) -> None:
    world = job.world
    facts = job.facts("spectrum")
    rules = Rules(facts["k"], facts["read_length"], facts["depth"], job.settings.meta)
    passes, slices = load_slices(job, "graph", BYTES_PER_EDGE)
    min_depth = depth_beyond_errors(job.facts("spectrum", "spectrum.json"), facts["depth"])
    graph = _shelved(job, slices, passes)
    # In a community, a near copy of a deep member may be a rare one.
    casting = () if rules.meta else graph.items()
    tally = Tally(
        Variants(facts["depth"], facts["genome_size"], min_depth),
        Shadows.of(world, casting, rules.k, rules.genome_depth, ERROR_SHARE),
    )
    graph, removed = _clean(job, graph, rules, tally), tally.removed
    mixed_culture = None
    if not rules.meta:
        share = _tangled_share(job, graph, rules, tally)
        mixed_culture = tally.variants.verdict(world)
        if share > MIXED_SHARE:
            mixed_culture = mixed_culture or consensus_verdict(share)
            log.info(
                "%.0f%% of the reads' k-mers lie in tangles, so the sample is a mix of close "
                "variants; assembling their consensus (override: meta keeps them apart)",
                100 * share,
            )
            graph = _clean(job, graph, replace(rules, consensus=True), tally)
    if mixed_culture:
        log.warning("%s", mixed_culture)
    for part, edges in enumerate(graph.items()):
        edges.save(job, str(part))
    world.barrier()
    world.on_root(lambda: canonical(world, Edges.load(job.folder), rules.k).save(job.folder))
    left = sum(edges for edges, _ in saved_sizes(job.folder).values())
    summary = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in removed.items())
    log.info("Removed %s; %s unitigs are left", summary, f"{left:,}")
    job.record({"removed": removed, "unitigs": left, "mixed_culture": mixed_culture})
