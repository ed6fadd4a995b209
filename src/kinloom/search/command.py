"""Running an external search program as a black box: FASTA in, BLAST tabular out.

The engine `command` runs the user's own command line. `blast` and `diamond` build theirs.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinloom.errors import MissingToolError, ToolError
from kinloom.files import sha256_of
from kinloom.search.engine import Cutoff, Database, Sequences
from kinloom.search.hits import Hits, pack
from kinloom.search.tabular import parse_tabular

TARGETS_FILE = "targets.fa"
MAX_ERROR_CHARACTERS = 2000  # shown from the end of a program's stderr
PLACEHOLDER = re.compile(r"\{(targets|evalue|dbsize)\}")


def find_program(program: str, remedy: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise MissingToolError(f"`{program}` was not found, or is not executable. {remedy}")
    return str(Path(path).absolute())


def run_tool(command: Sequence[str], stdin: bytes = b"", folder: Path | None = None) -> bytes:
    # Some builds of BLAST report each call to NCBI unless told not to.
    environment = {"BLAST_USAGE_REPORT": "false", **os.environ}
    name = Path(command[0]).name
    try:
        process = subprocess.run(
            command, input=stdin, capture_output=True, cwd=folder, env=environment
        )
    except OSError as error:
        raise ToolError(f"{name} could not be started: {error.strerror}") from error
    if code := process.returncode:
        how = f"exit status {code}" if code > 0 else f"signal {-code}, {signal.strsignal(-code)}"
        message = process.stderr.decode(errors="replace").strip()[-MAX_ERROR_CHARACTERS:]
        raise ToolError(f"{name} failed ({how}): {message or 'it gave no message'}")
    return process.stdout


class ToolDatabase:
    """Targets in a scratch folder, and the command that searches them with queries on stdin."""

    def __init__(self, targets: Sequences, command: list[str]) -> None:
        self.targets, self.command = targets, command
        self.folder = Path(tempfile.mkdtemp(prefix="kinloom-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        (self.folder / TARGETS_FILE).write_bytes(targets.as_fasta("t"))

    def run(self, queries: bytes) -> bytes:
        # Running in the folder keeps spaces out of the paths, as BLAST cannot take them.
        return run_tool(self.command, queries, self.folder)

    def search(self, queries: Sequences) -> Hits:
        output = self.run(queries.as_fasta("q"))
        return parse_tabular(output, Path(self.command[0]).name, len(queries), len(self.targets))


class CommandEngine:
    """Any program that reads FASTA queries on stdin and writes BLAST tabular on stdout."""

    symmetric = False
    threaded = False
    block_residues = 20_000
    shard_residues = 8_000_000

    def __init__(self, command: str) -> None:
        self.words = shlex.split(command)
        self.known_uncapped = 0  # a query with up to this many targets has not hit a cap

    def version(self) -> str:
        """Checksums of the program and of the first file among its arguments, such as a script.

        There is no standard way to ask an arbitrary program for its version.
        """
        files = [self._program(), *map(Path, filter(os.path.isfile, self.words[1:]))][:2]
        return " ".join(f"{file.name} {sha256_of(file)[:12]}" for file in files)

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database:
        self._program()
        return _CommandDatabase(self, targets, cutoff)

    def _program(self) -> Path:
        remedy = "Install it, or correct the first word of the search command."
        return Path(find_program(self.words[0], remedy))


class _CommandDatabase(ToolDatabase):
    def __init__(self, engine: CommandEngine, targets: Sequences, cutoff: Cutoff) -> None:
        super().__init__(targets, engine.words)
        self.engine, self.cutoff = engine, cutoff
        path = self.folder / TARGETS_FILE
        values = {"targets": path, "evalue": cutoff.evalue, "dbsize": cutoff.database_size}
        self.command = [
            PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in engine.words
        ]

    def run(self, queries: bytes) -> bytes:
        return run_tool(self.command, queries)  # the user's relative paths start from the project

    def search(self, queries: Sequences) -> Hits:
        """Also checks the query with the most targets, where a cap would show first."""
        hits = super().search(queries)
        _, pairs = np.unique(pack(hits["query"], hits["target"]), return_index=True)
        counts = np.bincount(hits["query"][pairs], minlength=1)
        query = counts.argmax()
        if self.engine.known_uncapped < counts[query] < len(self.targets):
            rows = np.flatnonzero(hits["query"] == query)
            best = rows[[hits["bitscore"][rows].argmax()]]
            (target,) = self.targets.take(hits["target"][best])
            self._check_for_cap(queries.take(hits["query"][best]), target, int(counts[query]))
        return hits

    def _check_for_cap(self, query: Sequences, target: bytes, reported: int) -> None:
        """Raise if the program caps the number of targets that it reports for a query.

        `query` hit `reported` targets, among them `target`. It is searched again, against many
        more copies of that target. If the count is the same, it is a cap.
        """
        copies = Sequences.of([target] * (2 * reported + 10))
        hits = ToolDatabase.search(_CommandDatabase(self.engine, copies, self.cutoff), query)
        found = len(np.unique(hits["target"]))
        if found == reported:
            raise ToolError(
                f"the search command reports at most {found:,} of a query's targets, and a query "
                "has reached that cap, so hits would be lost. Lift it in the command: BLAST takes "
                "`-max_target_seqs 1000000`, and DIAMOND `-k0`."
            )
        self.engine.known_uncapped = max(self.engine.known_uncapped, reported, found - 1)
