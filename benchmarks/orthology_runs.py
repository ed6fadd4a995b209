"""What several benchmarks share: a project in the current folder, its strains and its groups."""

import json
import sys
from pathlib import Path

from kinloom.genes.readers.fasta import read_fasta

from harness import Timing, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for the simulations and the score

from support.strains import simulate_strains, write_annotation

STRAIN_SEED, CONTIGS = 15, 20  # the seed had no part in choosing the methods' constants


def name_of(file: Path) -> str:
    return file.name.split(".")[0]


def simulated_strains(
    folder: Path, founder: Path, count: int, divergence: float
) -> dict[str, Path]:
    """GFF3 files of draft genomes, which are made unless they are there."""
    files = {f"strain{number}": folder / f"strain{number}.gff" for number in range(count)}
    if not all(map(Path.exists, files.values())):
        proteins = [protein.decode() for protein in read_fasta(founder, "protein").sequences]
        for name, genes in simulate_strains(STRAIN_SEED, count, proteins, divergence):
            write_annotation(files[name], name, genes, CONTIGS)
    return files


def configure(genomes: dict[str, dict[str, object]], **subsets: dict[str, object]) -> None:
    Path("config").mkdir(exist_ok=True)
    config = {"genomes": genomes, "subsets": subsets}
    Path("config/config.yaml").write_text(json.dumps(config, default=str))


def run_project(genomes: dict[str, dict[str, object]], **subsets: dict[str, object]) -> Timing:
    configure(genomes, **subsets)
    return timed("kinloom", "run", "--cores", 2)


def groups_of(subset: str = "all") -> list[list[str]]:
    lines = Path("results/orthology", subset, "Orthogroups.txt").read_text().splitlines()
    return [line.split()[1:] for line in lines]
