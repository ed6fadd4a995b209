"""The one place that sets Numba's options.

Kernels are serial and release the GIL; `World.map` runs them on threads. That compiles several
times faster than `parallel=True` and needs no threading layer beside MPI's.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.codegen import get_host_cpu_features

from kinloom.kernels.cache import KernelCache
from kinloom.kernels.cache_folder import KERNELS

Function = TypeVar("Function", bound=Callable[..., Any])

# The target as Numba gives it to LLVM. Features may be set and empty, as they are for `generic`.
_NAME, _FEATURES = numba.config.CPU_NAME, numba.config.CPU_FEATURES
CPU_NAME: str = get_host_cpu_name() if _NAME is None else _NAME
CPU_FEATURES: str = get_host_cpu_features() if _FEATURES is None else _FEATURES

# Modules that do not affect machine code, so editing them need not recompile anything.
_NOT_IN_KEY = ("kinloom.kernels.cache", "kinloom.kernels.cache_folder")
_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^from (kinloom[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def _imported_sources(source: Path) -> list[Path]:
    candidates = []
    for module, names in _OWN_IMPORT.findall(source.read_text()):
        if module in _NOT_IN_KEY:
            continue
        path = _SOURCE_ROOT.joinpath(*module.split("."))
        candidates.append(path.with_suffix(".py"))
        candidates += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [candidate for candidate in candidates if candidate.is_file()]


@functools.cache
def _sources_key(source: Path) -> str:
    """A hash of the file, all of Kinloom that it imports, and the compiler's settings.

    Paths are left out, so that installations can share a cache.
    """
    sources = [source]
    for known in sources:
        sources += [found for found in _imported_sources(known) if found not in sources]
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    options = CPU_FEATURES, numba.config.BOUNDSCHECK, int(numba.config.OPT)
    digest = hashlib.sha256(repr((versions, options)).encode())
    for known in sources:
        digest.update(known.read_bytes())
    return digest.hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    key = _sources_key(Path(function.__code__.co_filename))
    dispatcher._cache = KernelCache(function, KERNELS, key)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A small helper that only kernels call, and that LLVM always inlines into them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
