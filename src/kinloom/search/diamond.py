"""DIAMOND, set up so that a pair's hits depend as little as possible on the rest of the batch."""

import tempfile
from pathlib import Path

from kinloom.search.command import TARGETS_FILE, ToolDatabase, find_program, run_tool
from kinloom.search.engine import Cutoff, Database, Sequences

REMEDY = "Install DIAMOND: `apt install diamond-aligner` or `conda install -c bioconda diamond`."
MODES = {"default": "--very-sensitive", "high": "--ultra-sensitive"}


class _DiamondDatabase(ToolDatabase):
    def run(self, queries: bytes) -> bytes:
        # DIAMOND 2.1 crashes on queries from stdin.
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".fa") as file:
            Path(file.name).write_bytes(queries)
            return run_tool([*self.command, "--query", file.name], folder=self.folder)


class DiamondEngine:
    symmetric = False
    threaded = True
    # Each call indexes the targets again, so blocks are large.
    block_residues = 8_000_000
    shard_residues = 32_000_000

    def __init__(self, sensitivity: str = "default") -> None:
        self.mode = MODES[sensitivity]

    def version(self) -> str:
        find_program("diamond", REMEDY)
        return run_tool(["diamond", "version"]).decode().strip()

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database:
        find_program("diamond", REMEDY)
        search = [
            *("diamond", "blastp", self.mode, "--threads", str(threads), "--quiet"),
            # Search the FASTA itself, because makedb refuses a peptide like GTGG as DNA.
            *("--db", TARGETS_FILE, "--ignore-warnings"),
            *("--evalue", str(cutoff.evalue), "--dbsize", str(cutoff.database_size)),
            *("--algo", "0", "--no-ranking", "-k0", "-c1"),
        ]
        return _DiamondDatabase(targets, search)
