"""`kinloom run`."""

import os
import sys
from pathlib import Path

import typer

from kinloom.shipped import ROOT

PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def run(context: typer.Context) -> None:
    """Run the workflow in the current folder. Options go to Snakemake."""
    options = [
        word
        for option in context.args
        for word in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for at in range(1, len(options)):
        shipped = ROOT / "profiles" / options[at]
        # As Snakemake looks it up, a profile in the project folder comes first.
        if options[at - 1] == "--profile" and shipped.is_dir() and not Path(options[at]).exists():
            options[at] = str(shipped)
    if not any(option.startswith(("--profile", "--executor")) for option in options):
        options = ["--profile", str(ROOT / "profiles/local"), *options]
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "workflow/Snakefile")]
    os.execv(sys.executable, [*snakemake, *options])
