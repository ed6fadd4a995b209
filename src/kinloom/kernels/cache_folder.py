"""Where compiled kernels are kept. Snakemake imports this, so it must not import Numba."""

import os
from pathlib import Path

import platformdirs

import kinloom

CACHE_ROOT = Path(os.environ.get("KINLOOM_CACHE") or platformdirs.user_cache_dir("kinloom"))
KERNELS = CACHE_ROOT / "kernels" / kinloom.__version__
