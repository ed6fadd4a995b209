"""Imports point one way, and planning stays light."""

import ast
import sys

from support.programs import REPOSITORY, run

LAYERS = [
    {"compressed", "errors", "files", "progress", "shipped", "tables"},
    {"kernels"},
    {"parallel"},
    {"genes", "graph"},
    {"search", "assembly"},
    {"store"},
    {"homology"},
    {"orthology"},
    {"project"},
    {"report"},
    {"pipeline"},
    {"cli", "api"},
    {"__main__", "__init__"},
]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer}


def test_imports_point_down():
    package = REPOSITORY / "src/kinloom"
    upward = []
    for source in package.rglob("*.py"):
        own = source.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("kinloom."):
                other = node.module.split(".")[1]
                if other != own and LEVEL[other] >= max(LEVEL[own], 1):
                    upward.append(f"{source} imports {node.module}")
    assert upward == []


def test_planning_and_help_load_no_heavy_library():
    code = "import sys, kinloom.cli.main, kinloom.pipeline.targets; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).stdout.split())
    assert "kinloom.project.config" in loaded
    assert not loaded & {"numpy", "numba", "pyarrow", "mpi4py"}
