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
from dataclasses import dataclass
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

    def __init__(self, targets: Sequences) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="kinloom-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        (self.folder / TARGETS_FILE).write_bytes(targets.as_fasta("t"))
        self._targets = len(targets)
        self.command: list[str] = []
        # Running in the folder keeps spaces out of the paths, as BLAST cannot take them.
        self.working_folder: Path | None = self.folder

    def run(self, queries: bytes) -> bytes:
        return run_tool(self.command, queries, self.working_folder)

    def search(self, queries: Sequences) -> Hits:
        output = self.run(queries.as_fasta("q"))
        return parse_tabular(output, Path(self.command[0]).name, len(queries), self._targets)


class CommandEngine:
    """Any program that reads FASTA queries on stdin and writes BLAST tabular on stdout."""

    symmetric = False
    threaded = False
    block_residues = 20_000
    shard_residues = 8_000_000

    def __init__(self, command: str) -> None:
        self.words = shlex.split(command)
        self._known_uncapped = 0  # a query with up to this many targets has not hit a cap

    def version(self) -> str:
        """Checksums of the program and of the first file among its arguments, such as a script.

        There is no standard way to ask an arbitrary program for its version.
        """
        files = [self._program(), *map(Path, filter(os.path.isfile, self.words[1:]))][:2]
        return " ".join(f"{file.name} {sha256_of(file)[:12]}" for file in files)

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database:
        self._program()
        return _CommandDatabase(self, self._database(targets, cutoff), targets, cutoff)

    def check_for_cap(self, query: bytes, target: bytes, reported: int, cutoff: Cutoff) -> None:
        """Raise if the program caps the number of targets that it reports for a query.

        `query` hit `reported` targets, among them `target`. It is searched again, against many
        more copies of that target. If the count is the same, it is a cap.
        """
        if reported <= self._known_uncapped:
            return
        copies = Sequences.of([target] * (2 * reported + 10))
        hits = self._database(copies, cutoff).search(Sequences.of([query]))
        found = len(np.unique(hits["target"]))
        if found == reported:
            raise ToolError(
                f"the search command reports at most {found:,} of a query's targets, and a query "
                "has reached that cap, so hits would be lost. Lift it in the command: BLAST takes "
                "`-max_target_seqs 1000000`, and DIAMOND `-k0`."
            )
        self._known_uncapped = max(self._known_uncapped, reported, found - 1)

    def _database(self, targets: Sequences, cutoff: Cutoff) -> ToolDatabase:
        database = ToolDatabase(targets)
        values = {
            "targets": database.folder / TARGETS_FILE,
            "evalue": cutoff.evalue,
            "dbsize": cutoff.database_size,
        }
        database.command = [
            PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in self.words
        ]
        database.working_folder = None  # the user's relative paths start from the project folder
        return database

    def _program(self) -> Path:
        remedy = "Install it, or correct the first word of the search command."
        return Path(find_program(self.words[0], remedy))


@dataclass(frozen=True)
class _CommandDatabase:
    """After each search, checks the query with the most targets, where a cap would show first."""

    engine: CommandEngine
    tool: ToolDatabase
    targets: Sequences
    cutoff: Cutoff

    def search(self, queries: Sequences) -> Hits:
        hits = self.tool.search(queries)
        _, pairs = np.unique(pack(hits["query"], hits["target"]), return_index=True)
        counts = np.bincount(hits["query"][pairs], minlength=1)
        query = counts.argmax()
        if 0 < counts[query] < len(self.targets):
            rows = np.flatnonzero(hits["query"] == query)
            best = rows[[hits["bitscore"][rows].argmax()]]
            (letters,) = queries.take(hits["query"][best])
            (target,) = self.targets.take(hits["target"][best])
            self.engine.check_for_cap(letters, target, int(counts[query]), self.cutoff)
        return hits
