"""CI installs every program that a test needs, though this machine may have others too."""

import ast
import sys
from pathlib import Path

import pytest

from support.programs import PACKAGE_OF, REPOSITORY, needs, run

STARTERS = {"run", "subprocess.run", "subprocess.Popen", "subprocess.check_output", "shutil.which"}


def programs_named(source):
    """Those that it starts, looks for, or lists under the name `programs`."""
    nodes = list(ast.walk(ast.parse(source)))
    starters = STARTERS - {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and ast.unparse(node.func) in starters:
            words = getattr(node.args[0], "elts", node.args)[:1]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).lower() == "programs":
            words = getattr(node.value, "elts", [])
        else:
            continue
        yield from (word.value for word in words if isinstance(word, ast.Constant))


def test_every_program_comes_from_a_listed_package_or_with_kinloom():
    named = {
        program
        for file in REPOSITORY.glob("tests/**/*.py")
        for program in programs_named(file.read_text())
    }
    assert {"bcalm", "chromedriver", "munged", "snakemake"} <= named
    own = {program.name for program in Path(sys.executable).parent.iterdir()}
    assert named - own - PACKAGE_OF.keys() == set()


def test_a_test_cannot_ask_for_an_unlisted_program():
    with pytest.raises(AssertionError, match="add the package"):
        needs("ls")


@needs(*PACKAGE_OF)
def test_each_package_holds_its_programs():
    for program, package in PACKAGE_OF.items():
        # Debian links some, such as slurmctld, to a file with a longer name.
        assert f"bin/{program}" in run("dpkg-query", "--listfiles", package).stdout
