"""The de Bruijn graph, as a list of edges that are each a path of k-mers spelt as one sequence.

Edge e has the strands 2e, as stored, and 2e + 1, its reverse complement. Each rank holds some of
the edges. Vertices are implicit: they are the k-1 bases at an edge's ends, and a hash of those
bases picks the rank at which their edges meet.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kinloom.assembly.reads import BASES_PER_WORD
from kinloom.assembly.stages import Job
from kinloom.kernels.hashing import first_equal_rows, mix
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import bucket_order, offsets_of
from kinloom.parallel.exchange import Route, exchange
from kinloom.parallel.world import World

SUFFIX = ".edges"
WORD_BASES = 15  # the length of the exact matches that find repeats and near copies

# A key's columns: 128 bits of hash of the vertex's lower strand, and which strand was given.
HASH, SECOND_HASH, SIDE = range(3)
LOWER, HIGHER, PALINDROME = range(3)

SAVED_ARRAYS = "bases.npy", "offsets.npy", "counts.npy", "successors.npy"


@kernel
def _copy_pieces(
    bases: np.ndarray, starts: np.ndarray, lengths: np.ndarray, flips: np.ndarray, out: np.ndarray
) -> None:
    end = 0
    for piece in range(len(starts)):
        length = lengths[piece]
        source, target = bases[starts[piece] :], out[end:]
        if flips[piece]:
            for place in range(length):
                target[place] = 3 - source[np.uint64(length - 1 - place)]
        else:
            for place in range(length):
                target[place] = source[place]
        end += length


def join_pieces(
    bases: np.ndarray, starts: np.ndarray, lengths: np.ndarray, flips: np.ndarray
) -> np.ndarray:
    """These pieces of `bases` in a row, reverse-complemented where `flips` is 1."""
    out = np.empty(lengths.sum(), np.uint8)
    _copy_pieces(bases, starts, lengths, flips, out)
    return out


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    return 3 - bases[::-1]


def words_of(bases: np.ndarray) -> np.ndarray:
    """Each stretch of WORD_BASES as a number, or -1 if it holds a code that is no base."""
    if len(bases) < WORD_BASES:
        return np.empty(0, np.int64)
    codes = np.where(bases < 4, bases.astype(np.int64), -(4**WORD_BASES))
    return np.maximum(-1, np.convolve(codes, 4 ** np.arange(WORD_BASES), "valid"))


@dataclass(frozen=True)
class Edges:
    bases: np.ndarray  # one byte each; A, C, G, T are 0 to 3
    offsets: np.ndarray
    counts: np.ndarray  # the sum of the counts of an edge's k-mers

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def spell(self, strands: np.ndarray, skips: np.ndarray | int = 0) -> np.ndarray:
        """The bases of these strands in a row, each without its first `skips`."""
        edges, flips = strands >> 1, strands & 1
        starts = self.offsets[edges] + skips * (1 - flips)
        return join_pieces(self.bases, starts, self.lengths[edges] - skips, flips)

    def take(self, strands: np.ndarray) -> "Edges":
        edges = strands >> 1
        return Edges(self.spell(strands), offsets_of(self.lengths[edges]), self.counts[edges])

    def split(self, groups: np.ndarray, count: int) -> Iterator["Edges"]:
        """The edges in `count` groups, given the group of each."""
        order, offsets = bucket_order(groups, count)
        return (self.take(2 * edges) for edges in np.split(order, offsets[1:-1]))

    def send(self, route: Route) -> "Edges":
        """The edges that arrive, in the order of `route.send`."""
        if route.world.size == 1:
            return self
        lengths, counts = route.send(np.column_stack([self.lengths, self.counts])).T
        ordered = self.take(2 * route.order)
        bases, _ = exchange(route.world, ordered.bases, np.diff(ordered.offsets[route.offsets]))
        return Edges(bases, offsets_of(lengths), counts.copy())

    @staticmethod
    def concatenate(parts: Sequence["Edges"]) -> "Edges":
        if len(parts) == 1:
            return parts[0]
        none = np.empty(0, np.int64)
        return Edges(
            np.concatenate([none.astype(np.uint8), *(part.bases for part in parts)]),
            offsets_of(np.concatenate([none, *(part.lengths for part in parts)])),
            np.concatenate([none, *(part.counts for part in parts)]),
        )

    def save(self, job: Job, part: str) -> None:
        name = f"{job.world.rank}-{part}-{len(self)}-{len(self.bases)}{SUFFIX}"
        with (job.folder / name).open("wb") as stream:
            for array in (self.counts, self.offsets, self.bases):
                stream.write(np.ascontiguousarray(array).data)

    @staticmethod
    def load(folder: Path, share: int = 0, shares: int = 1) -> "Edges":
        """One of equal shares of the edges that a stage has saved."""
        sizes = saved_sizes(folder)
        total = sum(edges for edges, _ in sizes.values())
        first, end = (total * bound // shares for bound in (share, share + 1))
        parts = []
        for path, (edges, _) in sizes.items():
            if (count := min(end, edges) - (start := max(first, 0))) > 0:
                counts = np.fromfile(path, np.int64, count, offset=8 * start)
                offsets = np.fromfile(path, np.int64, count + 1, offset=8 * (edges + start))
                place = 8 * (2 * edges + 1) + offsets[0]
                bases = np.fromfile(path, np.uint8, offsets[-1] - offsets[0], offset=place)
                parts.append(Edges(bases, offsets - offsets[0], counts))
            first, end = first - edges, end - edges
        return Edges.concatenate(parts)


def saved_sizes(folder: Path) -> dict[Path, tuple[int, int]]:
    """The edges and bases in each file. Its name tells, so no rank has to open them all."""
    names = {path: path.stem.split("-") for path in sorted(folder.glob(f"*{SUFFIX}"))}
    return {path: (int(name[-2]), int(name[-1])) for path, name in names.items()}


@kernel
def _hash_vertices(bases: np.ndarray, starts: np.ndarray, length: int, keys: np.ndarray) -> None:
    for vertex in range(len(starts)):
        first, last = starts[vertex], starts[vertex] + length - 1
        side = PALINDROME
        for place in range(length // 2):
            excess = np.int64(bases[first + place]) + np.int64(bases[last - place]) - 3
            if excess:
                side = HIGHER if excess > 0 else LOWER
                break
        at, step, flip = (last, -1, 3) if side == HIGHER else (first, 1, 0)
        one = other = np.uint64(0)
        for done in range(0, length, BASES_PER_WORD):
            word = np.uint64(0)
            for _ in range(min(BASES_PER_WORD, length - done)):
                word = word << np.uint64(2) | np.uint64(bases[np.uint64(at)] ^ flip)
                at += step
            one, other = mix(one ^ word), mix(other + one + word)
        keys[vertex, HASH], keys[vertex, SECOND_HASH], keys[vertex, SIDE] = one, other, side


def vertex_keys(world: World, bases: np.ndarray, starts: np.ndarray, k: int) -> np.ndarray:
    keys = np.empty((len(starts), 3), np.int64)
    parts = zip(*(np.array_split(array, world.threads) for array in (starts, keys)), strict=True)
    world.map(lambda part: _hash_vertices(bases, part[0], k - 1, part[1]), parts)
    return keys


def start_keys(world: World, edges: Edges, k: int) -> np.ndarray:
    """The key of the vertex that each strand starts from."""
    starts = np.column_stack([edges.offsets[:-1], edges.offsets[1:] - k + 1]).ravel()
    keys = vertex_keys(world, edges.bases, starts, k)
    keys[1::2, SIDE] ^= keys[1::2, SIDE] != PALINDROME
    return keys


def first_steps(edges: Edges, k: int) -> np.ndarray:
    """The base by which each strand leaves its first vertex."""
    forward, reverse = edges.bases[edges.offsets[:-1] + k - 1], edges.bases[edges.offsets[1:] - k]
    return np.column_stack([forward, 3 - reverse]).ravel()


def strand_hashes(keys: np.ndarray, edges: Edges, k: int) -> np.ndarray:
    """A hash of each strand's first k-mer, to break ties alike on any number of ranks."""
    return keys[:, HASH] + 4 * keys[:, SIDE] + first_steps(edges, k)


@dataclass(frozen=True)
class Junctions:
    """Strands grouped by the vertex they start from, on the strand of it that they share.

    Strands with the same `side` are alternatives. They follow the reverse complements of the
    strands whose side is their `opposite`.
    """

    side: np.ndarray
    opposite: np.ndarray

    @staticmethod
    def of(keys: np.ndarray) -> "Junctions":
        side = 2 * first_equal_rows(keys[:, :SIDE]) + (keys[:, SIDE] == HIGHER)
        return Junctions(side, side ^ (keys[:, SIDE] != PALINDROME))

    def highest(self, values: np.ndarray) -> np.ndarray:
        """For each side, the highest of its strands' values, or -1 if it has none."""
        highest = np.full(2 * len(self.side), -1)
        np.maximum.at(highest, self.side, values)
        return highest

    def passable(self) -> np.ndarray:
        """Whether each strand starts at a vertex with just one edge in and one out."""
        single = np.bincount(self.side, minlength=2 * len(self.side)) == 1
        return single[self.side] & single[self.opposite] & (self.side != self.opposite)


def route_to_vertices(world: World, keys: np.ndarray) -> Route:
    return Route(world, (keys[:, HASH] >> 32) % world.size)


def pass_of(keys: np.ndarray, passes: int) -> np.ndarray:
    """The pass to which each vertex belongs."""
    return (keys[:, SECOND_HASH] >> 32) % passes


@dataclass(frozen=True)
class Unitigs:
    """The cleaned graph, longest edge first, with explicit links. Arrays are by strand."""

    k: int
    edges: Edges
    successors: np.ndarray  # for each strand and each next base, a strand or -1

    def __len__(self) -> int:
        return len(self.edges)

    def save(self, folder: Path) -> None:
        arrays = self.edges.bases, self.edges.offsets, self.edges.counts, self.successors
        for name, array in zip(SAVED_ARRAYS, arrays, strict=True):
            np.save(folder / name, array)

    @staticmethod
    def mapped(folder: Path, k: int) -> "Unitigs":
        """Memory-mapped, so that the ranks of a node share one copy."""
        # Copy-on-write, for Numba would compile each kernel again for read-only arrays.
        *edges, successors = (np.asarray(np.load(folder / name, "c")) for name in SAVED_ARRAYS)
        return Unitigs(k, Edges(*edges), successors)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.repeat(self.edges.lengths, 2)

    @cached_property
    def kmers(self) -> np.ndarray:
        return self.lengths - self.k + 1

    @cached_property
    def depths(self) -> np.ndarray:
        return np.repeat(self.edges.counts, 2) / self.kmers

    @cached_property
    def exits(self) -> np.ndarray:
        return np.count_nonzero(self.successors >= 0, axis=1)

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Each link once, as the strand it leaves and the one it enters."""
        sources, bases = np.nonzero(self.successors >= 0)
        targets = self.successors[sources, bases]
        once = sources <= targets ^ 1
        return sources[once], targets[once]

    def sequence(self, strand: int) -> np.ndarray:
        bases = self.edges.bases[slice(*self.edges.offsets[strand >> 1 :][:2])]
        return reverse_complement(bases) if strand & 1 else bases


def _restart_circle(world: World, bases: np.ndarray, k: int) -> None:
    """Start a circular unitig at the vertex with the lowest hash."""
    period = len(bases) - k + 1
    keys = vertex_keys(world, bases, np.arange(period), k)
    start = int(keys[:, HASH].argmin())
    bases[:] = np.resize(np.roll(bases[:period], -start), len(bases))


def canonical_graph(world: World, edges: Edges, k: int) -> Unitigs:
    """Sort, orient and link all the edges by sequence alone, whichever ranks made them."""
    junctions = Junctions.of(start_keys(world, edges, k))
    is_circle = junctions.passable()[0::2] & (junctions.side[0::2] == junctions.opposite[1::2])
    for edge in np.flatnonzero(is_circle):
        _restart_circle(world, edges.bases[edges.offsets[edge] : edges.offsets[edge + 1]], k)

    hashes = strand_hashes(start_keys(world, edges, k), edges, k).reshape(-1, 2)
    order = np.lexsort([hashes.min(axis=1), -edges.lengths])
    edges = edges.take(2 * order + hashes.argmin(axis=1)[order])

    junctions = Junctions.of(start_keys(world, edges, k))
    strands = np.arange(2 * len(edges))
    leaving = np.full((2 * len(strands), 4), -1)
    leaving[junctions.side, first_steps(edges, k)] = strands
    return Unitigs(k, edges, leaving[junctions.opposite[strands ^ 1]])
