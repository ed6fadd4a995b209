"""Names for vertices, and the meeting of edges at the rank that owns their vertex."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kinloom.assembly.edges import Edges
from kinloom.assembly.job import Job
from kinloom.assembly.passes import Shelf
from kinloom.kernels.hashing import first_equal_rows, mix
from kinloom.kernels.jit import kernel
from kinloom.kernels.radix import bucket_order
from kinloom.parallel.exchange import Route
from kinloom.parallel.world import World

# A key's columns: 128 bits of hash of the vertex's lower strand, and which strand was given.
HASH, SECOND_HASH, SIDE = range(3)
LOWER, HIGHER, PALINDROME = range(3)


@kernel
def _name(bases: np.ndarray, starts: np.ndarray, length: int, keys: np.ndarray) -> None:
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
        for done in range(0, length, 32):
            word = np.uint64(0)
            for _ in range(min(32, length - done)):
                word = word << np.uint64(2) | np.uint64(bases[np.uint64(at)] ^ flip)
                at += step
            one, other = mix(one ^ word), mix(other + one + word)
        keys[vertex, HASH], keys[vertex, SECOND_HASH], keys[vertex, SIDE] = one, other, side


def vertex_keys(world: World, bases: np.ndarray, starts: np.ndarray, k: int) -> np.ndarray:
    keys = np.empty((len(starts), 3), np.int64)
    parts = zip(*(np.array_split(array, world.threads) for array in (starts, keys)), strict=True)
    world.map(lambda part: _name(bases, part[0], k - 1, part[1]), parts)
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


def strand_names(keys: np.ndarray, edges: Edges, k: int) -> np.ndarray:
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

    def degrees(self) -> np.ndarray:
        return np.bincount(self.side, minlength=2 * len(self.side))

    def highest(self, values: np.ndarray) -> np.ndarray:
        """For each side, the highest of its strands' values, or -1 if it has none."""
        highest = np.full(2 * len(self.side), -1)
        np.maximum.at(highest, self.side, values)
        return highest

    def passable(self) -> np.ndarray:
        """Whether each strand is the only way on from exactly one other."""
        single = self.degrees() == 1
        return single[self.side] & single[self.opposite] & (self.side != self.opposite)


def _route(world: World, keys: np.ndarray) -> Route:
    return Route(world, (keys[:, HASH] >> 32) % world.size)


def meet(world: World, keys: np.ndarray) -> tuple[Route, Junctions]:
    """The route from strands to their vertices' owners, and the junctions of those that arrive."""
    route = _route(world, keys)
    return route, Junctions.of(route.send(keys))


def turns_of(keys: np.ndarray, passes: int) -> np.ndarray:
    """The pass in which each vertex is dealt with."""
    return (keys[:, SECOND_HASH] >> 32) % passes


def ask_vertices(
    job: Job, passes: int, slices: Iterable[np.ndarray], answer: Callable[..., np.ndarray]
) -> Iterator[np.ndarray]:
    """For each slice of strands, what their vertices answer. With one pass there is one slice.

    A strand's row is its key and some facts. `answer` is given junctions, and the facts by column.
    """

    def ask(rows: np.ndarray) -> np.ndarray:
        route = _route(job.world, rows)
        rows = route.send(rows)
        return route.reply(answer(Junctions.of(rows), *rows[:, SIDE + 1 :].T))

    if passes == 1:
        yield from map(ask, slices)
        return
    shelf = Shelf[np.ndarray](job, passes)
    for rows in slices:
        order, offsets = bucket_order(turns_of(rows, passes), passes)
        shelf.put(order)
        for turn, part in enumerate(np.split(order, offsets[1:-1])):
            shelf.put(rows[part], turn)
    for turn in range(passes):
        parts = list(shelf.items(turn))
        bounds = np.cumsum([len(part) for part in parts[:-1]])
        for number, part in enumerate(np.split(ask(np.concatenate(parts)), bounds)):
            shelf.put(part, ("answers", number))
    for number, order in enumerate(shelf.items()):
        answers = np.concatenate(list(shelf.items(("answers", number))))
        answers[order] = answers.copy()
        yield answers
