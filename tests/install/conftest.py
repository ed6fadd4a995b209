"""Kinloom as a user has it: a wheel from a git URL, installed outside the checkout."""

import gzip
import os
import random
import shutil
import sys
from types import SimpleNamespace

import pytest
from genes.samples import coding, fasta, genbank

from support.manual import blocks
from support.programs import REPOSITORY, run
from support.proteomes import AMINO_ACIDS, mutate, write_fasta
from support.reads import Sequencer, fastq

SOURCE = ("src", "workflow", "envs", "profiles", "slurm", "pyproject.toml", "README.md", "LICENSE")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def _state(folder):
    return {path: path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The variables that select it. Its libraries are those of the environment under test."""
    folder = tmp_path_factory.mktemp("installed")
    source, site = folder / "source", folder / "site"
    source.mkdir()
    run("cp", "-a", *SOURCE, ".gitignore", source, cwd=REPOSITORY)
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    offline = ("--no-deps", "--no-index")
    run(*PIP, "wheel", *offline, "--no-build-isolation", f"git+file://{source}", cwd=folder)
    shutil.rmtree(source)
    run(*PIP, "install", *offline, "--target", site, *folder.glob("kinloom-*.whl"))

    env = {"PYTHONPATH": str(site), "PATH": f"{site}/bin:{os.environ['PATH']}"}
    found = run(sys.executable, "-c", "import kinloom; print(kinloom.SNAKEFILE)", env=env)
    assert found.stdout.startswith(str(site))
    # Permissions do not bind root, so also compare the folder before and after.
    run("chmod", "-R", "a-w", site)
    before = _state(site)
    yield env
    after = _state(site)
    run("chmod", "-R", "u+w", site)
    assert after == before


def _write_genomes(folder):
    """Small relatives under the names that the manual uses. k12 lacks the last family."""
    rng = random.Random(3)
    families = ["".join(rng.choices(AMINO_ACIDS, k=rng.randint(150, 300))) for _ in range(12)]
    data, batch = folder / "data", folder / "new_batch"
    data.mkdir()
    batch.mkdir()

    def proteins():
        return ["M" + mutate(rng, family, 0.05) for family in families]

    def genome(genes):
        return "".join(f"TTAATTAATTAAAGGAGGTAAAAA{coding(gene)}" for gene in genes) + "TTAA" * 30

    pairs = Sequencer(folder, 1).pairs(genome(proteins()))
    for mate, reads in enumerate(zip(*pairs, strict=True), 1):
        (data / f"iso1_R{mate}.fq.gz").write_bytes(gzip.compress(fastq(reads).encode()))
    (data / "g27.fna.gz").write_bytes(gzip.compress(fasta(chr=genome(proteins())).encode()))
    genes = proteins()[:-1]
    bases, features = genome(genes), []
    for number, gene in enumerate(genes, 1):
        start = bases.index(coding(gene))
        features.append(f'CDS {start + 1}..{start + len(coding(gene))} /locus_tag="b{number:04}"')
    (data / "k12.gbff.gz").write_bytes(gzip.compress(genbank(features, bases).encode()))
    for path in (data / "yeast.faa", batch / "puno120.faa", batch / "els37.faa"):
        write_fasta(path, {f"{path.stem}{number}": gene for number, gene in enumerate(proteins())})
    (data / "md5sums.txt").write_text("d41d8cd98f00b204e9800998ecf8427e  empty\n")


@pytest.fixture(scope="session")
def lab(installed, tmp_path_factory):
    """The project that comes of typing the page on adding genomes."""
    folder = tmp_path_factory.mktemp("manual")
    _write_genomes(folder)
    script = "".join(blocks("docs/adding-genomes.md", "sh"))
    finished = run("bash", "-ec", script, cwd=folder, env=installed)
    return SimpleNamespace(folder=folder / "lab", said=finished.stdout, log=finished.stderr)
