"""A small collection with a fixed history, and the checks that every run of it must pass."""

import hashlib
import os
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

from kinloom.errors import StoreError
from kinloom.genes.readers.fasta import read_fasta
from kinloom.homology.hits import read_pair
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project
from kinloom.search.tabular import TabularFormat
from kinloom.store.verify import verify

from faults import processes
from support.programs import REPOSITORY, run
from support.projects import Checkout, Matcher, committed_pairs
from support.proteomes import related_proteomes, write_fasta

Outcome = dict[str, str]

LOCAL = ["--cores", "2", "--set-resources", "search:tasks=2", "graph:tasks=2", "scaffold:tasks=2"]


class Recipe:
    # Each genome's name and what its file holds. Genomes come, go, come back and are replaced.
    HISTORY = (
        {"a": "g0", "b": "g1"},
        {"a": "g0", "b": "g1", "c": "g2"},
        {"a": "g3", "b": "g1", "c": "g2"},
        {"a": "g3", "c": "g2", "d": "g4"},
        {"a": "g3", "b": "g1", "c": "g2", "d": "g4", "e": "reads"},
        {"a": "g3", "b": "g1", "c": "g2", "d": "g4", "e": "reads", "f": "g5"},
    )

    def __init__(self, folder: Path, engine: str) -> None:
        self.proteomes, self.matcher = related_proteomes(3, 6), Matcher(folder / "matcher")
        engines = {"command": self.matcher.config}
        self.homology = engines.get(engine, {"engine": engine}) | {"block_residues": 600}
        self.reads, self.logs = [folder / "1.fq", folder / "2.fq"], folder / "logs"
        self.logs.mkdir()
        genome = read_fasta(REPOSITORY / "example/genomes/hpylori_G27.fna.gz").sequences[0]
        piece = write_fasta(folder / "piece.fna", {"piece": genome[:12_000].decode()})
        run(sys.executable, REPOSITORY / "example/simulate_reads.py", piece, *self.reads)


class Run:
    """The plain command, under way. Its output goes outside the project, whose disk may fill."""

    def __init__(self, lab: "Lab", *options: str) -> None:
        self.log = lab.recipe.logs / f"{len(list(lab.recipe.logs.iterdir())):05}.log"
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                ["snakemake", *lab.options, *options], cwd=lab.folder, stdout=output, stderr=output
            )

    def wait(self) -> bool:
        for _ in processes.naps(f"the run in {self.log}"):
            if self.process.poll() is not None:
                break
        return self.process.returncode == 0

    def must_succeed(self) -> None:
        if not self.wait():
            sys.exit(f"the plain command failed, see {self.log}:\n{self.log.read_text()[-3000:]}")


class Lab(Checkout):
    def __init__(self, folder: Path, recipe: Recipe, backdate: bool) -> None:
        super().__init__(folder)
        self.recipe, self.options, self._backdate = recipe, LOCAL, backdate
        self.is_finished = False
        self._held: dict[str, str] = {}
        self._committed: set[tuple[str, str]] = set()
        recipe.matcher.take_pairs()

    def advance(self, step: int) -> None:
        genomes: dict[str, object] = {}
        for name, content in Recipe.HISTORY[step].items():
            if content == "reads":
                genomes[name] = {"reads": list(map(str, self.recipe.reads))}
                continue
            file = f"{name}.faa" if self._backdate else f"{content}.faa"
            genomes[name] = {"proteins": file}
            if self._held.get(file) != content:
                write_fasta(self / file, self.recipe.proteomes[content])
                self._held[file] = content
                if self._backdate:
                    os.utime(self / file, (1e9 - step, 1e9 - step))
        self.configure(genomes=genomes, homology=self.recipe.homology)
        self.is_finished = False

    def check_journal(self) -> None:
        """Nothing that was committed at the last check may have been searched since."""
        before = self._committed
        with suppress(StoreError):  # a job that was left behind may be merging segments
            self._committed = committed_pairs(self.folder)
        if again := before & set(self.recipe.matcher.take_pairs()):
            sys.exit(f"{len(again)} committed pairs were searched again in {self.folder}")

    def excuse(self, pairs: set[tuple[str, str]]) -> None:
        self.check_journal()
        self._committed -= pairs

    def start(self, *options: str) -> Run:
        if any(self.folder.glob(".snakemake/locks/*")):
            Run(self, "--unlock").must_succeed()
        return Run(self, *options)

    def finish(self) -> None:
        if not self.is_finished:
            self.start().must_succeed()
        processes.wait_for_orphans()
        self.check_journal()

    def outcome(self) -> Outcome:
        """Every file of results/ and every pair's hits, from a store that `verify` finds sound."""
        outcome = {str(path): digest for path, digest in self.result_digests().items()}
        with chdir(self.folder):
            project = Project([DEFAULT_CONFIG])
            inspection, beyond_repair = verify(project.store)
            if inspection.found or beyond_repair:
                sys.exit(f"{self.folder} is damaged: {inspection.found} {beyond_repair}")
            keys = project.searched_keys(list(project.keys))
            for query, target in ((query, target) for query in keys for target in keys):
                pair = read_pair(project.homology, keys[query], keys[target], 1e-5)
                text = b"".join(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))
                outcome[f"hits {query} {target}"] = hashlib.sha256(text).hexdigest()
        return outcome
