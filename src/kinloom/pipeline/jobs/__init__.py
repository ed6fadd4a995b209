"""One module for each rule's job. `kinloom step JOB ARGUMENT...` calls that module's `run`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    threads: int | None = None
    ranks: int | None = None
    memory_mb: int | None = None  # for each rank
