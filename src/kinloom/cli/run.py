"""`kinloom run`."""

import os
import sys
from pathlib import Path

import typer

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
