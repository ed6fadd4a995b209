"""Whatever processor Numba is told to compile for, a vector kernel works and has its own code."""

import platform
import sys

from support.programs import run

KERNEL = """
from kinloom.kernels import vectors as v
from kinloom.kernels.jit import kernel

@kernel
def translate(table, letters):
    lanes = v.load_lanes(v.address(letters, 0), 0, 64)
    v.store(v.address(letters, 0), 0, v.lookup(v.address(table, 0), 0, lanes))
"""
PROGRAM = """
import numpy as np
from kinloom.kernels.vectors import VECTOR_BYTES
from toy import translate

table, letters = np.arange(100, 116, dtype="i1"), np.arange(64, dtype="i1") * 7 & 15
expected = table[letters]
translate(table, letters)
assert (letters == expected).all()
print(VECTOR_BYTES, translate.stats.cache_misses.total())
"""
# Name, features and the vector's bytes. Every x86 processor since 2013 runs these.
TARGETS = {
    "x86_64": [
        ("generic", None, 16),
        ("nehalem", "", 16),
        ("haswell", "", 32),
        ("generic", "+avx2", 32),
        ("generic", "+avx2,-ssse3", 16),
    ],
    "aarch64": [("generic", None, 16), ("cortex-a72", "", 16), ("generic", "+neon", 16)],
}[platform.machine()]


def test_each_named_processor_gets_its_own_working_code(tmp_path, monkeypatch):
    (tmp_path / "toy.py").write_text(KERNEL)
    monkeypatch.setenv("KINLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_CPU_FEATURES", raising=False)

    def width_and_compilations(name, features):
        env = {"NUMBA_CPU_NAME": name}
        if features is not None:
            env["NUMBA_CPU_FEATURES"] = features
        said = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=env).stdout
        return tuple(map(int, said.split()))

    for name, features, width in TARGETS:
        assert width_and_compilations(name, features) == (width, 1), (name, features)
    assert width_and_compilations(TARGETS[1][0], None)[1] == 1
    assert width_and_compilations(*TARGETS[0][:2]) == (16, 0)
