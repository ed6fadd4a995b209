"""The ranks and threads of one job. One rank runs the same code as many."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import mpi4py

from kinloom.errors import KinloomError, UsageError
from kinloom.parallel import usable_cores

mpi4py.rc.thread_level = "funneled"  # only the main thread calls MPI

from mpi4py import MPI  # noqa: E402

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

LAUNCHER_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
LONGEST_NAP_SECONDS = 0.005


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def library_name() -> str:
    vendor, version = MPI.get_vendor()
    return f"{vendor} {'.'.join(map(str, version))}"


def wait(request: MPI.Request) -> None:
    """Wait without spinning: a blocking MPI call would take a whole core."""
    started = time.monotonic()
    while not request.Test():
        time.sleep(min((time.monotonic() - started) / 8, LONGEST_NAP_SECONDS))


@dataclass(frozen=True)
class World:
    comm: MPI.Intracomm
    threads: int

    @property
    def rank(self) -> int:
        return self.comm.rank

    @property
    def size(self) -> int:
        return self.comm.size

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    def split(self, group: int) -> "World":
        return World(MPI.Intracomm(self.comm.Split(group)), self.threads)

    def barrier(self) -> None:
        wait(self.comm.Ibarrier())

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `function` on this rank's threads; results keep the order of `items`."""
        if self.threads == 1:  # another thread would have a heap of its own
            return list(map(function, items))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(function, items))

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """Raise on every rank if the block raises on any. It must leave no rank waiting."""
        failure = None
        try:
            yield
        except KinloomError as error:
            failure = error
        self.barrier()
        for reported in self.comm.allgather(failure):
            if reported is not None:
                reported.on_every_rank = True
                raise reported

    def on_root(self, function: Callable[[], Result]) -> Result:
        """Run `function` on rank 0 alone, and give every rank its result or its error."""
        with self.failing_together():
            result = function() if self.is_root else None
        return self.comm.bcast(result)


def start(threads: int | None = None, ranks: int | None = None) -> World:
    """Join the job. `ranks` is how many were asked for; threads default to a share of the node."""
    comm = MPI.COMM_WORLD
    if comm.rank > 0:
        logging.getLogger("kinloom").setLevel(logging.ERROR)
    if ranks is None and comm.size == 1:
        ranks = max(int(os.environ.get(name, 1)) for name in LAUNCHER_SIZES)
    if ranks is not None and comm.size != ranks:
        raise UsageError(
            f"{ranks} MPI ranks were asked for, but this job has {comm.size}. The launcher does "
            f"not match the MPI library ({library_name()}) or was not given the rank count. With "
            "the bundled MPICH, use the mpiexec beside kinloom, or `srun --mpi=pmi2 -n RANKS`. "
            "With your site's MPI, set both MPI4PY_LIBMPI and KINLOOM_MPIEXEC."
        )
    places = comm.allgather((node_name(), usable_cores()))
    if threads is None:
        neighbours = sum(node == node_name() for node, _ in places)
        threads = max(1, min(usable_cores(), (os.cpu_count() or 1) // neighbours))
    for rank, (node, cores) in enumerate(places):
        log.info("Rank %d of %d on %s: %d threads, %d cores", rank, comm.size, node, threads, cores)
    return World(comm, threads)
