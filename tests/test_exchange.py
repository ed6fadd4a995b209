"""The exchange on real ranks. Each rank can work out every other's data, and checks its own."""

import sys

import numpy as np
import pytest


def data_of(rank, size):
    random = np.random.default_rng(rank)
    count = 0 if rank == 1 else 300 + 50 * rank
    return random.integers(0, 999, (count, 3), np.int16), random.integers(0, size, count)


def check_on_this_rank():
    from kinloom.parallel.exchange import Numbering, Route, add_up, share_with_all, traffic
    from kinloom.parallel.world import start

    world = start(1)
    everyone = [data_of(rank, world.size) for rank in range(world.size)]
    all_rows, all_destinations = (np.concatenate(part) for part in zip(*everyone, strict=True))
    rows, destinations = everyone[world.rank]
    expected = all_rows[all_destinations == world.rank]

    route = Route(world, destinations)
    received = route.send(rows)
    assert received.dtype == rows.dtype and np.array_equal(received, expected)
    assert traffic.bytes_sent == rows[destinations != world.rank].nbytes
    assert np.array_equal(route.reply(received.sum(axis=1) / 2), rows.sum(axis=1) / 2)

    lengths = rows[:, 0].astype(np.int64) % 4
    ragged = route.send_ragged(rows.repeat(lengths, axis=0), lengths)
    assert np.array_equal(ragged, expected.repeat(expected[:, 0] % 4, axis=0))

    assert np.array_equal(share_with_all(world, rows), all_rows)
    assert np.array_equal(add_up(world, rows.sum(axis=0)), all_rows.sum(axis=0))
    wanted = np.random.default_rng(world.rank).integers(0, len(all_rows), 200)
    assert np.array_equal(Numbering(world, len(rows)).fetch(rows, wanted), all_rows[wanted])
    assert Route(world, destinations[:0]).send(rows[:0]).shape == (0, 3)
    print("checked")


@pytest.mark.parametrize(("ranks", "buffer"), [(1, 1 << 20), (2, 1 << 20), (3, 100)])
def test_exchange(ranks, buffer):
    from support.programs import run

    limit = {"KINLOOM_BUFFER_BYTES": str(buffer)}
    finished = run(sys.executable, "-m", "mpi4py", __file__, ranks=ranks, env=limit)
    assert finished.stdout.count("checked") == ranks


if __name__ == "__main__":
    check_on_this_rank()
