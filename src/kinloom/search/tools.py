"""Running an outside search program as a black box: FASTA in, BLAST tabular out."""

import io
import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinloom.errors import MissingToolError, ToolError
from kinloom.search.engine import HIT_COLUMNS, Hits
from kinloom.search.hits import no_hits
from kinloom.search.sequences import Sequences

TARGETS_FILE = "targets.fa"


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
        ended = subprocess.run(
            command, input=stdin, capture_output=True, cwd=folder, env=environment
        )
    except OSError as error:
        raise ToolError(f"{name} could not be started: {error.strerror}") from error
    if code := ended.returncode:
        how = f"exit status {code}" if code > 0 else f"signal {-code}, {signal.strsignal(-code)}"
        message = ended.stderr.decode(errors="replace").strip()[-2000:]
        raise ToolError(f"{name} failed ({how}): {message or 'it gave no message'}")
    return ended.stdout


def parse_tabular(text: bytes, program: str, queries: int, targets: int) -> Hits:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(b"#")]
    if not lines:
        return no_hits()
    table = b"\n" + b"\n".join(lines)
    numbers = table.replace(b"\nq", b"\n").replace(b"\tt", b"\t")
    try:
        if len(table) - len(numbers) != 2 * len(lines):
            raise ValueError("a line does not start with a query's ID and a target's")
        rows = np.loadtxt(io.BytesIO(numbers), list(HIT_COLUMNS.items()), delimiter="\t", ndmin=1)
        for column, count in (("query", queries), ("target", targets)):
            if rows[column].min() < 0 or rows[column].max() >= count:
                raise ValueError(f"it names a {column} that it was not given")
        if not (rows["evalue"] >= 0).all() or not np.isfinite(rows["bitscore"]).all():
            raise ValueError("an E-value or score is not a number")
    except ValueError as error:
        raise ToolError(
            f"{program} did not write the 12 columns of BLAST's -outfmt 6 with the IDs it was "
            f"given: {error}. Its output begins: {lines[0][:200].decode(errors='replace')}"
        ) from error
    return {name: rows[name].copy() for name in HIT_COLUMNS}


class ToolDatabase:
    """Targets in a scratch folder, and the command that searches them with queries on stdin."""

    def __init__(self, targets: Sequences) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="kinloom-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        (self.folder / TARGETS_FILE).write_bytes(targets.as_fasta("t"))
        self._targets = len(targets)
        self.command: list[str] = []
        # Inside the folder, names are short and have no spaces, which BLAST cannot take.
        self.run_in: Path | None = self.folder

    def run(self, queries: bytes) -> bytes:
        return run_tool(self.command, queries, self.run_in)

    def search(self, queries: Sequences) -> Hits:
        output = self.run(queries.as_fasta("q"))
        return parse_tabular(output, Path(self.command[0]).name, len(queries), self._targets)
