"""A disk cache of compiled kernels that is safe when many ranks and jobs start together.

Numba's own cache numbers a function's signatures in an index that it rewrites without a lock, so
two processes can leave one signature pointing at the other's code. It also falls back to writing
beside the source. Here each signature is one checksummed file under its own name. A lock spares
the others from compiling the same kernel, but no result depends on it.
"""

import fcntl
import functools
import hashlib
import logging
import pickle
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from kinloom.files import atomic

log = logging.getLogger(__name__)

# Then a process compiles without the lock, whose holder may be suspended or on a failed node.
MAX_WAIT_SECONDS = 60
LOCK_POLL_SECONDS = 0.05
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def _log_once(level: int, message: str) -> None:
    log.log(level, message)


def _read(path: Path, signature: Any, context: Any) -> CompileResult | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    stored_signature, code = pickle.loads(payload)
    return CompileResult._rebuild(context, *code) if stored_signature == signature else None


class KernelCache(NullCache):
    """Numba calls `load_overload`, and on a miss compiles and calls `save_overload`.

    The file lock is held from one call to the other. Numba runs them on one thread at a time.
    """

    def __init__(self, function: Callable[..., Any], root: Path, sources_key: str) -> None:
        code = function.__code__
        self._root, self._folder = root, root / sources_key
        self._name = f"{code.co_name}-{code.co_firstlineno}"
        self._captured = [cell.cell_contents for cell in function.__closure__ or ()]
        self._lock = ExitStack()

    def _path(self, signature: Any, context: Any) -> Path:
        key = repr((signature, context.codegen().magic_tuple(), self._captured))
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def _acquire_lock(self, path: Path) -> None:
        self._lock.close()  # still held if the last attempt to compile was interrupted
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        with suppress(OSError):  # the folder may not be written, or its file system has no locks
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = self._lock.enter_context(path.with_suffix(".lock").open("a"))
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(LOCK_POLL_SECONDS)

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        path = self._path(signature, context)
        if (found := _read(path, signature, context)) is None:
            notice = f"Compiling kernels for this processor, once; they are kept in {self._root}"
            _log_once(logging.INFO, notice)
            self._acquire_lock(path)
            if (found := _read(path, signature, context)) is not None:
                self._lock.close()
        return found

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        with self._lock:
            if compiled.library.has_dynamic_globals:  # addresses valid only in this process
                _log_once(logging.WARNING, f"The kernel {self._name} cannot be kept")
                return
            payload = dumps((signature, compiled._reduce()))
            try:
                with atomic(self._path(signature, compiled.target_context)) as draft:
                    draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            except OSError as error:
                _log_once(
                    logging.WARNING,
                    f"Kernels cannot be kept in {self._root} ({error.strerror}), so each job "
                    "compiles them again. Set KINLOOM_CACHE to a folder that you may write.",
                )
