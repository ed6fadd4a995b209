"""Closes gaps by local assembly of the reads that their flanks, or their mates, tie to them.

The walk across a gap goes base by base, following the reads that overlap it furthest. That acts
as a k that adapts: short where reads are few, and as long as a read inside a tandem repeat.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from kinloom.assembly.edges import Edges, join_pieces, reverse_complement
from kinloom.assembly.evidence import Evidence
from kinloom.assembly.job import Job
from kinloom.assembly.layout import Gap, Layout, Patch
from kinloom.assembly.passes import Shelf, count_passes
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.tracing import POSITION, STRAND
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.parallel.exchange import Route

MIN_OVERLAP = 15
BUCKET_BASES = 7
READS_THAT_COUNT = 3
LEAD_TO_GO_ON = 1.15
LANDING_BASES = 25
CONTEXT_BASES = 300
# A unitig's last bases are its least certain, so the patch replaces them.
CUT_BASES = 8
DOUBTS_ALLOWED = 2
SEPARATOR = 4
MAX_FLANKS = 4


@inline
def _bucket(bases: np.ndarray, end: int) -> int:
    bucket = 0
    for place in range(end - BUCKET_BASES, end):
        bucket = bucket << 2 | bases[place] & 3
    return bucket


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
    for place in range(BUCKET_BASES, len(pool)):
        if pool[place] != SEPARATOR:
            earlier[place], latest[_bucket(pool, place)] = latest[_bucket(pool, place)], place
    while end < len(walk):
        for base in range(4):
            for rank in range(READS_THAT_COUNT):
                longest[base, rank] = 0
        place = latest[_bucket(walk, end)]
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
        np.zeros(4**BUCKET_BASES, np.int32),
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


def close_gap(
    reads: Edges, before: np.ndarray, after: np.ndarray, gap: Gap, k: int
) -> Patch | None:
    """`reads` run in the direction from `before` to `after`."""
    pool = np.insert(reads.bases, reads.offsets, SEPARATOR)
    if patch := _patch_forward(pool, before, after, gap, k):
        return patch
    pool = np.where(pool == SEPARATOR, pool, 3 - pool)[::-1].copy()
    patch = _patch_forward(pool, reverse_complement(after), reverse_complement(before), gap, k)
    return patch and patch.reverse()


class Catchments(NamedTuple):
    """For each strand, the gaps that its reads may reach: rows of `gaps` between its offsets.

    A row is twice the gap's number, plus one if the strand runs against the gap's direction; and
    how far the gap is from the strand's start, and from its end.
    """

    gaps: np.ndarray
    offsets: np.ndarray


def _catchments(layout: Layout, gaps: list[tuple[int, int, Gap]], reach: int) -> Catchments:
    lengths = layout.graph.lengths
    rows = []
    for number, (source, target, _) in enumerate(gaps):
        for flip, strand in enumerate((source, target ^ 1)):
            distance = 0  # from the end of the strand to the gap
            for _ in range(MAX_FLANKS):
                start = lengths[strand] + distance
                rows.append((strand, 2 * number + flip, start, distance))
                if start > reach or strand ^ 1 not in layout.following:
                    break
                earlier, join = layout.following[strand ^ 1]
                strand, distance = earlier ^ 1, start + layout.distance(join)
    table = np.array(rows)
    order, offsets = bucket_order(table[:, 0] + 1, 2 * len(layout.graph) + 1)  # from -1, for none
    return Catchments(table[order, 1:], offsets)


def _recruit(catchments: Catchments, evidence: Evidence, reads: Reads) -> Edges:
    """The reads of a block that belong to a gap, with its number in place of a count."""
    firsts = evidence.placements[reads.library, reads.block]
    inserts = evidence.inserts[reads.library]
    wanted = []
    for flip in (0, 1):  # reads that point at a gap, and those that come out of one
        strands = np.where(firsts[:, STRAND] >= 0, firsts[:, STRAND] ^ flip, -1) + 1
        sizes = np.diff(catchments.offsets)[strands]
        near = np.flatnonzero(sizes)
        rows = catchments.gaps[ragged_indices(catchments.offsets, strands[near])]
        codes, from_start, from_end = rows.T
        near = np.repeat(near, sizes[near])
        positions = firsts[near, POSITION]
        if flip:
            reach = from_end + positions < CUT_BASES
        else:
            reach = from_start - positions < reads.lengths[near] + CUT_BASES
        wanted.append(np.column_stack([near, codes ^ flip])[reach])
        if inserts and not flip:
            reach = from_start - positions <= inserts.longest
            wanted.append(np.column_stack([near ^ 1, codes ^ 1])[reach])
    chosen, codes = np.unique(np.concatenate(wanted), axis=0).T
    if not len(chosen):
        return Edges.concatenate([])
    bases, starts, _ = evidence.facing_inward(reads)
    lengths = reads.lengths[chosen]
    spelt = join_pieces(bases, starts[chosen], lengths, codes & 1)
    return Edges(spelt, offsets_of(lengths), codes >> 1)


def _pools(job: Job, evidence: Evidence, catchments: Catchments) -> Iterator[Edges]:
    """The reads of this rank's gaps, those of some gaps at a time."""
    world = job.world
    fraction = job.facts("spectrum")["kept_fraction"]
    # At worst every read is near a gap, and is held twice.
    passes = count_passes(job, 2 * job.facts("preprocess")["kept_bases"] * fraction / world.size)
    shelf = Shelf[Edges](job, passes)
    for parts in in_rounds(
        job, "Closing gaps", fraction, lambda reads: _recruit(catchments, evidence, reads)
    ):
        reads = Edges.concatenate(parts)
        reads = reads.send(Route(world, reads.counts % world.size))
        for turn, pile in enumerate(reads.split(reads.counts // world.size % passes, passes)):
            shelf.put(pile, turn)
    return (Edges.concatenate(list(shelf.items(turn))) for turn in range(passes))


def close_gaps(job: Job, layout: Layout, evidence: Evidence, reach: int) -> None:
    """Replace each Gap of the layout that can be crossed by a Patch."""
    world, graph = job.world, layout.graph
    gaps = [
        (source, target, join)
        for source, (target, join) in sorted(layout.following.items())
        if isinstance(join, Gap) and source < target ^ 1
    ]
    if not gaps:
        return

    def close_all(pools: Edges) -> list[tuple[int, Patch | None]]:
        order, offsets = bucket_order(pools.counts, len(gaps))

        def close(number: int) -> tuple[int, Patch | None]:
            source, target, gap = gaps[number]
            reads = pools.take(2 * order[offsets[number] : offsets[number + 1]])
            flanks = graph.sequence(source), graph.sequence(target)
            return number, close_gap(reads, *flanks, gap, graph.k)

        return world.map(close, np.flatnonzero(np.diff(offsets)).tolist())

    own = map(close_all, _pools(job, evidence, _catchments(layout, gaps, reach)))
    patches = dict(chain(*world.comm.allgather(list(chain(*own)))))
    for number, (source, target, gap) in enumerate(gaps):
        if patch := patches.get(number):
            layout.join(source, target, patch)
        elif gap.is_tentative:
            layout.part(source)
