"""The one place that sets Numba's options.

Kernels are serial and release the GIL; `World.map` runs them on threads. That compiles several
times faster than `parallel=True` and needs no threading layer beside MPI's.
"""

import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.core.codegen import get_host_cpu_features

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

CPU_FEATURES: str = numba.config.CPU_FEATURES or get_host_cpu_features()
CACHE_ROOT = Path(os.environ.get("KINLOOM_CACHE") or platformdirs.user_cache_dir("kinloom"))

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^from (kinloom[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def _imported_sources(source: Path) -> list[Path]:
    candidates = []
    for module, names in _OWN_IMPORT.findall(source.read_text()):
        place = _SOURCE_ROOT.joinpath(*module.split("."))
        candidates.append(place.with_suffix(".py"))
        candidates += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [candidate for candidate in candidates if candidate.is_file()]


@functools.cache
def _cache_folder(source: Path) -> Path:
    """Numba notices edits to a kernel's own file only, so key on all that the file imports."""
    sources = [source]
    for known in sources:
        sources += [found for found in _imported_sources(known) if found not in sources]
    digest = hashlib.sha256(f"{numba.__version__} {CPU_FEATURES}".encode())
    for known in sources:
        digest.update(known.read_bytes())
    return CACHE_ROOT / "kernels" / digest.hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk."""
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(Path(function.__code__.co_filename)))
    try:
        return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = usual


def inline(function: Function) -> Function:
    """A small helper that only kernels call, and that LLVM always inlines into them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given:
            self.given = True
            log.info("Compiling kernels for this processor, once; they are kept in %s", CACHE_ROOT)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
