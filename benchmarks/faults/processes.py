"""The processes that this one has started, and no others."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
NAP_SECONDS = 0.02
PATIENCE_SECONDS = 600


def adopt_orphans() -> None:
    """The jobs of a killed Snakemake then stay among our descendants."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def words(pid: int, of: str = "cmdline") -> list[str]:
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{of}").read_text(errors="replace").split("\0")[:-1]
    return []


def descendants(pid: int | None = None) -> list[int]:
    """Those that still run."""
    found = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid or os.getpid()}/task").iterdir():
            with suppress(OSError):
                for child in map(int, (thread / "children").read_text().split()):
                    found += [child, *descendants(child)] if words(child) else []
    return found


def kill(pids: Iterable[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def naps(waiting_for: str) -> Iterator[None]:
    """Counts naps and not the clock, so that a suspended campaign is not taken for a hang."""
    for _ in range(round(PATIENCE_SECONDS / NAP_SECONDS)):
        yield
        time.sleep(NAP_SECONDS)
    sys.exit(f"{waiting_for} hangs: {[words(pid)[:8] for pid in descendants()]}")


def wait_for_orphans() -> None:
    for _ in naps("a job that was left behind"):
        if not descendants():
            break
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
