"""The workflow's jobs, when one outlives its run and meets the next run's."""

import shutil

import pytest

from kinloom.assembly import STAGES
from kinloom.assembly.stages import run_job
from kinloom.files import remove
from kinloom.parallel.world import start
from kinloom.pipeline.jobs import assemble as assemble_job
from kinloom.pipeline.work import assembly_work, stage_marker
from kinloom.project.genome import Genome, KeyedGenome, file_digests
from kinloom.store.layout import Store

from support.reads import Assembly, Sequencer, assemble


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sequencer = Sequencer(tmp_path_factory.mktemp("sample"), seed=2)
    library = sequencer.library(sequencer.pairs(sequencer.dna(3000)))
    return library, assemble([library], sequencer.folder / "expected").files


@pytest.fixture
def keyed(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    genome = Genome.from_entry("isolate", {"reads": list(map(str, sample[0]))})
    return KeyedGenome(genome, file_digests(genome.paths))


def run_jobs(keyed, stages):
    for stage in stages:
        assemble_job.assemble_stage(start(1), stage, keyed, None)


def stored(keyed):
    return Assembly(Store().assembly(keyed.assembly_key)).files


@pytest.mark.parametrize("other_goes_on", [False, True])
@pytest.mark.parametrize("other_is_early", [False, True])
@pytest.mark.parametrize("at", range(len(STAGES)))
def test_a_job_that_is_overtaken_does_no_harm(
    sample, keyed, monkeypatch, at, other_is_early, other_goes_on
):
    def overtaken(job):
        monkeypatch.setattr(assemble_job, "run_job", run_job)
        if not other_is_early:
            run_job(job)
        run_jobs(keyed, STAGES[at : None if other_goes_on else at + 1])
        if other_goes_on:
            remove([job.work])  # as the genes step does
        if other_is_early:
            run_job(job)

    run_jobs(keyed, STAGES[:at])
    monkeypatch.setattr(assemble_job, "run_job", overtaken)
    run_jobs(keyed, STAGES[at:])
    assert stored(keyed) == sample[1]
    assert not list(assembly_work(keyed.assembly_key).glob(".*"))


def test_a_marker_without_its_stage_is_not_trusted(sample, keyed):
    run_jobs(keyed, STAGES[:-1])
    for stage in STAGES[1:-1]:
        shutil.rmtree(assembly_work(keyed.assembly_key) / stage)
        assert stage_marker(keyed.assembly_key, stage).exists()
    run_jobs(keyed, STAGES[-1:])
    assert stored(keyed) == sample[1]
