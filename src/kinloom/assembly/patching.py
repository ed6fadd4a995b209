"""Closes gaps by local assembly of the reads that their flanks, or their mates, tie to them.

The walk across a gap goes base by base, following the reads that overlap it furthest. That acts
as a k that adapts: short where reads are few, and as long as a read inside a tandem repeat.
The same reads then judge each way across a tandem repeat, be it a patch or a passage.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from kinloom.assembly.edges import Edges, join_pieces, reverse_complement
from kinloom.assembly.evidence import Evidence
from kinloom.assembly.inserts import Inserts
from kinloom.assembly.job import Job
from kinloom.assembly.layout import Gap, Join, Layout, Passage, Patch
from kinloom.assembly.likelihood import SEED_BASES, Crossing, Fragments, seed_before
from kinloom.assembly.passes import Shelf, count_passes
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.settings import LONGEST_READ
from kinloom.assembly.tandems import reads_branch_off, settle_copies
from kinloom.assembly.tracing import POSITION, STRAND
from kinloom.assembly.unitigs import Unitigs
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.parallel.exchange import Route

MIN_OVERLAP = 15
READS_THAT_COUNT = 3
LEAD_TO_GO_ON = 1.15
LANDING_BASES = 25
CONTEXT_BASES = 300
# A unitig's last bases are its least certain, so the patch replaces them.
CUT_BASES = 8
DOUBTS_ALLOWED = 2
SEPARATOR = 4
MAX_FLANKS = 4
READ = 2  # a column after those of a step


@inline
def _overlap(one: np.ndarray, one_end: int, other: np.ndarray, other_end: int) -> int:
    length, most = 0, min(one_end, other_end)
    while length < most and one[one_end - 1 - length] == other[other_end - 1 - length]:
        length += 1
    return length


@kernel
def _cross(
    pool: np.ndarray,
    landing: np.ndarray,
    walk: np.ndarray,
    end: int,
    earliest: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Extend walk[:end] until it ends in `landing`, no sooner than `earliest`.

    Returns its length then, or -1. `pool` is reads with a SEPARATOR after each.
    """
    latest, earlier, longest = scratch
    for place in range(SEED_BASES, len(pool)):
        if pool[place] != SEPARATOR:
            earlier[place], latest[seed_before(pool, place)] = (
                latest[seed_before(pool, place)],
                place,
            )
    while end < len(walk):
        for base in range(4):
            for rank in range(READS_THAT_COUNT):
                longest[base, rank] = 0
        place = latest[seed_before(walk, end)]
        while place:
            overlap = _overlap(pool, place, walk, end)
            if overlap >= MIN_OVERLAP:
                for rank in range(READS_THAT_COUNT):
                    if overlap > longest[pool[place], rank]:
                        longest[pool[place], rank], overlap = overlap, longest[pool[place], rank]
            place = earlier[place]
        best = runner_up = 0
        for base in range(4):
            score = 0
            for rank in range(READS_THAT_COUNT):
                score += longest[base, rank]
            if score > best:
                best, score, walk[end] = score, best, base
            runner_up = max(runner_up, score)
        if best <= LEAD_TO_GO_ON * runner_up:
            break
        end += 1
        if end >= earliest and _overlap(landing, len(landing), walk, end) >= LANDING_BASES:
            return end
    return -1


def _patch_forward(
    pool: np.ndarray, before: np.ndarray, after: np.ndarray, gap: Gap, k: int
) -> Patch | None:
    cut_before = min(CUT_BASES, len(before) - k)
    # The first k - 1 bases may be the end of a repeat; the landing must reach past them.
    cut_after = min(max(k + CUT_BASES, LANDING_BASES), len(after))
    context = before[: len(before) - cut_before][-CONTEXT_BASES:]
    expected = len(context) + cut_before + gap.length + cut_after
    slack = DOUBTS_ALLOWED * gap.doubt
    walk = np.resize(context, max(len(context), expected + slack))
    scratch = (
        np.zeros(4**SEED_BASES, np.int32),
        np.empty(len(pool), np.int32),
        np.empty((4, READS_THAT_COUNT), np.int64),
    )
    end = _cross(pool, after[:cut_after].copy(), walk, len(context), expected - slack, scratch)
    if end < 0:
        return None
    # Give back what the walk only repeats of the second anchor.
    bases = walk[len(context) : end]
    shared = min(len(bases), cut_after)
    differing = np.flatnonzero(bases[::-1][:shared] != after[:cut_after][::-1][:shared])
    shared = int(differing[0]) if len(differing) else shared
    return Patch(bases[: len(bases) - shared], cut_before, cut_after - shared)


def _patches(
    pool: np.ndarray, before: np.ndarray, after: np.ndarray, gap: Gap, k: int
) -> Iterator[Patch]:
    """What a walk from either side finds. The reads run from `before` to `after`."""
    if patch := _patch_forward(pool, before, after, gap, k):
        yield patch
    pool = np.where(pool == SEPARATOR, pool, 3 - pool)[::-1].copy()
    if patch := _patch_forward(pool, reverse_complement(after), reverse_complement(before), gap, k):
        yield patch.reverse()


class Site(NamedTuple):
    """A gap between two anchors, or a passage that may have miscounted a tandem repeat."""

    source: int
    target: int
    join: Gap | Passage
    is_at_loop: bool

    def as_gap(self, layout: Layout) -> Gap:
        if isinstance(self.join, Gap):
            return self.join
        return Gap(layout.distance(self.join), CONTEXT_BASES, was_walked=True)


def _sites(layout: Layout) -> list[Site]:
    sites = []
    for source, (target, join) in sorted(layout.following.items()):
        if source >= target ^ 1:
            continue
        if isinstance(join, Gap):
            sites.append(Site(source, target, join, layout.meets_loop([source, target ^ 1])))
        elif isinstance(join, Passage) and layout.meets_loop([source, *join.strands]):
            sites.append(Site(source, target, join, True))
    return sites


def _round_loop(layout: Layout, site: Site, gap: Gap) -> Iterator[Passage]:
    """If one plain loop is all that parts the anchors, the rounds of it that best fit the gap."""
    path, passages = [site.source], []
    while layout.distance(Passage(path[1:])) <= gap.length + gap.doubt:
        ways = [way for way in layout.graph.successors[path[-1]].tolist() if way >= 0]
        if site.target in ways:
            ways.remove(site.target)
            if len(set(path)) < len(path):
                passages.append(Passage(path[1:]))
        if len(ways) != 1 or not layout.in_loop[ways[0]]:
            return
        path.append(ways[0])
    yield from sorted(passages, key=lambda one: abs(layout.distance(one) - gap.length))[:1]


def _separated(reads: Edges) -> np.ndarray:
    return np.insert(reads.bases, reads.offsets, SEPARATOR)


def _spell(
    graph: Unitigs, before: np.ndarray, join: Passage | Patch, after: np.ndarray
) -> Crossing:
    overlap = graph.k - 1
    if isinstance(join, Passage):
        pieces = [before, *(graph.sequence(one)[overlap:] for one in join.strands), after[overlap:]]
    else:
        pieces = [before[: len(before) - join.cut_before], join.bases, after[join.cut_after :]]
    bases = np.concatenate(pieces)
    # An anchor's last k - 1 bases are shared with whatever else leads there.
    return Crossing(bases, len(before) - overlap, len(bases) - len(after) + overlap)


def _as_patch(before: np.ndarray, bases: np.ndarray, after: np.ndarray, k: int) -> Patch | None:
    """What spells `bases` between two anchors, unless it would change more than their overlaps."""
    start, rest = len(before) - k + 1, len(after) - k + 1
    end = len(bases) - rest
    if start > end or (bases[:start] != before[:start]).any():
        return None
    return None if (bases[end:] != after[-rest:]).any() else Patch(bases[start:end], k - 1, k - 1)


def _settle(
    layout: Layout, site: Site, pool: np.ndarray, libraries: list[Fragments], reach: int
) -> Join | None:
    """The first way across that the reads fix."""
    graph, k = layout.graph, layout.graph.k
    flank = max(reach, CONTEXT_BASES)
    before, after = graph.sequence(site.source)[-flank:], graph.sequence(site.target)[:flank]
    reads = _separated(_ends(libraries)) if libraries else pool
    gap = site.as_gap(layout)
    walked = [site.join] if isinstance(site.join, Passage) else []
    candidates: Iterator[Passage | Patch] = chain(
        walked, _patches(pool, before, after, gap, k), _round_loop(layout, site, gap)
    )
    for join in candidates:
        crossing, is_walked = _spell(graph, before, join, after), join is site.join
        # In the graph, only a repeat that holds a vertex offers a choice.
        min_length = k - 1 if isinstance(join, Passage) else 0
        settled = settle_copies(crossing, reads, libraries, min_length, is_walked)
        if settled is crossing and (is_walked or not site.is_at_loop):
            return join
        if settled is None or reads_branch_off(settled, pool):
            continue
        found = join if settled is crossing else _as_patch(before, settled.bases, after, k)
        # A patch that skips a loop altogether has no repeat to show for it, but is too short.
        if found and abs(layout.distance(found) - gap.length) <= gap.doubt:
            return found
    return None


def _ends(libraries: list[Fragments]) -> Edges:
    """Each read once."""
    return Edges.concatenate(
        [
            reads.take(np.arange(0, 2 * len(reads), 4)) if chances is None else reads
            for reads, chances in libraries
        ]
    )


class Catchments(NamedTuple):
    """For each strand, the gaps that its reads may reach: rows of `gaps` between its offsets.

    A row is twice the gap's number, plus one if the strand runs against the gap's direction; and
    how far the gap is from the strand's start, and from its end.
    """

    gaps: np.ndarray
    offsets: np.ndarray


def _tabled(layout: Layout, rows: list[tuple[int, int, int, int]]) -> Catchments:
    table = np.array(rows, np.int64).reshape(-1, 4)
    order, offsets = bucket_order(table[:, 0], 2 * len(layout.graph))
    return Catchments(table[order, 1:], offsets)


def _loop_catchments(layout: Layout, sites: list[Site]) -> Catchments:
    """Of the sites at tandem repeats: their anchors, and all the strands of their passages."""
    lengths = layout.graph.lengths
    rows = []
    for number, (source, target, join, is_at_loop) in enumerate(sites):
        if is_at_loop:
            rows.append((source, 2 * number, lengths[source], 0))
            rows.append((target ^ 1, 2 * number + 1, lengths[target], 0))
            if isinstance(join, Passage):
                rows += [(strand, 2 * number, 0, -lengths[strand]) for strand in set(join.strands)]
    return _tabled(layout, rows)


def _catchments(layout: Layout, sites: list[Site], reach: int) -> Catchments:
    lengths = layout.graph.lengths
    rows = []
    for number, (source, target, _, _) in enumerate(sites):
        for flip, strand in enumerate((source, target ^ 1)):
            distance = 0  # from the end of the strand to the gap
            for _ in range(MAX_FLANKS):
                start = lengths[strand] + distance
                rows.append((strand, 2 * number + flip, start, distance))
                if start > reach or strand ^ 1 not in layout.following:
                    break
                earlier, join = layout.following[strand ^ 1]
                strand, distance = earlier ^ 1, start + layout.distance(join)
    return _tabled(layout, rows)


def _near_ends(graph: Unitigs, firsts: np.ndarray, margin: int) -> np.ndarray:
    """Rows of first step and read, for the few reads that start near an end of their unitig."""
    strands, positions = firsts.T
    is_near = (positions <= margin) | (graph.lengths[strands] - positions <= margin)
    near = np.flatnonzero(is_near & (strands >= 0))
    return np.column_stack([firsts[near], near])


def _caught(catchments: Catchments, firsts: np.ndarray, flip: int) -> tuple[np.ndarray, ...]:
    """Reads that point at a gap or, with `flip`, out of one: each with a code and its distance."""
    strands = firsts[:, STRAND] ^ flip
    sizes = np.diff(catchments.offsets)[strands]
    near = np.flatnonzero(sizes)
    rows = catchments.gaps[ragged_indices(catchments.offsets, strands[near])]
    codes, from_start, from_end = rows.T
    near = np.repeat(near, sizes[near])
    positions = firsts[near, POSITION]
    distances = from_end + positions if flip else from_start - positions
    return firsts[near, READ], codes ^ flip, distances


def _reads_at_gaps(
    catchments: Catchments, firsts: np.ndarray, lengths: np.ndarray, inserts: Inserts | None
) -> np.ndarray:
    """Rows of read and code."""
    wanted = []
    for flip in (0, 1):
        near, codes, distances = _caught(catchments, firsts, flip)
        reach = CUT_BASES if flip else lengths[near] + CUT_BASES
        wanted.append(np.column_stack([near, codes])[distances < reach])
        if inserts and not flip:
            wanted.append(np.column_stack([near ^ 1, codes ^ 1])[distances <= inserts.longest])
    return np.unique(np.concatenate(wanted), axis=0)


def _fragments_at_loops(
    catchments: Catchments, firsts: np.ndarray, is_paired: bool, reach: int
) -> np.ndarray:
    """Rows of read and code: a fragment's left end and then its right, or a single read twice."""
    caught = (_caught(catchments, firsts, flip) for flip in (0, 1))
    near, codes, distances = map(np.concatenate, zip(*caught, strict=True))
    is_near = distances <= reach
    near, codes = near[is_near], codes[is_near]
    if not is_paired:
        return np.repeat(np.unique(np.column_stack([near, codes]), axis=0), 2, axis=0)
    lefts = np.unique(np.column_stack([near ^ codes & 1, codes & ~1]), axis=0)
    return np.stack([lefts, lefts ^ 1], axis=1).reshape(-1, 2)


def _pools(
    job: Job, layout: Layout, evidence: Evidence, sites: list[Site], reach: int
) -> Iterator[Edges]:
    """The reads of this rank's sites, those of some sites at a time.

    In place of a count, a read has its site's number. An end of a fragment has the number of sites
    added to that, once more than the number of its library.
    """
    world = job.world
    at_gaps, at_loops = _catchments(layout, sites, reach), _loop_catchments(layout, sites)
    flank = max(reach, CONTEXT_BASES)

    def recruit(reads: Reads) -> Edges:
        firsts = evidence.placements[reads.library, reads.block]
        firsts = _near_ends(layout.graph, firsts, flank + LONGEST_READ)
        inserts = evidence.inserts[reads.library]
        ends = _fragments_at_loops(at_loops, firsts, inserts is not None, flank)
        ends[:, 1] += 2 * len(sites) * (1 + reads.library)
        chosen, codes = np.concatenate(
            [_reads_at_gaps(at_gaps, firsts, reads.lengths, inserts), ends]
        ).T
        if not len(chosen):
            return Edges.concatenate([])
        bases, starts, _ = evidence.facing_inward(reads)
        lengths = reads.lengths[chosen]
        spelt = join_pieces(bases, starts[chosen], lengths, codes & 1)
        return Edges(spelt, offsets_of(lengths), codes >> 1)

    fraction = job.facts("spectrum")["kept_fraction"]
    # At worst every read is near a gap, and is held twice.
    passes = count_passes(job, 2 * job.facts("preprocess")["kept_bases"] * fraction / world.size)
    shelf = Shelf[Edges](job, passes)
    for parts in in_rounds(job, "Closing gaps", fraction, recruit):
        reads = Edges.concatenate(parts)
        reads = reads.send(Route(world, reads.counts % len(sites) % world.size))
        turns = reads.counts % len(sites) // world.size % passes
        for turn, pile in enumerate(reads.split(turns, passes)):
            shelf.put(pile, turn)
    return (Edges.concatenate(list(shelf.items(turn))) for turn in range(passes))


def close_gaps(job: Job, layout: Layout, evidence: Evidence, reach: int) -> None:
    """Patch each Gap that can be crossed, and make a Gap of each Passage that is left in doubt."""
    world = job.world
    sites = _sites(layout)
    if not sites:
        return
    chances = [inserts.chances if inserts else None for inserts in evidence.inserts]

    def close_all(pools: Edges) -> list[tuple[int, Join | None]]:
        order, offsets = bucket_order(pools.counts % len(sites), len(sites))

        def close(number: int) -> tuple[int, Join | None]:
            reads = pools.take(2 * order[offsets[number] : offsets[number + 1]])
            pool, *ends = reads.split(reads.counts // len(sites), 1 + len(chances))
            libraries = [Fragments(*both) for both in zip(ends, chances, strict=True) if both[0]]
            return number, _settle(layout, sites[number], _separated(pool), libraries, reach)

        return world.map(close, np.flatnonzero(np.diff(offsets)).tolist())

    own = map(close_all, _pools(job, layout, evidence, sites, reach))
    joins = dict(chain(*world.comm.allgather(list(chain(*own)))))
    for number, site in enumerate(sites):
        join = joins.get(number) or site.as_gap(layout)
        if isinstance(join, Gap) and join.is_tentative:
            layout.part(site.source)
        else:
            layout.join(site.source, site.target, join)
