"""The same hits at every vector width. Each width compiles its own kernels, once."""

import hashlib
import sys

import pytest

from support.programs import REPOSITORY, run


def digest():
    from families import collection, rows, search

    proteins = collection(11, families=40)
    found = rows(search(proteins, proteins), proteins, proteins)
    return f"{len(found)} {hashlib.sha256(repr(found).encode()).hexdigest()}"


# Sets the width that the kernels are written for, and keys the cache on it. LLVM splits vectors
# that are wider than the processor's, so the widest runs anywhere.
WIDTH = """
from kinloom.kernels import jit, vectors
vectors.VECTOR_BYTES = {0}
if vectors.SHUFFLE and vectors.SHUFFLE[1] > {0}:
    vectors.SHUFFLE = "llvm.x86.ssse3.pshuf.b.128", 16
jit.CPU_FEATURES += ",width-{0}"
"""


def digest_with(setup, env=None):
    program = f"{setup}\nimport test_portability\nprint(test_portability.digest())"
    folders = f"{REPOSITORY / 'tests'}:{REPOSITORY / 'tests/builtin'}"
    return run(sys.executable, "-c", program, env={"PYTHONPATH": folders, **(env or {})}).stdout


@pytest.mark.parametrize("width", [16, 32, 64])
def test_every_vector_width_gives_the_same_hits(width):
    from kinloom.kernels.vectors import VECTOR_BYTES

    setup = "" if width == VECTOR_BYTES else WIDTH.format(width)
    assert digest_with(setup).strip() == digest()


def test_the_plainest_processor_gives_the_same_hits():
    assert digest_with("", {"NUMBA_CPU_NAME": "generic"}).strip() == digest()
