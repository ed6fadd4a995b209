"""`kinloom run`, `plan` and `doctor`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from kinloom.cli.options import ConfigFiles
from kinloom.errors import KinloomError
from kinloom.project import DEFAULT_CONFIG
from kinloom.shipped import ROOT, SNAKEFILE

PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def _located(profile: str) -> str:
    """As Snakemake looks it up, a profile in the project folder comes first."""
    own, shipped = Path(profile), ROOT / "profiles" / profile
    # A folder named `slurm` often holds only job scripts and logs.
    is_own = own.is_file() or any(any(own.glob(f"{name}*.yaml")) for name in ("config", "profile"))
    return str(shipped) if shipped.is_dir() and not is_own else profile


def run(context: typer.Context) -> None:
    """Run the workflow in the current folder, on all cores.

    Options go to Snakemake: -n shows the plan, --cores N takes fewer cores, --profile slurm runs
    on a cluster, and -d DIR names another project folder.
    """
    options = [
        word
        for option in context.args
        for word in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for at in range(1, len(options)):
        if options[at - 1] == "--profile":
            options[at] = _located(options[at])
    if not any(option.startswith(("--profile", "--executor", "-e")) for option in options):
        options = ["--profile", str(ROOT / "profiles/local"), *options]
    # Outside a checkout there is no profiles/default to say this for a site's own profile.
    snakemake = ["snakemake", "--rerun-incomplete", "--snakefile", SNAKEFILE]
    os.execv(sys.executable, [sys.executable, "-P", "-m", *snakemake, *options])


def plan(
    cores: Annotated[int, typer.Option(min=1, help="Cores to estimate for.")] = os.cpu_count() or 1,
    configfile: ConfigFiles = None,
) -> None:
    """Show what the next run would do, and estimate its time and disk space."""
    from kinloom.pipeline.estimates import make_plan
    from kinloom.pipeline.targets import Targets
    from kinloom.project.project import Project, list_names
    from kinloom.store.runs import spell_duration

    project = Project(configfile or [DEFAULT_CONFIG])
    targets = Targets(project)
    for warning in targets.warnings():
        print(warning)
    found = make_plan(targets, cores)
    print(project.describe_search())
    if found.to_assemble:
        print(f"To assemble ({len(found.to_assemble):,}): {list_names(found.to_assemble)}")
    if found.search_seconds:
        new, engine = found.new_residues, project.collection.search.engine
        print(f"Residues left to search: {new:,} new among {found.residues:,} distinct")
        duration = spell_duration(found.search_seconds)
        print(f"Search time: about {duration} with {engine} on {cores} cores")
    else:
        print("Nothing is left to search.")
    print(f"Whole run: about {spell_duration(found.seconds)} on {cores} cores")
    print(f"Disk: about {found.disk_bytes / 1e6:,.1f} MB more")
    if found.guessed:
        print(
            f"The genes of {list_names(sorted(found.guessed))} are not known yet. These are taken "
            "to be like the other genomes in size and in how many new proteins they bring."
        )


def doctor(configfile: ConfigFiles = None) -> None:
    """Check the installation, and the project in the current folder."""
    from kinloom.pipeline.doctor import examine

    failed = []
    for finding in examine(configfile or ()):
        verdict = "ok" if finding.passed else "FAILED" if finding.required else "optional"
        print(f"{verdict:<9}{finding.subject:<14}{finding.detail}", flush=True)
        if finding.required and not finding.passed:
            failed.append(finding.subject)
    if failed:
        raise KinloomError(f"these checks failed: {', '.join(failed)}")
