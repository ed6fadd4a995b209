"""Vertex names, spread over the ranks in order: shorter first, so that integers sort by value."""

from bisect import bisect_left

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinloom.graph.dictionary import Dictionary
from kinloom.graph.texts import as_texts, joined, name_order
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.exchange import Numbering, Route, add_up
from kinloom.parallel.world import World

SAMPLES_PER_RANK = 256


def _key(name: bytes) -> tuple[int, bytes]:
    return len(name), name


def inverse(order: np.ndarray) -> np.ndarray:
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def _carry(route: Route, names: pa.Array) -> pa.Array:
    lengths = pc.binary_length(names).to_numpy()
    letters = route.send_ragged(joined(names), lengths)
    return as_texts(offsets_of(route.send(lengths)), letters)


def _owners(world: World, names: pa.Array) -> np.ndarray:
    """A sample sort's ranges, so that ranks hold about as many names each."""
    if world.size == 1:
        return np.zeros(len(names), np.int64)
    order = name_order(names)
    ordered = names.take(order)
    step = max(1, int(add_up(world, len(names))) // (SAMPLES_PER_RANK * world.size))
    samples = world.comm.allgather(ordered[::step].to_pylist())
    keys = sorted({_key(name) for sample in samples for name in sample})
    splitters = [keys[len(keys) * rank // world.size] for rank in range(1, world.size)]
    cuts = [bisect_left(ordered, key, key=lambda name: _key(name.as_py())) for key in splitters]
    return np.searchsorted(cuts, inverse(order), "right")


class Names:
    def __init__(self, world: World, seen: pa.Array) -> None:
        """Collective. `seen` holds the distinct names in this rank's edges, as large_binary."""
        self.world = world
        self._route = Route(world, _owners(world, seen))
        received = Dictionary()
        choice = received.number(_carry(self._route, seen))
        order = name_order(received.names)
        self.own = received.names.take(order)
        self.numbering = Numbering(world, len(order))
        self.count = int(self.numbering.offsets[-1])
        self._places = inverse(order)[choice]

    def for_seen(self, own_values: np.ndarray) -> np.ndarray:
        """Given a value for each own vertex, the value of each vertex seen."""
        return self._route.reply(own_values[self._places])

    def add_up_seen(self, seen_values: np.ndarray) -> np.ndarray:
        """For each own vertex, the sum of its values over the ranks that saw it."""
        totals = np.bincount(self._places, self._route.send(seen_values), len(self.own))
        return totals.astype(np.int64)

    def number_of(self, name: str) -> int | None:
        wanted = pa.scalar(name.encode(errors="surrogateescape"), pa.large_binary())
        place = pc.index(self.own, wanted).as_py()
        found = int(add_up(self.world, 0 if place < 0 else self.numbering.first + place + 1))
        return found - 1 if found else None

    def of(self, numbers: np.ndarray) -> pa.Array:
        if self.world.size == 1:
            return self.own.take(numbers)
        # Asking once for each keeps a popular vertex from swamping the rank that holds its name.
        numbers, choice = np.unique(numbers, return_inverse=True)
        there = Route(self.world, self.numbering.owners(numbers))
        asked = there.send(numbers) - self.numbering.first
        back = Route(self.world, there.send(np.full(len(numbers), self.world.rank)))
        return _carry(back, self.own.take(asked)).take(choice)
