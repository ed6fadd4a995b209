"""What the workflow's rules need to know of a project: files, patterns and arguments."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from kinloom.assembly import RESULTS, STAGES
from kinloom.collection.genome import Keyed
from kinloom.collection.project import Project
from kinloom.homology.layout import Receipts, content_key
from kinloom.steps.batches import quick_batches
from kinloom.steps.inputs import stage_marker
from kinloom.upkeep.inspection import inspect_before_run

GENOME_RESULTS = Path("results/genomes")
GENE_FILES = ("proteins.faa", "genes.gff3", "genome.json")
ASSEMBLY_FILES = RESULTS


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that admits just these names or keys."""
    escaped = (name.replace(".", r"\.").replace("+", r"\+") for name in names)
    return "|".join(escaped) or r"[^\s\S]"


class Targets:
    """Rules exist only for what the store lacks.

    What it holds is named by content and written atomically, so it cannot be stale or partial.
    Having no rule, it is out of reach of Snakemake's rerun triggers and clean-ups.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.damage = inspect_before_run(project)  # first, as it sets files aside
        layout, keys = project.layout, project.keys
        self.to_read: dict[str, Keyed] = {
            keys[name]: genome
            for name, genome in project.genomes.items()
            if not project.has_genes(genome)
        }
        self.batches = quick_batches(self.to_read)
        self.to_read_alone = self.to_read.keys() - {key for batch in self.batches for key in batch}
        self.assembly_keys = {
            name: key for name, genome in project.genomes.items() if (key := genome.assembly_key)
        }
        self.to_assemble: dict[str, Keyed] = {
            key: project.genomes[name]
            for name, key in self.assembly_keys.items()
            if not layout.assembly(key).exists()
        }
        done = project.receipt_for(project.genomes.values())
        self.receipt = done or Receipts(project.homology).path(keys.values())
        self.to_search = [] if done else [self.receipt.stem]
        self.gene_tables = [str(layout.genes(key)) for key in sorted(set(keys.values()))]

        self.lacking_stage = {
            stage: [key for key in self.to_assemble if not stage_marker(key, stage).exists()]
            for stage in STAGES
        }

        self.requests = {name: project.request(name) for name in project.collection.subsets}
        self.to_request = [
            name
            for name, request in self.requests.items()
            if not request.path(layout).exists()
            or not (done or project.receipt_for([project.genomes[one] for one in request.genomes]))
        ]

        self.overview_marker = f"work/overview/{content_key(self.overview_json())}"
        self._notice_deleted_results()

    def _notice_deleted_results(self) -> None:
        """The overview's job writes these undeclared, or a new genome would have all redone."""
        names = self.project.keys.keys() - self.assembly_keys.keys()
        if not all(
            (GENOME_RESULTS / name / file).exists() for name in names for file in GENE_FILES
        ):
            with suppress(OSError):
                Path(self.overview_marker).unlink()

    def lacking(self) -> list[str]:
        layout = self.project.layout
        paths = *map(layout.assembly, self.to_assemble), *map(layout.genes, self.to_read)
        return [*map(str, paths), *map(self.request_path, self.to_request)]

    def request_path(self, subset: str) -> str:
        return str(self.requests[subset].path(self.project.layout))

    def pending_search(self) -> list[str]:
        return [str(self.receipt)] if self.to_search else []

    def given_files(self, *keys: str) -> list[str]:
        return [str(file) for key in keys for file in self.to_read[key].genome.files.values()]

    def genomes_json(self, *keys: str) -> str:
        return "\n".join(self.to_read[key].as_json() for key in keys)

    def own_assembly(self, key: str) -> list[str]:
        assembly = self.to_read[key].assembly_key
        return [str(self.project.layout.assembly(assembly))] if assembly else []

    def reads(self, key: str) -> list[str]:
        return list(map(str, self.to_assemble[key].genome.paths))

    def search_json(self) -> str:
        return json.dumps(asdict(self.project.collection.search))

    def search_options(self) -> list[str]:
        collection = self.project.collection
        size = ["--block-residues", str(collection.block_residues)]
        return ["--balance", collection.balance, *(size if collection.block_residues else [])]

    def listing(self, name: str) -> list[object]:
        """What `results/genomes/NAME` is made from."""
        return [name, self.project.keys[name], self.assembly_keys.get(name)]

    def overview_json(self) -> str:
        collection = self.project.collection
        subsets: dict[str, list[str]] = {name: [] for name in collection.genomes}
        for subset_name, subset in sorted(collection.subsets.items()):
            for name in subset.genomes:
                subsets[name].append(subset_name)
        genomes = sorted(collection.genomes.items())
        return json.dumps(
            [[*self.listing(name), each.kind, subsets[name]] for name, each in genomes]
        )
