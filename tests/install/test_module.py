"""The workflow inside another one, and as the workflow catalogue wants it."""

import shutil
import sys
import sysconfig

import pytest
import yaml

from support.manual import blocks
from support.programs import REPOSITORY, kinloom, run

(SNAKEFILE,) = blocks("docs/installation.md", "python")


def test_the_documented_module_feeds_the_users_own_rule(installed, lab, tmp_path):
    kinloom("init", tmp_path, lab.folder / "../new_batch", env=installed)
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    run("snakemake", "--cores", 2, cwd=tmp_path, env=installed)
    assert int((tmp_path / "results/group_count.txt").read_text()) == 12
    assert (tmp_path / "results/report.html").exists()


@pytest.mark.parametrize(
    "prefix", ['prefix: "sub"', 'replace_prefix: {"results/": "sub/results/"}']
)
def test_a_prefix_is_refused_before_anything_is_written(prefix, tmp_path):
    shutil.copytree(REPOSITORY / "config", tmp_path / "config")
    (tmp_path / "Snakefile").write_text(
        SNAKEFILE.replace("    config:\n", f"    {prefix}\n    config:\n")
    )
    refused = run("snakemake", "--cores", 1, cwd=tmp_path, check=False)
    assert refused.returncode == 2 and "Remove the prefix" in refused.stderr
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"config", "Snakefile"}


@pytest.mark.parametrize("version", [None, "0.0.1"])
def test_a_python_without_this_version_of_the_package_is_told_so(version, tmp_path):
    (tmp_path / "kinloom").mkdir()  # without __init__.py, as a clone would be
    if version:
        (tmp_path / "kinloom/__init__.py").write_text(f"__version__ = {version!r}")
    # Without `site`, Python has the libraries but does not follow the editable installation.
    snakemake = (sys.executable, "-S", "-m", "snakemake", "-s", REPOSITORY / "workflow/Snakefile")
    env = {"PYTHONPATH": sysconfig.get_path("purelib")}
    refused = run(*snakemake, "-n", cwd=tmp_path, env=env, check=False)
    said = refused.stdout + refused.stderr
    assert refused.returncode == 2 and "Traceback" not in said
    assert f"({sys.executable}), which has {version or 'no such package'}" in said


def test_the_catalogue_finds_what_it_looks_for():
    readme = (REPOSITORY / "README.md").read_text().lower()
    assert "snakemake" in readme and "workflow" in readme
    assert all((REPOSITORY / name).is_file() for name in ("config/README.md", "workflow/Snakefile"))
    usage = yaml.safe_load((REPOSITORY / ".snakemake-workflow-catalog.yml").read_text())["usage"]
    assert usage["software-stack-deployment"]["conda"] and usage["report"]
    for file in REPOSITORY.glob("envs/*.yaml"):
        packages = yaml.safe_load(file.read_text())["dependencies"]
        assert all(" =" in package for package in packages if isinstance(package, str)), file
