"""NCBI BLAST+: blastp, or blastn for nucleotides."""

from kinloom.search.command import TARGETS_FILE, ToolDatabase, find_program, run_tool
from kinloom.search.engine import Cutoff, Database, Sequences

REMEDY = "Install BLAST+: `apt install ncbi-blast+` or `conda install -c bioconda blast`."


class BlastEngine:
    symmetric = False
    threaded = False

    def __init__(self, nucleotide: bool = False) -> None:
        self.program, self.kind = ("blastn", "nucl") if nucleotide else ("blastp", "prot")
        self.block_residues = 1_000_000 if nucleotide else 20_000
        self.shard_residues = 500_000_000 if nucleotide else 8_000_000

    def _check(self) -> None:
        find_program(self.program, REMEDY)
        find_program("makeblastdb", REMEDY)

    def version(self) -> str:
        self._check()
        return run_tool([self.program, "-version"]).decode().partition("\n")[0].replace(":", "")

    def prepare(self, targets: Sequences, cutoff: Cutoff, threads: int) -> Database:
        self._check()
        search = [
            *(self.program, "-db", TARGETS_FILE, "-outfmt", "6"),
            *("-evalue", str(cutoff.evalue), "-dbsize", str(cutoff.database_size)),
            *("-max_target_seqs", str(max(len(targets), 5))),  # fewer than 5 draws a warning
        ]
        database = ToolDatabase(targets, search)
        # Version 4 needs no LMDB, which reserves more address space than many clusters allow.
        build = ["makeblastdb", "-in", TARGETS_FILE, "-dbtype", self.kind, "-blastdb_version", "4"]
        run_tool(build, folder=database.folder)
        return database
