"""The installed wheel does the main job, here and on Slurm, with either MPI library."""

import re
import shutil

import pytest

import kinloom as package

from support.manual import blocks
from support.programs import kinloom, needs, run

GROUPS = "results/orthology/all/Orthogroups.txt"


def members(project):
    return {frozenset(line.split()[1:]) for line in (project / GROUPS).read_text().splitlines()}


@pytest.fixture
def open_mpi(installed):
    """The variables that the manual gives, and those that keep this test on one small machine."""
    (block,) = (block for block in blocks("docs/clusters.md", "sh") if "MPI4PY_LIBMPI" in block)
    documented = dict(re.findall(r'^export (\w+)="?([^"\n]*)', block, re.M))
    here = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    return installed | documented | here


def test_init_and_run_take_every_kind_of_file_to_orthogroups(lab):
    assert blocks("docs/adding-genomes.md", "")[0] in lab.said
    assert "New genomes (2): els37, puno120" in lab.said
    assert lab.log.count("Assembling iso1: scaffold") == 1
    assert sum(len(group) == 6 for group in members(lab.folder)) >= 9
    assert (lab.folder / "results/report.html").stat().st_size


def test_the_shipped_slurm_profile_is_found_past_a_folder_of_job_logs(installed, lab, tmp_path):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/1.out").touch()
    (tmp_path / "random.py").write_text("raise SystemExit('a script in the project was imported')")
    kinloom("init", ".", lab.folder / "../new_batch", cwd=tmp_path, env=installed)
    planned = kinloom("run", "--profile", "slurm", "-np", cwd=tmp_path, env=installed)
    assert f"{installed['PYTHONPATH']}/kinloom/_shipped/profiles/slurm" in planned.stderr
    assert "srun --mpi=pmi2 --kill-on-bad-exit=1 -n 4" in planned.stdout


@needs("mpiexec.openmpi")
def test_doctor_names_the_sites_mpi_and_notices_a_launcher_that_does_not_match(open_mpi, tmp_path):
    said = kinloom("doctor", cwd=tmp_path, env=open_mpi).stdout
    assert f"kinloom {package.__version__}" in said and "two ranks of Open MPI" in said
    mismatched = kinloom(
        "doctor", cwd=tmp_path, env=open_mpi | {"KINLOOM_MPIEXEC": ""}, check=False
    )
    assert mismatched.returncode == 1 and "set both MPI4PY_LIBMPI and" in mismatched.stdout


@needs("mpiexec.openmpi")
def test_slurm_with_open_mpi_gives_the_same_results(slurm, open_mpi, lab, tmp_path):
    if "pmix_v" not in run("srun", "--mpi=list", env=slurm).stdout:
        pytest.skip("Slurm cannot load PMIx")
    for kept in ("config", "store/assemblies", "store/genomes"):  # a job each would take too long
        shutil.copytree(lab.folder / kept, tmp_path / kept)
    env = slurm | open_mpi | {"PATH": f"{open_mpi['PYTHONPATH']}/bin:{slurm['PATH']}"}
    kinloom("init", ".", "--slurm", cwd=tmp_path, env=env)
    run("sed", "-i", "s/pmi2/pmix/; s/checks: 4/checks: 1/", "slurm/config.yaml", cwd=tmp_path)
    kinloom("run", "--profile", "slurm", cwd=tmp_path, env=env)

    (log,) = tmp_path.glob("logs/search/*.log")
    assert re.findall(r"Rank \d of 4 on (\w+)", log.read_text()) == ["n1", "n1", "n2", "n2"]
    assert members(tmp_path) == members(lab.folder)
