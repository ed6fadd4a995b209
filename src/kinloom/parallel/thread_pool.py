"""The worker threads of one rank of the farm, and the messages that they take and give."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Queue
from typing import Any


@dataclass(frozen=True)
class Order:
    worker: int
    task: int
    payload: Any
    shared: Any  # None while it is still the last one sent to this rank


@dataclass(frozen=True)
class Reply:
    worker: int
    task: int
    seconds: float
    result: Any
    error: Exception | None


class _Shared:
    """Prepared by the first worker that needs it, and dropped with the last."""

    def __init__(self, prepare: Callable[[Any], Any], raw: Any) -> None:
        self._prepare, self._raw = prepare, raw
        self._prepared: Any = None
        self._lock = threading.Lock()

    def get(self) -> Any:
        with self._lock:
            if self._prepared is None:
                self._prepared = self._prepare(self._raw)
            return self._prepared


class Crew:
    def __init__(self, prepare: Callable[[Any], Any], work: Callable[[Any, Any], Any]) -> None:
        # Not SimpleQueue, whose get() can block for ever when a very short timeout runs out.
        self.replies: Queue[Reply] = Queue()
        self._prepare, self._work = prepare, work
        self._shared = _Shared(prepare, None)

    def start(self, order: Order) -> None:
        if order.shared is not None:
            self._shared = _Shared(self._prepare, order.shared)
        threading.Thread(target=self._carry_out, args=(order, self._shared), daemon=True).start()

    def _carry_out(self, order: Order, shared: _Shared) -> None:
        started = time.monotonic()
        result, failure = None, None
        try:
            result = self._work(shared.get(), order.payload)
        except Exception as error:
            failure = error
        seconds = time.monotonic() - started
        self.replies.put(Reply(order.worker, order.task, seconds, result, failure))
