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

# Where MPI launchers state how many ranks they started.
RANK_COUNT_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
MAX_POLL_SECONDS = 0.005


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def library_name() -> str:
    vendor, version = MPI.get_vendor()
    return f"{vendor} {'.'.join(map(str, version))}"


def poll_interval(waiting_since: float) -> float:
    """How long to sleep between polls: a share of the wait so far, so short waits stay short."""
    return min((time.monotonic() - waiting_since) / 8, MAX_POLL_SECONDS)


def wait(request: MPI.Request) -> None:
    """Wait without spinning: a blocking MPI call would take a whole core."""
    started = time.monotonic()
    while not request.Test():
        time.sleep(poll_interval(started))


@dataclass(frozen=True)
class World:
    """An MPI communicator, and the number of threads that each of its ranks may use."""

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
        if self.threads == 1:  # a worker thread would cost a second malloc arena
            return list(map(function, items))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(function, items))

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """If the block raises a KinloomError on any rank, raise it on all of them.

        A rank that fails must not leave another waiting in a collective call inside the block.
        """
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
        ranks = max(int(os.environ.get(name, 1)) for name in RANK_COUNT_VARIABLES)
    if ranks is not None and comm.size != ranks:
        error = UsageError(
            f"{ranks} MPI ranks were asked for, but this job has {comm.size}. The launcher does "
            f"not match the MPI library ({library_name()}) or was not given the rank count. With "
            "the bundled MPICH, use the mpiexec beside kinloom, or `srun --mpi=pmi2 -n RANKS`. "
            "With your site's MPI, set both MPI4PY_LIBMPI and KINLOOM_MPIEXEC."
        )
        error.on_every_rank = True  # an abort could lose the message
        raise error
    nodes_and_cores = comm.allgather((node_name(), usable_cores()))
    if threads is None:
        ranks_on_node = sum(node == node_name() for node, _ in nodes_and_cores)
        threads = max(1, min(usable_cores(), (os.cpu_count() or 1) // ranks_on_node))
    for rank, (node, cores) in enumerate(nodes_and_cores):
        log.info("Rank %d of %d on %s: %d threads, %d cores", rank, comm.size, node, threads, cores)
    return World(comm, threads)
