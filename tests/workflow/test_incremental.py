"""Only new work runs: real Snakemake on small genomes."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from kinloom.genes.readers.fasta import read_fasta

from support.programs import REPOSITORY, run
from support.projects import Checkout, Matcher, all_pairs, committed_pairs
from support.proteomes import related_proteomes, rows, write_fasta

PROTEOMES = related_proteomes(11, 4)
BOOKKEEPING = {"listing", "overview", "subset", "orthogroups", "report", "verdict"}


class Lab(Checkout):
    def __init__(self, folder):
        super().__init__(folder)
        self.matcher = Matcher(folder / "matcher")
        (folder / "my {data} 'é'").mkdir()
        self.files = {name: f"my {{data}} 'é'/{name} $x.faa" for name in PROTEOMES}
        for name, genes in PROTEOMES.items():
            write_fasta(self / self.files[name], genes)

    def choose(self, *same, homology=None, **renamed):
        names = {name: name for name in same} | renamed
        genomes = {name: {"proteins": self.files[file]} for name, file in names.items()}
        self.configure(genomes=genomes, homology=self.matcher.config | (homology or {}))


def pairs_of(*names):
    return all_pairs(PROTEOMES[name] for name in names)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "a lab")


@pytest.fixture(scope="module")
def from_scratch(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("scratch"))
    lab.choose(*PROTEOMES)
    lab.snakemake()
    return lab.hits(*PROTEOMES)


def test_adding_a_genome_plans_and_searches_only_its_pairs(lab):
    lab.choose("g0", "g1")
    lab.snakemake()
    assert lab.matcher.take_pairs() == sorted(pairs_of("g0", "g1"))

    lab.choose("g0", "g1", "g2")
    plan = "New genomes (1): g2\nNew pairs (3): g2 x g2, g2 x g0, g2 x g1\n"
    assert plan in lab.snakemake("-n").text
    new = pairs_of("g0", "g1", "g2") - pairs_of("g0", "g1")
    residues = sum(len(query) for query, target in new if query == target)
    assert f"{plan}Residues left to search: {residues:,} new" in lab.kinloom("plan").stdout
    assert "Run the workflow first" in lab.kinloom("hits", "g2", "g0", check=False).stderr

    lab.snakemake()
    assert lab.matcher.take_pairs() == sorted(new)
    assert lab.planned_rules() == set()
    assert "Nothing is left to search" in lab.kinloom("plan").stdout


def test_reordering_touching_removing_and_renaming_search_nothing(lab, from_scratch):
    lab.choose("g0", "g1", "g2")
    lab.snakemake()
    lab.matcher.take_pairs()

    lab.choose("g2", "g0", "g1")
    (lab / lab.files["g0"]).touch()
    assert lab.planned_rules() == set()

    (lab / lab.files["g1"]).rename(lab / "moved.faa")
    lab.files["g1"] = "moved.faa"
    lab.choose("g0", **{"007": "g1"})
    assert lab.planned_rules() == BOOKKEEPING
    lab.snakemake()
    assert lab.kinloom("hits", "007", "g0").stdout == from_scratch["g1", "g0"]

    # Names swapped behind the back of Snakemake's own records.
    shutil.rmtree(lab / ".snakemake")
    lab.choose(**{"007": "g0", "g0": "g1"})
    lab.snakemake()
    assert (lab / "results/genomes/007/proteins.faa").read_text().startswith(">gnl|g0|0")

    results = lab.result_digests()
    shutil.rmtree(lab / "results")
    shutil.rmtree(lab / "work")
    lab.snakemake()
    assert lab.result_digests() == results
    assert lab.matcher.take_pairs() == []
    assert lab.planned_rules() == set()


def test_other_content_under_an_old_date_is_a_new_genome(lab, from_scratch):
    lab.choose("g0", "g1")
    lab.snakemake()
    write_fasta(lab / lab.files["g1"], PROTEOMES["g2"])
    os.utime(lab / lab.files["g1"], (0, 0))
    lab.snakemake()
    assert lab.kinloom("hits", "g0", "g1").stdout == from_scratch["g0", "g2"]


def test_a_random_history_searches_each_pair_once_and_ends_as_from_scratch(lab, from_scratch):
    rng, searched = random.Random(2), set()
    history = [rng.sample(sorted(PROTEOMES), rng.randint(1, 3)) for _ in range(4)]
    for present in (*history, list(PROTEOMES)):
        lab.choose(*present)
        lab.snakemake()
        assert lab.matcher.take_pairs() == sorted(pairs_of(*present) - searched)
        searched |= pairs_of(*present)
    assert lab.hits(*PROTEOMES) == from_scratch


def kill_run_when(lab, condition):
    command = ["snakemake", "--cores", "2"]
    with subprocess.Popen(
        command, cwd=lab.folder, stderr=subprocess.DEVNULL, process_group=0
    ) as job:
        deadline = time.monotonic() + 300
        while not (reached := condition()) and job.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        os.killpg(job.pid, signal.SIGKILL)
    assert reached
    lab.snakemake("--unlock")


def test_a_killed_search_resumes_on_other_ranks_without_repeating_a_block(lab, from_scratch):
    lab.choose(*PROTEOMES, homology={"block_residues": 400})
    (lab.matcher.folder / "stall").write_text("4")
    kill_run_when(
        lab, lambda: any(lab.matcher.folder.glob("*.stalled")) and committed_pairs(lab.folder)
    )
    (lab.matcher.folder / "stall").unlink()
    lab.matcher.take_pairs()
    committed = committed_pairs(lab.folder)

    resumed = lab.snakemake("--cores", 2, "--set-resources", "search:tasks=3")
    assert "Rank 2 of 3" in resumed.text
    assert lab.matcher.take_pairs() == sorted(pairs_of(*PROTEOMES) - committed) != []
    assert lab.hits("g0", "g3").items() <= from_scratch.items()


def test_a_killed_assembly_resumes_at_its_stage_and_a_deleted_one_is_made_again(lab):
    genome = read_fasta(REPOSITORY / "example/genomes/hpylori_G27.fna.gz").sequences[0]
    write_fasta(lab / "piece.fna", {"piece": genome[:25_000].decode()})
    run(
        sys.executable,
        REPOSITORY / "example/simulate_reads.py",
        "piece.fna",
        "1.fq",
        "2.fq",
        cwd=lab.folder,
    )
    lab.configure(genomes={"old": {"reads": ["1.fq", "2.fq"]}}, homology=lab.matcher.config)
    kill_run_when(lab, lambda: any(lab.folder.glob("work/assembling/*/spectrum.done")))

    lab.configure(genomes={"new": {"reads": ["1.fq", "2.fq"]}}, homology=lab.matcher.config)
    assert not lab.planned_rules() & {"preprocess", "spectrum"}
    lab.snakemake()
    resumed, hits = lab.result_digests(), lab.hits("new")
    assert len(rows(hits["new", "new"])) > 15
    lab.matcher.take_pairs()

    shutil.rmtree(lab / "store/assemblies")
    assert lab.planned_rules() >= {"preprocess", "genes", "search"}
    lab.snakemake()
    assert (lab.result_digests(), lab.hits("new")) == (resumed, hits)
    assert (lab.matcher.take_pairs(), lab.planned_rules()) == ([], set())


def test_bad_genomes_are_rejected_while_the_rest_finishes(lab, from_scratch):
    (lab / "letter.faa").write_text("Dear colleague,\n")
    (lab / "cut.fq").write_text("@read\nACGT\n+\n")
    good = {name: {"proteins": lab.files[name]} for name in ("g0", "g1")}
    bad = {"letter": {"proteins": "letter.faa"}, "cut": {"reads": "cut.fq"}}
    lab.configure(genomes=good | bad, homology=lab.matcher.config)
    for _ in range(2):
        failed = lab.snakemake(check=False)
        assert failed.returncode == 1
        assert "letter: letter.faa, line 1" in failed.text
        assert "cut: cut.fq" in failed.text
        assert "Traceback" not in failed.text
    statuses = {row[0]: row[1] for row in rows((lab / "results/genomes.tsv").read_text())[1:]}
    assert statuses == {"g0": "ok", "g1": "ok", "letter": "rejected", "cut": "rejected"}
    assert lab.kinloom("hits", "g0", "g1").stdout == from_scratch["g0", "g1"]
    assert "letter is rejected" in lab.kinloom("hits", "g0", "letter", check=False).stderr

    lab.configure(genomes=good, homology=lab.matcher.config)
    lab.snakemake()


def test_a_missing_tool_or_a_config_mistake_stops_the_run_before_any_work(lab):
    lab.configure(genomes={"g0": {"proteins": lab.files["g0"]}}, homology={"engine": "diamond"})
    (lab / "bin").mkdir()
    for program in ("bash", "tee", "which"):
        (lab / "bin" / program).symlink_to(shutil.which(program))
    bare = {"PATH": f"{Path(sys.executable).parent}:{lab / 'bin'}"}
    assert "apt install diamond-aligner" in lab.snakemake(env=bare, check=False).text
    doctor = lab.kinloom("doctor", env=bare, check=False)
    assert doctor.returncode == 1
    assert "FAILED   diamond" in doctor.stdout

    lab.configure(genomes={"g0": {"protein": lab.files["g0"]}})
    failed = lab.snakemake(check=False)
    assert "Did you mean `proteins`?" in failed.text
    assert "Traceback" not in failed.text
    assert not any(path.is_file() for path in lab.folder.glob("store/**/*"))


def test_a_failing_tool_fails_the_run_with_its_message(lab):
    lab.choose("g0")
    (lab.matcher.folder / "fail").touch()
    assert "the licence server is down" in lab.snakemake(check=False).text
    assert lab.kinloom("hits", "g0", "g0", check=False).returncode == 1


def test_kinloom_run_and_doctor_work_in_a_folder_with_only_a_config(lab, from_scratch):
    lab.choose("g0", "g1")
    for name in ("workflow", "profiles", "envs"):
        shutil.rmtree(lab / name)
    for name in ("Snakefile", "slurm"):
        (lab / name).unlink()
    assert "ok       MPI" in lab.kinloom("doctor").stdout
    lab.kinloom("run")
    assert lab.kinloom("hits", "g0", "g1").stdout == from_scratch["g0", "g1"]


def test_jobs_and_edges_grow_with_genomes_not_pairs(lab):
    def graph_lines(count):
        for number in range(count):
            (lab / f"{number}.fna").write_text(f">contig{number}\nACGT\n")
        # Assemblies, since proteins are read in batches and add no job at all.
        lab.configure(genomes={f"g{n}": {"assembly": f"{n}.fna"} for n in range(count)})
        dag = run("snakemake", "-s", REPOSITORY / "workflow/Snakefile", "--dag", cwd=lab.folder)
        return len(dag.stdout.splitlines())

    small, medium, large = map(graph_lines, (10, 20, 40))
    assert large - medium == 2 * (medium - small) > 0
