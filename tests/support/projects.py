"""Project folders for tests."""

import hashlib
import shlex
import shutil
import sys
from pathlib import Path

import yaml

from kinloom.store.catalogue import Catalogue, as_numbers
from kinloom.store.manifest import Manifest

from support.programs import REPOSITORY, kinloom, run


class Matcher:
    """Runs word_matcher.py as a search engine, and reads its journal."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        script = Path(__file__).with_name("word_matcher.py")
        words = [sys.executable, "-S", str(script), "{targets}", str(folder)]
        self.command = shlex.join(words)
        self.config = {"engine": "command", "command": self.command}

    def take_pairs(self):
        """The (query, target) sequences searched since the last call, repeats included."""
        pairs = []
        for journal in self.folder.glob("*.pairs"):
            pairs += [tuple(line.split()) for line in journal.read_text().splitlines()]
            journal.unlink()
        return sorted(pairs)


def all_pairs(proteomes):
    proteins = {protein for proteome in proteomes for protein in proteome.values()}
    return {(query, target) for query in proteins for target in proteins}


def pairs_of_ledger(manifest, ledger):
    proteins = [protein.decode() for protein in Catalogue(manifest).sequences()]
    return {
        (proteins[query], proteins[target])
        for targets, queries in ledger.queries_by_targets.items()
        for query in as_numbers(queries)
        for target in as_numbers(targets)
    }


def committed_pairs(project_folder):
    manifests = map(Manifest.load, project_folder.glob("store/homology/*"))
    return {pair for each in manifests for pair in pairs_of_ledger(each, each.ledger)}


class Checkout:
    """The repository's workflow in a folder of its own, so that commands work as typed."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("workflow", "envs", "profiles", "config"):
            shutil.copytree(REPOSITORY / name, folder / name)
        for name in ("Snakefile", "slurm"):
            shutil.copy(REPOSITORY / name, folder / name, follow_symlinks=False)

    def __truediv__(self, path):
        return self.folder / path

    def configure(self, **config):
        (self / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def snakemake(self, *options, **how):
        finished = run("snakemake", *(options or ("--cores", 2)), cwd=self.folder, **how)
        finished.text = finished.stdout + finished.stderr
        return finished

    def kinloom(self, *arguments, **how):
        return kinloom(*arguments, cwd=self.folder, **how)

    def planned_rules(self):
        text = self.snakemake("-n", "--cores", 2).text
        if "Nothing to be done" in text:
            return set()
        table = text.split("Job stats:")[1].split("total")[0]
        return {line.split()[0] for line in table.strip().splitlines()[2:]} - {"kinloom"}

    def hits(self, *names):
        return {(a, b): self.kinloom("hits", a, b).stdout for a in names for b in names}

    def result_digests(self):
        """Without the report, which tells of timings and of the run before."""
        return {
            path.relative_to(self.folder): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in (self / "results").rglob("*")
            if path.is_file() and path != self / "results/report.html"
        }
