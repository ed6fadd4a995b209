"""A sample of benchmarks/failures.py, and faults that must not hang a job of several ranks."""

import json
import sys

import pytest

from kinloom.errors import OvertakenError
from kinloom.orthology import update
from kinloom.pipeline.jobs.genes import store_genes
from kinloom.store.manifest import Manifest
from kinloom.store.writer import Writer

from support.programs import REPOSITORY, run

ON_A_FULL_DISK = """
import errno, os
from kinloom.cli.main import main
import kinloom.{module}

def full(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

kinloom.{module}.{function} = full
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it finds its processes in /proc")
def test_after_seeded_kills_the_plain_command_gives_the_results_of_an_unbroken_run():
    script = REPOSITORY / "benchmarks/failures.py"
    report = run(sys.executable, script, "kill", "--count", 1, "--steps", 1).stdout
    assert "is identical after ['SIGKILL" in report


@pytest.mark.parametrize(
    ("module", "function"), [("store.writer", "Writer.commit"), ("homology.update", "encode_hits")]
)
def test_a_failing_writer_or_worker_ends_every_rank_with_its_cause(bench, module, function):
    bench.choose("g0")
    (genome,) = bench.project.genomes.values()
    store_genes(genome, 1)
    program = [sys.executable, "-c", ON_A_FULL_DISK.format(module=module, function=function)]
    step = ["step", "search", json.dumps(bench.settings | {"block_residues": 100}), genome.key]
    failed = run(*program, *step, ranks=2, check=False, timeout=120)
    assert failed.returncode != 0
    assert "No space left on device" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_a_new_search_takes_over_from_one_that_keeps_committing(bench, monkeypatch):
    bench.run("g0")
    left_behind, load, commits = bench.manifest, Manifest.load, iter(range(3))

    def load_and_be_overtaken(homology):
        manifest = load(homology)
        if next(commits, None) is not None:
            left_behind.publish()
        return manifest

    monkeypatch.setattr(Manifest, "load", load_and_be_overtaken)
    Writer.take_over(left_behind.homology)
    with pytest.raises(OvertakenError):
        left_behind.publish()


def test_two_jobs_at_once_write_one_update_of_the_labels(bench, monkeypatch):
    bench.run("g0", "g1")
    cluster, others = update.cluster, []

    def cluster_while_another_job_finishes(*arguments):
        monkeypatch.setattr(update, "cluster", cluster)
        others.append(bench.labels())
        return cluster(*arguments)

    monkeypatch.setattr(update, "cluster", cluster_while_another_job_finishes)
    assert [bench.labels(), bench.labels()] == others * 2
