"""What the orthology benchmarks share: a project in the current folder, and its groups."""

import json
import sys
from pathlib import Path

from harness import Timing, timed

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for the simulations and the score


def name_of(file: Path) -> str:
    return file.name.split(".")[0]


def run_project(genomes: dict[str, dict[str, object]], **subsets: dict[str, object]) -> Timing:
    Path("config").mkdir(exist_ok=True)
    config = {"genomes": genomes, "subsets": subsets}
    Path("config/config.yaml").write_text(json.dumps(config, default=str))
    return timed("kinloom", "run", "--cores", 2)


def groups_of(subset: str = "all") -> list[list[str]]:
    lines = Path("results/orthology", subset, "Orthogroups.txt").read_text().splitlines()
    return [line.split()[1:] for line in lines]
