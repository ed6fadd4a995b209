"""What comes with the package: the workflow's own files, and an MPI launcher."""

import os
import shlex
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
# Inside the package in a wheel, and at the top of a checkout.
ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = str(ROOT / "workflow/Snakefile")


def mpiexec() -> str:
    """Shell words that start ranks. The launcher beside this Python matches its MPI library."""
    beside = shutil.which("mpiexec", path=Path(sys.executable).parent)
    return os.environ.get("KINLOOM_MPIEXEC") or shlex.quote(beside or "mpiexec")
