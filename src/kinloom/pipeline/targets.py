"""What the workflow's rules need to know of a project: files, patterns and arguments."""

import hashlib
import json
import math
import os
import pickle
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from kinloom import __version__
from kinloom.assembly import STAGES
from kinloom.errors import UsageError
from kinloom.files import atomic, sha256_of
from kinloom.orthology.settings import Request
from kinloom.parallel import usable_cores
from kinloom.pipeline.results import (
    ORTHOLOGY_RESULTS,
    OVERVIEW,
    REPORT,
    genome_summary,
    inputs_among_results,
    is_as_written,
    obsolete_folders,
    orthology_key,
    read_summary,
)
from kinloom.pipeline.work import (
    OVERVIEW_REQUESTS,
    SUBSET_REQUESTS,
    genome_notes_file,
    request_file,
    stage_marker,
    subset_tables_file,
)
from kinloom.project.genome import KeyedGenome, sources_of
from kinloom.project.project import Project, list_names
from kinloom.search.settings import SearchSettings
from kinloom.store.inspection import inspect
from kinloom.store.layout import content_key
from kinloom.store.ledger import DoneMarkers
from kinloom.store.manifest import Manifest

PLANS, PLAN_KEPT_SECONDS = Path("work/plans"), 60 * 24 * 3600
PLAN_VARIABLE = "KINLOOM_PLAN"  # jobs inherit the environment

# Annotations and proteins are read in batches. A batch under MIN_BATCH_BYTES is not worth a job of
# its own, and one of MAX_BATCH_BYTES takes a few minutes.
MIN_BATCH_BYTES, MAX_BATCH_BYTES = 4_000_000, 400_000_000
MAX_BATCH_GENOMES = 500
MAX_BATCHED_FILE_BYTES = 50_000_000  # a larger genome gets a job, and memory, of its own


def gene_batches(genomes: Mapping[str, KeyedGenome]) -> list[list[str]]:
    """Keys of annotations and protein files, in a batch for each core if there is enough input."""
    sizes = {
        key: sum(path.stat().st_size for path in keyed.genome.paths)
        for key, keyed in genomes.items()
        if keyed.genome.kind in ("proteins", "annotation")
    }
    quick = sorted(
        (key for key in sizes if sizes[key] < MAX_BATCHED_FILE_BYTES), key=lambda key: sizes[key]
    )
    total = sum(sizes[key] for key in quick)
    for_cores = min(usable_cores(), total // MIN_BATCH_BYTES, len(quick))
    count = max(
        for_cores, math.ceil(total / MAX_BATCH_BYTES), math.ceil(len(quick) / MAX_BATCH_GENOMES)
    )
    return [quick[first::count] for first in range(count)]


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
        self.project, project.is_planning = project, True
        self.inputs = inputs_among_results(project)
        inspection = inspect(project.store, project.needs())
        self.damage, project.unusable = inspection.found, inspection.unusable
        is_sound = not (inspection.found or inspection.unusable)
        self.repair = [] if is_sound else [f"work/repaired/{uuid.uuid4().hex}"]
        store, keys = project.store, project.keys
        # Of genomes that share a key, the last one stands for all: one whose files are here.
        genomes = sorted(project.genomes.values(), key=lambda genome: not genome.archived)
        self.to_read: dict[str, KeyedGenome] = {
            keys[genome.genome.name]: genome for genome in genomes if not project.has_genes(genome)
        }
        self.assembly_keys = {
            name: key for name, genome in project.genomes.items() if (key := genome.assembly_key)
        }
        self.to_assemble: dict[str, KeyedGenome] = {
            key: genome
            for genome in genomes
            if (key := genome.assembly_key) and not project.holds(store.assembly(key))
        }
        self._require_files()
        self.batches = gene_batches(self.to_read)
        self.to_read_alone = self.to_read.keys() - {key for batch in self.batches for key in batch}
        done = project.done_marker_for(project.genomes.values())
        self.done_marker = done or DoneMarkers(project.homology).path(keys.values())
        self.to_search = [] if done else [self.done_marker.stem]
        search = project.collection.search
        if self.to_search and search.evalue > SearchSettings().evalue:
            search.make_engine()  # refuses a cut-off that it cannot serve, before any work
        self.gene_tables = [str(store.genes(key)) for key in sorted(set(keys.values()))]

        self.lacking_stage = {
            stage: [key for key in self.to_assemble if not stage_marker(key, stage).exists()]
            for stage in STAGES
        }

        manifest = Manifest.load(project.homology)
        self.requests = {name: project.request(name) for name in project.collection.subsets}
        self.request_files = {
            name: request_file(
                SUBSET_REQUESTS / name, request.key, self._has_orthogroups(request, manifest)
            )
            for name, request in self.requests.items()
        }
        self.to_request = [name for name, path in self.request_files.items() if not path.exists()]
        self.overview_file = self._overview_file(manifest.contents)

    def _require_files(self) -> None:
        from_files = (each for each in self.to_read.values() if not each.assembly_key)
        for keyed in (*from_files, *self.to_assemble.values()):
            if keyed.archived:
                raise UsageError(
                    f"there is no file {keyed.archived[0]}, and the store has no sound copy of "
                    f"{keyed.genome.name} with these settings. Put the file back, or remove that "
                    "genome from the config."
                )

    def warnings(self) -> list[str]:
        archived = [name for name, keyed in self.project.genomes.items() if keyed.archived]
        gone = f"Input files of {list_names(archived)} are gone, so the stored genomes are used."
        return [*map(str, self.damage), *[gone] * bool(archived)]

    def _has_orthogroups(self, request: Request, manifest: Manifest) -> bool:
        project, path = self.project, ORTHOLOGY_RESULTS / request.subset / "summary.json"
        written, key = read_summary(path), orthology_key(project.store, manifest, request)
        return (
            written.get("key") == key
            and is_as_written(path)
            and all(self._has_genome_folder(name, {}) for name in written["left_out"])
            and subset_tables_file(request.subset, key).exists()
            and bool(project.done_marker_for([project.genomes[name] for name in request.genomes]))
        )

    def _has_genome_folder(self, name: str, contents: dict[str, str]) -> bool:
        written, key = genome_summary(name), self.project.keys[name]
        paths = list(map(str, self.project.genomes[name].paths))
        return (
            written.get("key") == key
            and contents.get(key) in (None, written.get("content"))
            and written.get("files", paths) == paths  # which a rejection's message names
        )

    def _overview_file(self, contents: dict[str, str]) -> Path:
        project = self.project
        archived = {name: list(map(str, one.archived)) for name, one in project.genomes.items()}
        key = content_key(__version__, project.keys, archived, self._subsets_of(), self.inputs)
        digests = sources_of(project.genomes.values()).digests
        is_current = (
            is_as_written(OVERVIEW, request_file(OVERVIEW_REQUESTS, key, True).name)
            and genome_notes_file(sha256_of(OVERVIEW)).exists()
            and digests.items() <= project.sources.digests.items()
            and all(self._has_genome_folder(name, contents) for name in project.keys)
            and not obsolete_folders(project.keys, self.requests)
            and (is_as_written(REPORT) or not REPORT.exists())  # a new overview gives a new report
        )
        return request_file(OVERVIEW_REQUESTS, key, is_current)

    def lacking(self) -> list[str]:
        store = self.project.store
        paths = *map(store.assembly, self.to_assemble), *map(store.genes, self.to_read)
        requests = *self.request_files.values(), self.overview_file
        return [*map(str, paths), *self.repair, *(str(one) for one in requests if not one.exists())]

    def repair_json(self) -> str:
        return json.dumps(asdict(self.project.needs()))

    def request_json(self, subset: str) -> str:
        """The job's arguments. Subsets' names show a rename, and paths go into rejections."""
        request, genomes = self.requests[subset], self.project.genomes
        paths = {name: genomes[name].paths for name in request.genomes}
        given = {"request": asdict(request), "subsets": sorted(self.requests), "paths": paths}
        return json.dumps(given, default=str)

    def pending_search(self) -> list[str]:
        return [str(self.done_marker)] if self.to_search else []

    def given_files(self, *keys: str) -> list[str]:
        return [str(file) for key in keys for file in self.to_read[key].genome.files.values()]

    def genomes_json(self, *keys: str) -> str:
        return "\n".join(self.to_read[key].as_json() for key in keys)

    def own_assembly(self, key: str) -> list[str]:
        assembly = self.to_read[key].assembly_key
        return [str(self.project.store.assembly(assembly))] if assembly else []

    def reads(self, key: str) -> list[str]:
        return list(map(str, self.to_assemble[key].genome.paths))

    def search_json(self) -> str:
        return json.dumps(asdict(self.project.collection.search))

    def homology_json(self) -> str:
        collection = self.project.collection
        farm = {"balance": collection.balance, "block_residues": collection.block_residues}
        return json.dumps(asdict(collection.search) | farm)

    def listing(self, name: str) -> list[object]:
        """What `results/genomes/NAME` is made from."""
        keys = self.project.keys[name], self.assembly_keys.get(name)
        return [name, *keys, self.inputs.get(name, [])]

    def _subsets_of(self) -> dict[str, list[str]]:
        collection = self.project.collection
        subsets: dict[str, list[str]] = {name: [] for name in collection.genomes}
        for subset_name, subset in sorted(collection.subsets.items()):
            for name in subset.genomes:
                subsets[name].append(subset_name)
        return subsets

    def overview_json(self) -> str:
        genomes = [keyed.as_json() for _, keyed in sorted(self.project.genomes.items())]
        return json.dumps(
            {"genomes": genomes, "subsets": self._subsets_of(), "inputs": self.inputs}
        )


def save_plan(targets: Targets) -> None:
    """Cluster jobs read the Snakefile again, perhaps after the config has changed, and use this."""
    content = pickle.dumps(targets)
    path = PLANS / hashlib.sha256(content).hexdigest()[:24]
    with suppress(OSError):  # a project that may not be written can still be planned
        for earlier in PLANS.glob("[0-9a-f]" * 24):
            if earlier.stat().st_mtime < time.time() - PLAN_KEPT_SECONDS:
                earlier.unlink()
        with atomic(path) as draft:
            draft.write_bytes(content)
        os.environ[PLAN_VARIABLE] = path.name


def plan_files() -> list[str]:
    """This run's saved plan, if any. As a job's input, it is newer than any existing result."""
    path = PLANS / os.environ.get(PLAN_VARIABLE, "none")
    return [str(path)] if path.is_file() else []


def saved_plan() -> Targets | None:
    return next((pickle.loads(Path(path).read_bytes()) for path in plan_files()), None)
