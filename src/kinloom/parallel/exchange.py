"""The all-to-all exchange. Every function here is collective: all ranks call it together.

Rows are the entries of an array along its first axis, of one type and width on every rank.
"""

import math
import os
from dataclasses import dataclass

import numpy as np
from mpi4py import MPI

from kinloom.kernels.radix import bucket_order, offsets_of, ragged_indices
from kinloom.parallel.world import World, wait

# The maximum that a rank sends or receives in one MPI call. Results do not depend on it.
BUFFER_BYTES = int(os.environ.get("KINLOOM_BUFFER_BYTES", 1 << 23))


@dataclass
class Traffic:
    bytes_sent: int = 0  # to other ranks, since this process started


traffic = Traffic()


def add_up(world: World, values: np.ndarray | int) -> np.ndarray:
    """The sum over ranks of an integer, or of an array of them."""
    total = np.array(values, np.int64)
    wait(world.comm.Iallreduce(MPI.IN_PLACE, total))
    return total


def _as_bytes(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(-1).view(np.uint8)


def exchange(world: World, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Send the first counts[0] rows to rank 0, the next counts[1] to rank 1, and so on.

    Returns the rows received, in order of their source, and how many came from each.
    """
    if world.size == 1:
        return rows, counts
    # Each count travels with the sender's largest, so that all agree on the number of rounds.
    sent_counts = np.column_stack([counts, np.full(world.size, counts.max())]).astype(np.int64)
    received_counts = np.empty_like(sent_counts)
    wait(world.comm.Ialltoall(sent_counts, received_counts))
    received = np.empty((received_counts[:, 0].sum(), *rows.shape[1:]), rows.dtype)
    row_bytes = rows.itemsize * math.prod(rows.shape[1:])
    outgoing = np.split(_as_bytes(np.ascontiguousarray(rows)), np.cumsum(counts[:-1]) * row_bytes)
    incoming = np.split(_as_bytes(received), np.cumsum(received_counts[:-1, 0]) * row_bytes)
    incoming[world.rank][:] = outgoing[world.rank]
    incoming[world.rank] = outgoing[world.rank] = np.empty(0, np.uint8)
    traffic.bytes_sent += sum(map(len, outgoing))

    share = max(1, BUFFER_BYTES // world.size)
    for start in range(0, received_counts[:, 1].max() * row_bytes, share):
        parts = [part[start : start + share] for part in outgoing]
        places = [place[start : start + share] for place in incoming]
        sizes = [len(place) for place in places]
        arrived = np.empty(sum(sizes), np.uint8)
        world.comm.Alltoallv([np.concatenate(parts), [len(p) for p in parts]], [arrived, sizes])
        for place, part in zip(places, np.split(arrived, np.cumsum(sizes[:-1])), strict=True):
            place[:] = part
    return received, received_counts[:, 0]


def share_with_all(world: World, rows: np.ndarray) -> np.ndarray:
    """Every rank's rows, in order of rank."""
    parts = []
    for source in range(world.size):
        part = rows
        count = int(add_up(world, len(rows) if source == world.rank else 0))
        if source != world.rank:
            part = np.empty((count, *rows.shape[1:]), rows.dtype)
        part = np.ascontiguousarray(part)
        data = _as_bytes(part)
        for start in range(0, len(data), BUFFER_BYTES):
            world.comm.Bcast(data[start : start + BUFFER_BYTES], source)
        parts.append(part)
    traffic.bytes_sent += rows.nbytes * (world.size - 1)
    return np.concatenate(parts)


class Route:
    """Sends each row to its destination rank, and can bring an answer to each row back."""

    def __init__(self, world: World, destinations: np.ndarray) -> None:
        self.world = world
        self.order, self.offsets = bucket_order(destinations, world.size)
        self._received_counts = np.zeros(world.size, np.int64)

    def send(self, rows: np.ndarray) -> np.ndarray:
        if self.world.size == 1:
            return rows
        received, self._received_counts = exchange(
            self.world, rows.take(self.order, axis=0), np.diff(self.offsets)
        )
        return received

    def send_ragged(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Like `send`, where each item is as many consecutive rows as its length."""
        if self.world.size == 1:
            return rows
        ordered = rows.take(ragged_indices(offsets_of(lengths), self.order), axis=0)
        counts = np.diff(offsets_of(lengths[self.order])[self.offsets])
        return exchange(self.world, ordered, counts)[0]

    def reply(self, answers: np.ndarray) -> np.ndarray:
        """Given an answer for each row received, the answers to the rows sent, in their order."""
        if self.world.size == 1:
            return answers
        returned, _ = exchange(self.world, answers, self._received_counts)
        in_order = np.empty_like(returned)
        in_order[self.order] = returned
        return in_order


class Numbering:
    """Numbers the rows of a table that is spread over the ranks, in order of rank."""

    def __init__(self, world: World, count: int) -> None:
        self.world = world
        self.offsets = offsets_of(add_up(world, count * (np.arange(world.size) == world.rank)))
        self.first = int(self.offsets[world.rank])
        self.own = np.arange(self.first, self.first + count)

    def owners(self, numbers: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets[1:], numbers, side="right")

    def fetch(self, table: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The rows with these numbers, where `table` is this rank's part."""
        if self.world.size == 1:
            return table.take(numbers, axis=0)
        route = Route(self.world, self.owners(numbers))
        return route.reply(table.take(route.send(numbers) - self.first, axis=0))
