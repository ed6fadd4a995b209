"""Orthogroups of simulated genomes, whose true groups are known.

    orthology_simulated.py species --work DIR
    orthology_simulated.py strains FOUNDER.faa --work DIR [--strains 200] [--divergence 0.01]

For strains, each method's job is also timed alone, with the hits already stored. A folder is used
again if it is there.
"""

import argparse
import os
import shutil
from pathlib import Path

from orthology_runs import groups_of, run_project, simulated_strains

from kinloom.pipeline.work import SUBSET_REQUESTS
from kinloom.store.layout import Store

from harness import header, row, timed
from support.evolution import score, simulate_species
from support.proteomes import write_fasta

# None of these seeds had a part in choosing the methods' constants.
SPECIES = {
    "12 species": {"seed": 11, "species": 12, "families": 120},
    "8 distant species": {"seed": 12, "species": 8, "families": 150, "depth": 1.0},
    "20 species, many duplications and losses": {
        **{"seed": 13, "species": 20, "families": 80, "duplication": 0.5, "loss": 0.5}
    },
    "4 close species": {"seed": 14, "species": 4, "families": 200, "depth": 0.3},
}
METHODS = ("species", "rbh", "components")


def species(work: Path) -> None:
    header("Simulation", "Genes", *(f"`{method}`" for method in METHODS))
    for title, case in SPECIES.items():
        (folder := work / str(case["seed"])).mkdir(exist_ok=True)
        os.chdir(folder)
        proteomes = simulate_species(**case)
        genomes = {
            name: {"proteins": write_fasta(Path(f"{name}.faa"), genes)}
            for name, genes in proteomes.items()
        }
        run_project(
            genomes, **{each: {"genomes": list(genomes), "method": each} for each in METHODS}
        )
        scores = ("{:.1f}, {:.1f}, {:.1f}".format(*score(groups_of(method))) for method in METHODS)
        row(title, f"{sum(map(len, proteomes.values())):,}", *scores)


def strains(founder: Path, count: int, divergence: float) -> None:
    files = simulated_strains(Path(), founder, count, divergence)
    genomes = {name: {"annotation": file} for name, file in files.items()}
    run_project(genomes, all={"method": "strains"}, species={"genomes": list(genomes)})
    header("Method", "Genes", "Precision, recall, F", "Wall s", "Peak MB")
    for subset, method in (("all", "strains"), ("species", "species")):
        shutil.rmtree(Store().labels(subset))
        (request,) = (SUBSET_REQUESTS / subset).glob("*.json")
        job = timed("kinloom", "step", "orthogroups", request, "--threads", 2)
        groups = groups_of(subset)
        accuracy = "{:.2f}, {:.2f}, {:.2f}".format(*score(groups))
        row(
            method, f"{sum(map(len, groups)):,}", accuracy, f"{job.seconds:.1f}", round(job.peak_mb)
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["species", "strains"])
    parser.add_argument("founder", type=lambda name: Path(name).resolve(), nargs="?")
    parser.add_argument("--work", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--strains", type=int, default=200)
    parser.add_argument("--divergence", type=float, default=0.01)
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    os.chdir(options.work)
    if options.kind == "species":
        species(options.work)
    else:
        strains(options.founder, options.strains, options.divergence)


if __name__ == "__main__":
    main()
