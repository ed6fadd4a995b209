"""Closes gaps by local assembly of the reads that map to their flanks, and of those reads' mates.

A flank is extended base by base, following the reads that overlap it furthest. That acts as a k
that adapts: short where reads are few, and as long as a read inside a tandem repeat. The same
reads then check the copy number of each tandem repeat, in a filled gap or on a path of the graph.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from kinloom.assembly.debruijn import Edges, Unitigs, join_pieces, reverse_complement
from kinloom.assembly.reads import Reads, in_rounds
from kinloom.assembly.scaffold.layout import Gap, GapFill, GraphPath, Join, Layout
from kinloom.assembly.scaffold.mapping import POSITION, STRAND
from kinloom.assembly.scaffold.read_pairs import InsertSizes, MappedReads
from kinloom.assembly.scaffold.tandem_repeats import (
    SEED_BASES,
    Candidate,
    Fragments,
    reads_branch_off,
    resolve_copy_number,
    seed_before,
)
from kinloom.assembly.settings import MAX_READ_LENGTH
from kinloom.assembly.stages import Job, SpillFile, count_passes
from kinloom.kernels.jit import inline, kernel
from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.parallel.exchange import Route

MIN_OVERLAP = 15
SCORED_OVERLAPS = 3  # a base scores the sum of this many of its longest overlaps
MIN_SCORE_RATIO = 1.15  # of the best base's score to the next best's
MIN_TARGET_MATCH = 25  # bases of the far anchor that end an extension
CONTEXT_BASES = 300
# A unitig's last bases are its least certain, so the fill replaces them.
CUT_BASES = 8
SLACK_TOLERANCES = 2  # a fill's length may miss the gap's by this many tolerances
SEPARATOR = 4  # the code between reads
MAX_FLANKS = 4  # anchors on each side of a gap whose reads are recruited
READ = 2  # the column of a read's number, after STRAND and POSITION


@inline
def _overlap(one: np.ndarray, one_end: int, other: np.ndarray, other_end: int) -> int:
    length, max_length = 0, min(one_end, other_end)
    while length < max_length and one[one_end - 1 - length] == other[other_end - 1 - length]:
        length += 1
    return length


@kernel
def _extend(
    pool: np.ndarray,
    target: np.ndarray,
    walk: np.ndarray,
    end: int,
    earliest: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Extend walk[:end] until it ends in `target`, no sooner than `earliest`.

    Returns its length then, or -1. `pool` is reads with a SEPARATOR after each.
    """
    latest, earlier, longest = scratch
    for place in range(SEED_BASES, len(pool)):
        if pool[place] != SEPARATOR:
            seed = seed_before(pool, place)
            earlier[place], latest[seed] = latest[seed], place
    while end < len(walk):
        for base in range(4):
            for rank in range(SCORED_OVERLAPS):
                longest[base, rank] = 0
        place = latest[seed_before(walk, end)]
        while place:
            overlap = _overlap(pool, place, walk, end)
            if overlap >= MIN_OVERLAP:
                for rank in range(SCORED_OVERLAPS):
                    if overlap > longest[pool[place], rank]:
                        longest[pool[place], rank], overlap = overlap, longest[pool[place], rank]
            place = earlier[place]
        best = runner_up = 0
        for base in range(4):
            score = 0
            for rank in range(SCORED_OVERLAPS):
                score += longest[base, rank]
            if score > best:
                best, score, walk[end] = score, best, base
            runner_up = max(runner_up, score)
        if best <= MIN_SCORE_RATIO * runner_up:
            break
        end += 1
        if end >= earliest and _overlap(target, len(target), walk, end) >= MIN_TARGET_MATCH:
            return end
    return -1


def _fill_forward(
    pool: np.ndarray, before: np.ndarray, after: np.ndarray, gap: Gap, k: int
) -> GapFill | None:
    cut_before = min(CUT_BASES, len(before) - k)
    # The first k - 1 bases may be the end of a repeat; the match must reach past them.
    cut_after = min(max(k + CUT_BASES, MIN_TARGET_MATCH), len(after))
    context = before[: len(before) - cut_before][-CONTEXT_BASES:]
    expected = len(context) + cut_before + gap.length + cut_after
    slack = SLACK_TOLERANCES * gap.tolerance
    walk = np.resize(context, max(len(context), expected + slack))
    scratch = (
        np.zeros(4**SEED_BASES, np.int32),
        np.empty(len(pool), np.int32),
        np.empty((4, SCORED_OVERLAPS), np.int64),
    )
    end = _extend(pool, after[:cut_after].copy(), walk, len(context), expected - slack, scratch)
    if end < 0:
        return None
    # Leave to the second anchor the bases that the extension shares with it.
    bases = walk[len(context) : end]
    shared = min(len(bases), cut_after)
    differing = np.flatnonzero(bases[::-1][:shared] != after[:cut_after][::-1][:shared])
    shared = int(differing[0]) if len(differing) else shared
    return GapFill(bases[: len(bases) - shared], cut_before, cut_after - shared)


def _fills(
    pool: np.ndarray, before: np.ndarray, after: np.ndarray, gap: Gap, k: int
) -> Iterator[GapFill]:
    """The fills found by extending each side in turn. The reads run from `before` to `after`."""
    if fill := _fill_forward(pool, before, after, gap, k):
        yield fill
    pool = np.where(pool == SEPARATOR, pool, 3 - pool)[::-1].copy()
    if fill := _fill_forward(pool, reverse_complement(after), reverse_complement(before), gap, k):
        yield fill.reverse()


class Site(NamedTuple):
    """A gap between two anchors, or a graph path that may have miscounted a tandem repeat."""

    source: int
    target: int
    join: Gap | GraphPath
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
        elif isinstance(join, GraphPath) and layout.meets_loop([source, *join.strands]):
            sites.append(Site(source, target, join, True))
    return sites


def _path_round_loop(layout: Layout, site: Site, gap: Gap) -> Iterator[GraphPath]:
    """If just one simple loop lies between the anchors, the path round it that fits best."""
    path, paths = [site.source], []
    while layout.distance(GraphPath(path[1:])) <= gap.length + gap.tolerance:
        ways = [way for way in layout.graph.successors[path[-1]].tolist() if way >= 0]
        if site.target in ways:
            ways.remove(site.target)
            if len(set(path)) < len(path):
                paths.append(GraphPath(path[1:]))
        if len(ways) != 1 or not layout.in_loop[ways[0]]:
            return
        path.append(ways[0])
    yield from sorted(paths, key=lambda one: abs(layout.distance(one) - gap.length))[:1]


def _separated(reads: Edges) -> np.ndarray:
    return np.insert(reads.bases, reads.offsets, SEPARATOR)


def _spell(
    graph: Unitigs, before: np.ndarray, join: GraphPath | GapFill, after: np.ndarray
) -> Candidate:
    overlap = graph.k - 1
    if isinstance(join, GraphPath):
        pieces = [before, *(graph.sequence(one)[overlap:] for one in join.strands), after[overlap:]]
    else:
        pieces = [before[: len(before) - join.cut_before], join.bases, after[join.cut_after :]]
    bases = np.concatenate(pieces)
    # An anchor's last k - 1 bases are shared with whatever else leads there.
    return Candidate(bases, len(before) - overlap, len(bases) - len(after) + overlap)


def _as_fill(before: np.ndarray, bases: np.ndarray, after: np.ndarray, k: int) -> GapFill | None:
    """The fill that spells `bases`, unless it would change more of an anchor than its overlap."""
    start, rest = len(before) - k + 1, len(after) - k + 1
    end = len(bases) - rest
    if start > end or (bases[:start] != before[:start]).any():
        return None
    return None if (bases[end:] != after[-rest:]).any() else GapFill(bases[start:end], k - 1, k - 1)


def _choose_join(
    layout: Layout, site: Site, pool: np.ndarray, libraries: list[Fragments], max_fragment: int
) -> Join | None:
    """The first candidate join whose copy numbers the reads support, if any."""
    graph, k = layout.graph, layout.graph.k
    flank = max(max_fragment, CONTEXT_BASES)
    before, after = graph.sequence(site.source)[-flank:], graph.sequence(site.target)[:flank]
    ends = [library.distinct_reads() for library in libraries]
    reads = _separated(Edges.concatenate(ends)) if ends else pool
    gap = site.as_gap(layout)
    walked = [site.join] if isinstance(site.join, GraphPath) else []
    joins: Iterator[GraphPath | GapFill] = chain(
        walked, _fills(pool, before, after, gap, k), _path_round_loop(layout, site, gap)
    )
    for join in joins:
        candidate, is_walked = _spell(graph, before, join, after), join is site.join
        # In the graph, only a repeat that holds a vertex offers a choice.
        min_length = k - 1 if isinstance(join, GraphPath) else 0
        resolved = resolve_copy_number(candidate, reads, libraries, min_length, is_walked)
        if resolved is candidate and (is_walked or not site.is_at_loop):
            return join
        if resolved is None or reads_branch_off(resolved, pool):
            continue
        found = join if resolved is candidate else _as_fill(before, resolved.bases, after, k)
        # A fill that skips a loop has no repeat to check, but its length gives it away.
        if found and abs(layout.distance(found) - gap.length) <= gap.tolerance:
            return found
    return None


class SiteIndex(NamedTuple):
    """For each strand, the sites that its reads may reach: the `rows` between its offsets.

    A row has a code, which is twice the site's number plus one if the strand runs against it, and
    the site's distance from the strand's start and from its end.
    """

    rows: np.ndarray
    offsets: np.ndarray


def _index_rows(layout: Layout, rows: list[tuple[int, int, int, int]]) -> SiteIndex:
    table = np.array(rows, np.int64).reshape(-1, 4)
    order, offsets = bucket_order(table[:, 0], 2 * len(layout.graph))
    return SiteIndex(table[order, 1:], offsets)


def _index_loops(layout: Layout, sites: list[Site]) -> SiteIndex:
    """The index of the sites at tandem repeats, by their anchors and the strands between them."""
    lengths = layout.graph.lengths
    rows = []
    for number, (source, target, join, is_at_loop) in enumerate(sites):
        if is_at_loop:
            rows.append((source, 2 * number, lengths[source], 0))
            rows.append((target ^ 1, 2 * number + 1, lengths[target], 0))
            if isinstance(join, GraphPath):
                rows += [(strand, 2 * number, 0, -lengths[strand]) for strand in set(join.strands)]
    return _index_rows(layout, rows)


def _index_gaps(layout: Layout, sites: list[Site], max_fragment: int) -> SiteIndex:
    lengths = layout.graph.lengths
    rows = []
    for number, (source, target, _, _) in enumerate(sites):
        for flip, strand in enumerate((source, target ^ 1)):
            distance = 0  # from the end of the strand to the gap
            for _ in range(MAX_FLANKS):
                start = lengths[strand] + distance
                rows.append((strand, 2 * number + flip, start, distance))
                if start > max_fragment or strand ^ 1 not in layout.following:
                    break
                earlier, join = layout.following[strand ^ 1]
                strand, distance = earlier ^ 1, start + layout.distance(join)
    return _index_rows(layout, rows)


def _near_ends(graph: Unitigs, firsts: np.ndarray, margin: int) -> np.ndarray:
    """Rows of first step and read, for the few reads that start near an end of their unitig."""
    strands, positions = firsts.T
    is_near = (positions <= margin) | (graph.lengths[strands] - positions <= margin)
    near = np.flatnonzero(is_near & (strands >= 0))
    return np.column_stack([firsts[near], near])


def _reads_near_sites(index: SiteIndex, firsts: np.ndarray, flip: int) -> tuple[np.ndarray, ...]:
    """Reads that point at a gap or, with `flip`, out of one: each with a code and its distance."""
    strands = firsts[:, STRAND] ^ flip
    sizes = np.diff(index.offsets)[strands]
    near = np.flatnonzero(sizes)
    rows = index.rows[ragged_indices(index.offsets, strands[near])]
    codes, from_start, from_end = rows.T
    near = np.repeat(near, sizes[near])
    positions = firsts[near, POSITION]
    distances = from_end + positions if flip else from_start - positions
    return firsts[near, READ], codes ^ flip, distances


def _reads_at_gaps(
    index: SiteIndex, firsts: np.ndarray, lengths: np.ndarray, inserts: InsertSizes | None
) -> np.ndarray:
    """Rows of read and site code, for the reads that may overlap a gap."""
    wanted = []
    for flip in (0, 1):
        near, codes, distances = _reads_near_sites(index, firsts, flip)
        limit = CUT_BASES if flip else lengths[near] + CUT_BASES
        wanted.append(np.column_stack([near, codes])[distances < limit])
        if inserts and not flip:
            wanted.append(np.column_stack([near ^ 1, codes ^ 1])[distances <= inserts.max_length])
    return np.unique(np.concatenate(wanted), axis=0)


def _fragments_at_loops(
    index: SiteIndex, firsts: np.ndarray, is_paired: bool, max_fragment: int
) -> np.ndarray:
    """Rows of read and code: a fragment's left end and then its right, or a single read twice."""
    found = (_reads_near_sites(index, firsts, flip) for flip in (0, 1))
    near, codes, distances = map(np.concatenate, zip(*found, strict=True))
    is_near = distances <= max_fragment
    near, codes = near[is_near], codes[is_near]
    if not is_paired:
        return np.repeat(np.unique(np.column_stack([near, codes]), axis=0), 2, axis=0)
    lefts = np.unique(np.column_stack([near ^ codes & 1, codes & ~1]), axis=0)
    return np.stack([lefts, lefts ^ 1], axis=1).reshape(-1, 2)


def _recruit_reads(
    job: Job, layout: Layout, mapped: MappedReads, sites: list[Site], max_fragment: int
) -> Iterator[Edges]:
    """The reads recruited to this rank's sites, some sites at a time.

    A read's count holds its site's number. For the ends of fragments at tandem repeats,
    (library + 1) * len(sites) is added to that.
    """
    world = job.world
    at_gaps, at_loops = _index_gaps(layout, sites, max_fragment), _index_loops(layout, sites)
    flank = max(max_fragment, CONTEXT_BASES)

    def recruit(reads: Reads) -> Edges:
        firsts = mapped.placements[reads.library, reads.block]
        firsts = _near_ends(layout.graph, firsts, flank + MAX_READ_LENGTH)
        inserts = mapped.inserts[reads.library]
        ends = _fragments_at_loops(at_loops, firsts, inserts is not None, flank)
        ends[:, 1] += 2 * len(sites) * (1 + reads.library)
        chosen, codes = np.concatenate(
            [_reads_at_gaps(at_gaps, firsts, reads.lengths, inserts), ends]
        ).T
        if not len(chosen):
            return Edges.concatenate([])
        bases, starts, _ = mapped.facing_inward(reads)
        lengths = reads.lengths[chosen]
        spelt = join_pieces(bases, starts[chosen], lengths, codes & 1)
        return Edges(spelt, offsets_of(lengths), codes >> 1)

    fraction = job.summary("spectrum")["kept_fraction"]
    # At worst every read is near a gap, and is held twice.
    passes = count_passes(job, 2 * job.summary("preprocess")["kept_bases"] * fraction / world.size)
    spill = SpillFile[Edges](job, passes)
    for parts in in_rounds(job, "Closing gaps", fraction, recruit):
        reads = Edges.concatenate(parts)
        reads = reads.send(Route(world, reads.counts % len(sites) % world.size))
        read_passes = reads.counts % len(sites) // world.size % passes
        for pass_index, part in enumerate(reads.split(read_passes, passes)):
            spill.put(part, pass_index)
    return (Edges.concatenate(list(spill.items(pass_index))) for pass_index in range(passes))


def close_gaps(job: Job, layout: Layout, mapped: MappedReads, max_fragment: int) -> None:
    """Fill the gaps that can be filled, and turn paths of unproven copy number into gaps."""
    world = job.world
    sites = _sites(layout)
    if not sites:
        return
    probabilities = [inserts.probabilities if inserts else None for inserts in mapped.inserts]

    def close_all(pools: Edges) -> list[tuple[int, Join | None]]:
        order, offsets = bucket_order(pools.counts % len(sites), len(sites))

        def close(number: int) -> tuple[int, Join | None]:
            reads = pools.take(2 * order[offsets[number] : offsets[number + 1]])
            pool, *ends = reads.split(reads.counts // len(sites), 1 + len(probabilities))
            libraries = [one for one in map(Fragments, ends, probabilities) if one.reads]
            join = _choose_join(layout, sites[number], _separated(pool), libraries, max_fragment)
            return number, join

        return world.map(close, np.flatnonzero(np.diff(offsets)).tolist())

    own = map(close_all, _recruit_reads(job, layout, mapped, sites, max_fragment))
    joins = dict(chain(*world.comm.allgather(list(chain(*own)))))
    for number, site in enumerate(sites):
        join = joins.get(number) or site.as_gap(layout)
        if isinstance(join, Gap) and join.is_tentative:
            layout.unjoin(site.source)
        else:
            layout.join(site.source, site.target, join)
