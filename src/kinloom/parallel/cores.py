"""The cores that this process may use. Unlike `world`, importing this does not start MPI."""

import os


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
