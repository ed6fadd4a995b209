"""The task farm: a master hands out tasks on request, and one writer takes the results.

After Jackson and Hatcher's dynamic load balancing of BLAST. The master and the writer are
mostly sleeping threads of rank 0, so every core of the job works.
"""

import heapq
import logging
import operator
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache, partial
from queue import Empty, Queue
from typing import Any, Literal, Protocol, TypeVar

from kinloom.errors import ToolError
from kinloom.parallel.world import MAX_POLL_SECONDS, MPI, World, node_name, poll_interval, wait
from kinloom.progress import Advance, progress

log = logging.getLogger(__name__)


Balance = Literal["dynamic", "static"]

MAX_ATTEMPTS = 3
NODE_SUMMARY = (
    "{node}: {workers} workers, {blocks} blocks, {residues:,} residues, "
    "{busy_seconds:.1f} s busy, {idle_seconds:.1f} s idle"
)


class Task(Protocol):
    @property
    def cost(self) -> float: ...

    @property
    def residues(self) -> int: ...

    @property
    def shared(self) -> Callable[[], Any]:
        """A loader of what several tasks need. Tasks that share it return the same loader."""

    def payload(self) -> Any: ...


AnyTask = TypeVar("AnyTask", bound=Task)
Collect = Callable[[list[tuple[AnyTask, Any]]], None]


@dataclass
class Worker:
    node: str
    rank: int
    blocks: int = 0
    residues: int = 0
    busy_seconds: float = 0.0
    timeline: list[tuple[float, float]] = field(default_factory=list)  # each block's start and end


@dataclass
class Record:
    """What each worker and node did during one run of the farm."""

    balance: str
    workers: list[Worker]
    seconds: float = 0.0
    retries: int = 0

    def as_json(self) -> dict[str, Any]:
        summary = asdict(self)
        nodes: dict[str, Counter[str]] = defaultdict(Counter)
        for worker in summary["workers"]:
            worker["idle_seconds"] = self.seconds - worker["busy_seconds"]
            totals = ("blocks", "residues", "busy_seconds", "idle_seconds")
            nodes[worker["node"]].update({name: worker[name] for name in totals}, workers=1)
        return {**summary, "nodes": nodes}


@dataclass(frozen=True)
class _Assignment:
    worker: int
    task: int
    payload: Any
    shared: Any  # None if the rank has it already, from its last assignment


@dataclass(frozen=True)
class _Reply:
    worker: int
    task: int
    seconds: float
    result: Any
    error: Exception | None


class _ThreadPool:
    """The workers of one rank. Each assignment runs on a new thread and queues a reply."""

    def __init__(self, prepare: Callable[[Any], Any], work: Callable[[Any, Any], Any]) -> None:
        # Not SimpleQueue, whose get() can block for ever when a very short timeout runs out.
        self.replies: Queue[_Reply] = Queue()
        self._prepare, self._work = prepare, work

    def start(self, assignment: _Assignment) -> None:
        if assignment.shared is not None:
            # What several tasks need, such as a database. The first to take the lock prepares it.
            self._shared = threading.Lock(), cache(partial(self._prepare, assignment.shared))
        threading.Thread(target=self._run, args=(assignment, *self._shared), daemon=True).start()

    def _run(
        self, assignment: _Assignment, lock: threading.Lock, prepared: Callable[[], Any]
    ) -> None:
        started = time.monotonic()
        result, failure = None, None
        try:
            with lock:
                shared = prepared()
            result = self._work(shared, assignment.payload)
        except Exception as error:
            failure = error
        seconds = time.monotonic() - started
        self.replies.put(_Reply(assignment.worker, assignment.task, seconds, result, failure))


def run_farm(
    world: World,
    tasks: Sequence[AnyTask],
    *,
    prepare: Callable[[Any], Any],
    work: Callable[[Any, Any], Any],
    collect: Collect[AnyTask],
    workers: int,
    balance: Balance,
    label: str,
) -> Record:
    """Run `work(prepare(task.shared()), task.payload())` for rank 0's tasks, in their order.

    Every rank calls this and brings `workers` workers. `collect` runs on rank 0 with whatever
    has finished since its last call. A task that raises ToolError is tried again; when the farm
    gives up, results already under way are still collected.
    """
    places = world.comm.allgather([(node_name(), world.rank)] * workers)
    record = Record(balance, [Worker(*place) for rank in places for place in rank])
    pool = _ThreadPool(prepare, work)
    with world.failing_together():
        if world.is_root:
            with progress(label, sum(task.cost for task in tasks)) as advance:
                _Master(world, pool, tasks, record, collect).run(advance)
        else:
            _relay(world, pool, workers)
    for node, totals in record.as_json()["nodes"].items():
        log.info(NODE_SUMMARY.format(node=node, **totals))
    return record


def _receive(world: World) -> list[Any]:
    # The first probe may only start MPI's progress engine, and miss a message that has arrived.
    message = world.comm.improbe() or world.comm.improbe()
    return [message.recv()] if message else []


def _relay(world: World, pool: _ThreadPool, workers: int) -> None:
    """Pass the master's assignments to this rank's threads, and replies back, until it stops."""
    busy, waiting_since = 0, time.monotonic()
    while True:
        for assignment in _receive(world):
            if assignment is None:
                return
            pool.start(assignment)
            busy += 1
        timeout = poll_interval(waiting_since)
        with suppress(Empty):
            reply = pool.replies.get(timeout=None if busy == workers else timeout)
            wait(world.comm.isend(reply, dest=0))
            busy, waiting_since = busy - 1, time.monotonic()


class _Writer(threading.Thread):
    """Collects on a thread of its own, so that a slow disk does not hold up the master."""

    def __init__(self, collect: Collect, backlog: int) -> None:
        super().__init__(daemon=True)
        self.queue: Queue[tuple[Task, Any] | None] = Queue(backlog)  # None ends the thread
        self.error: Exception | None = None
        self._collect = collect

    def run(self) -> None:
        while True:
            arrived = [self.queue.get()]
            arrived += [self.queue.get() for _ in range(self.queue.qsize())]
            finished = [item for item in arrived if item]
            try:
                if finished and not self.error:
                    self._collect(finished)
            except Exception as error:
                self.error = error
            if arrived[-1] is None:
                return


def _split_evenly(tasks: Sequence[Task], workers: int) -> list[deque[int]]:
    """The static balance: each task, costliest first, goes to the worker with the least load."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    loads = [(0.0, worker) for worker in range(workers)]
    for number in sorted(range(len(tasks)), key=lambda number: -tasks[number].cost):
        load, worker = loads[0]
        heapq.heapreplace(loads, (load + tasks[number].cost, worker))
        shares[worker].append(number)
    return [deque(sorted(share)) for share in shares]


class _Master:
    """Gives each idle worker its next task, and passes the results to the writer."""

    def __init__(
        self,
        world: World,
        pool: _ThreadPool,
        tasks: Sequence[Task],
        record: Record,
        collect: Collect,
    ) -> None:
        self.world, self.pool, self.tasks, self.record = world, pool, tasks, record
        count = len(record.workers)
        self.writer = _Writer(collect, 2 * count)
        one_queue_for_all = [deque(range(len(tasks)))] * count
        self.queues = (
            _split_evenly(tasks, count) if record.balance == "static" else one_queue_for_all
        )
        # Every rank's first worker comes before any second one, to spread a short job over nodes.
        ranks = [worker.rank for worker in record.workers]
        self.idle = sorted(range(count), key=lambda worker: worker - ranks.index(ranks[worker]))
        self.shared_on_rank: dict[int, Callable[[], Any]] = {}
        self.load = lru_cache(maxsize=1)(operator.call)  # ranks ask for the same input in turn
        self.pending_sends: list[MPI.Request] = []
        self.failures: dict[int, list[str]] = defaultdict(list)  # the nodes on which each failed
        self.error: Exception | None = None
        self.started = time.monotonic()

    def run(self, advance: Advance) -> None:
        self.writer.start()
        self._assign_tasks()
        while len(self.idle) < len(self.queues):
            for reply in self._replies():
                self._handle_reply(reply, advance)
                self._assign_tasks()
        self.record.seconds = time.monotonic() - self.started
        for rank in range(1, self.world.size):
            self._post(None, rank)
        for request in self.pending_sends:
            wait(request)
        self.writer.queue.put(None)
        self.writer.join()
        if error := self.error or self.writer.error:
            raise error

    def _replies(self) -> list[_Reply]:
        self.pending_sends = [request for request in self.pending_sends if not request.Test()]
        replies = _receive(self.world)
        timeout: float | None = None  # with one rank, only the local threads can reply
        if self.world.size > 1:
            timeout = 0 if replies or self.pending_sends else MAX_POLL_SECONDS
        with suppress(Empty):
            replies.append(self.pool.replies.get(timeout=timeout))
        return replies

    def _may_take_next(self, worker: int) -> bool:
        """A failed task goes to another node while there is one, as the fault may be the node's."""
        if not self.queues[worker]:
            return False
        failed_on = self.failures.get(self.queues[worker][0], [])
        if self.record.workers[worker].node not in failed_on or self.record.balance == "static":
            return True
        return all(other.node in failed_on for other in self.record.workers)

    def _assign_tasks(self) -> None:
        for worker in list(self.idle):
            if self._may_take_next(worker) and not (self.error or self.writer.error):
                self.idle.remove(worker)
                self._send(worker, self.queues[worker].popleft())

    def _send(self, worker: int, number: int) -> None:
        task, rank = self.tasks[number], self.record.workers[worker].rank
        shared = None
        if self.shared_on_rank.get(rank) is not task.shared:
            self.shared_on_rank[rank], shared = task.shared, self.load(task.shared)
        assignment = _Assignment(worker, number, task.payload(), shared)
        if rank == 0:
            self.pool.start(assignment)
        else:
            self._post(assignment, rank)

    def _post(self, assignment: _Assignment | None, rank: int) -> None:
        # Never wait here: the rank may itself be waiting to deliver a reply.
        self.pending_sends.append(self.world.comm.isend(assignment, dest=rank))

    def _handle_reply(self, reply: _Reply, advance: Advance) -> None:
        task, worker = self.tasks[reply.task], self.record.workers[reply.worker]
        self.idle.append(reply.worker)
        worker.busy_seconds += reply.seconds
        if reply.error is None:
            ended = time.monotonic() - self.started
            worker.blocks += 1
            worker.residues += task.residues
            worker.timeline.append((round(ended - reply.seconds, 3), round(ended, 3)))
            self.writer.queue.put((task, reply.result))
            advance(task.cost)
            return
        self.failures[reply.task].append(worker.node)
        if isinstance(reply.error, ToolError) and len(self.failures[reply.task]) < MAX_ATTEMPTS:
            log.warning(
                "A block failed on %s and will be tried again: %s", worker.node, reply.error
            )
            self.record.retries += 1
            self.queues[reply.worker].appendleft(reply.task)
        else:
            self.error = self.error or reply.error
