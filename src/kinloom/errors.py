"""Failures that a user can act on. Each message names the place, the cause and the remedy."""

import difflib
from collections.abc import Iterable


class KinloomError(Exception):
    exit_code = 1
    # Set when every MPI rank raises it, so that the job can end in order and say it once.
    on_every_rank = False


class UsageError(KinloomError):
    """A mistake in the command line or the config."""

    exit_code = 2


class DataError(KinloomError):
    """A fault in an input file. In the workflow it rejects that genome alone."""


class ToolError(KinloomError):
    """An outside program has failed."""


class MissingToolError(KinloomError):
    """An outside program is not installed, so trying again is pointless."""


class StoreError(KinloomError):
    """The store cannot be read or written as asked."""


class DamageError(StoreError):
    """A file of the store is missing or is not what was written. The next run makes it again."""


class OvertakenError(StoreError):
    """Another writer has changed the store."""


class SupersededError(KinloomError):
    """A job has outlived its run, and a later run has begun to write results."""

    exit_code = 0  # Snakemake deletes a failed job's outputs, which are now the later run's


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(word, list(choices), 1, cutoff)
    return f" Did you mean `{close[0]}`?" if close else ""
