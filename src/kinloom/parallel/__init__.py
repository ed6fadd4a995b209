"""MPI start-up, the task farm, the all-to-all exchange and threads.

Importing `world`, `farm` or `exchange` starts MPI. Importing the package alone does not.
"""

import os


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
