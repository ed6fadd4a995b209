"""Any program that reads FASTA queries on stdin and writes BLAST tabular on stdout."""

import os
import re
import shlex
from pathlib import Path

from kinloom.files import sha256_of
from kinloom.search.engine import Cutoff, Database
from kinloom.search.sequences import Sequences
from kinloom.search.tools import TARGETS_FILE, ToolDatabase, find_program

PLACEHOLDER = re.compile(r"\{(targets|evalue|dbsize)\}")


class CommandEngine:
    symmetric = False
    threaded = False
    block_residues = 20_000
    shard_residues = 8_000_000

    def __init__(self, command: str) -> None:
        self.words = shlex.split(command)

    def version(self) -> str:
        """There is no common way to ask, so the bytes of the program, and of the first file among
        its arguments, which is the script if it is an interpreter, stand in for a version."""
        files = [self._program(), *map(Path, filter(os.path.isfile, self.words[1:]))][:2]
        return " ".join(f"{file.name} {sha256_of(file)[:12]}" for file in files)

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database:
        self._program()
        database = ToolDatabase(targets)
        values = {
            "targets": database.folder / TARGETS_FILE,
            "evalue": cutoff.evalue,
            "dbsize": cutoff.database_size,
        }
        database.command = [
            PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in self.words
        ]
        database.run_in = None  # the user's relative paths start from the project folder
        return database

    def _program(self) -> Path:
        remedy = "Install it, or mend the first word of the search command."
        return Path(find_program(self.words[0], remedy))
