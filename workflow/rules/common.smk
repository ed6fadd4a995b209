# The project, and how rules launch Kinloom and size their resources.

import json
import math
import os
import shlex
import sys

from kinloom.assembly import ASSEMBLY_FILES
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.project import Project, list_names
from kinloom.errors import KinloomError
from kinloom.pipeline.work import assembly_work
from kinloom.store.runs import core_seconds
from kinloom.kernels.cache_folder import KERNELS
from kinloom.shipped import mpiexec
from kinloom.pipeline.fence import number_this_run
from kinloom.pipeline.results import GENE_FILES, ORTHOLOGY_FILES
from kinloom.pipeline.targets import plan_files, save_plan, saved_plan
from kinloom.pipeline.targets import Targets, one_of

# More than any machine has; Snakemake lowers it to --cores.
ALL_CORES = 1024
ORTHOLOGY_THREADS = 4


def open_project():
    if workflow.modifier.skip_configfile:  # used as a module, and given a config
        return Project([], config)
    # Kinloom reads the files itself: Snakemake would turn a name like 001 into a number.
    files = workflow.overwrite_configfiles or [DEFAULT_CONFIG]
    return Project(files, dict(workflow.config_settings.config))


def plan():
    try:
        planned = Targets(open_project())
    except KinloomError as error:
        logger.error(f"kinloom: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        logger.error(f"kinloom: {error}")
        sys.exit(1)
    for warning in planned.warnings():
        logger.warning(f"kinloom: {warning}")
    save_plan(planned)
    return planned


if not workflow.remote_exec:
    number_this_run()
targets = (workflow.remote_exec and saved_plan()) or plan()
project = targets.project
IS_BUILTIN = project.collection.search.engine == "builtin"
ENVIRONMENT = "../../envs/shell.yaml" if IS_BUILTIN else "../../envs/search-tools.yaml"


wildcard_constraints:
    genes=one_of(sorted(targets.to_read_alone)),
    done_marker=one_of(targets.to_search),


def step(name):
    # A function, so that Snakemake does not take braces in the path for wildcards.
    return lambda wildcards: f"{shlex.quote(sys.executable)} -P -m kinloom step {name}"


def ranks(resources):
    per_node = resources.get("tasks_per_node")
    return per_node * resources.get("nodes", 1) if per_node else resources.get("tasks", 1)


def threads_per_rank(threads, resources):
    return resources.get("cpus_per_task") or max(1, threads // ranks(resources))


def mpi_step(name):
    """The command line of an MPI step, which is told how many ranks it must find."""

    def command(wildcards, threads, resources):
        count, each = ranks(resources), threads_per_rank(threads, resources)
        program = f"{step(name)(wildcards)} --ranks {count} --threads {each}"
        launcher = resources.get("mpi") or (mpiexec() if count > 1 else "")
        # Inside a job, srun no longer sees the allocation's task and CPU counts.
        cpus = f" -c {each}" if launcher.startswith("srun") else ""
        return f"{launcher} -n {count}{cpus} {program}" if launcher else program

    return command


def memory_per_rank(wildcards, resources):
    """The assembler's budget: most of a rank's share, but no more than it uses by default."""
    on_node = math.ceil(ranks(resources) / resources.get("nodes", 1))
    return min(resources.mem_mb * 3 // (4 * on_node), 2000) if resources.get("mem_mb") else 2000


def megabytes(paths):
    return sum(os.path.getsize(path) for path in paths if os.path.isfile(path)) / 1e6


def scaled(base, per_megabyte=0, size=lambda wildcards: 0):
    """A resource that grows with `size(wildcards)`, in megabytes, and doubles on each retry."""
    return lambda wildcards, attempt: math.ceil(
        (base + per_megabyte * size(wildcards)) * 2 ** (attempt - 1)
    )


def reads_size(wildcards):
    return megabytes(targets.reads(wildcards.assembly))


def genes_size(wildcards):
    return megabytes(targets.given_files(wildcards.genes))


def collection_size(wildcards):
    return megabytes(targets.gene_tables)


def subset_size(wildcards):
    return megabytes(map(project.store.genes, targets.requests[wildcards.subset].genomes.values()))


def search_minutes(wildcards, attempt):
    """Capped at a day, as many clusters are; a job that runs out of time resumes when retried."""
    new = megabytes(str(project.store.genes(project.keys[name])) for name in project.new_genomes)
    # A megabyte of gene table holds about 1.5 million residues. Allow for only four cores.
    cost = 2 * new * collection_size(wildcards) * 1.5e6**2
    minutes = core_seconds(project.homology, project.collection.search, cost) / 60 / 4
    return min(math.ceil(30 + minutes) * 2 ** (attempt - 1), 24 * 60)


def after_checks(wildcards):
    """Orders a job after the store's repair and the check of the search tool, if there are any."""
    tools = [ancient("work/tools_found")] if targets.to_search and not IS_BUILTIN else []
    return [*targets.repair, *tools]


def declared(paths):
    """Keys track these files' content, so dates do not matter, and a path with braces or angle
    brackets, which Snakemake would take for a wildcard or a variable, can go undeclared."""
    return ancient([path for path in paths if "{" not in path and "<" not in path])


def stored_genome(wildcards):
    _, key, assembly, _ = targets.listing(wildcards.name)
    store = project.store
    return [str(store.genes(key)), *([str(store.assembly(assembly))] if assembly else [])]
