"""A run loses no input, planning changes nothing, and results follow the store's content."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import SupersededError, UsageError
from kinloom.genes.readers.fasta import read_fasta
from kinloom.genes.settings import GeneSettings
from kinloom.pipeline.fence import Fence, number_this_run
from kinloom.pipeline.jobs import orthogroups as orthology
from kinloom.pipeline.jobs.genes import store_genes
from kinloom.pipeline.targets import Targets
from kinloom.project import DEFAULT_CONFIG, genome
from kinloom.project.project import Project
from kinloom.store import assemblies, inspection, rejections
from kinloom.store.checksums import write_folder_checksums

from support.in_process import ask, from_proteins, run_steps, subset_request, write_overview
from support.programs import REPOSITORY, run
from support.projects import Checkout, Matcher
from support.proteomes import related_proteomes, rows, write_fasta

PROTEOMES = related_proteomes(4, 3)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def overview(folder=Path()):
    return {row[0]: row for row in rows((folder / "results/genomes.tsv").read_text())[1:]}


@pytest.fixture
def lab(tmp_path):
    lab = Checkout(tmp_path / "lab")
    lab.homology = Matcher(tmp_path / "matcher").config
    lab.genomes = {
        name: {"proteins": write_fasta(lab / f"{name}.faa", genes).name}
        for name, genes in PROTEOMES.items()
    }
    return lab


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KINLOOM_RUN", "")
    return from_proteins(PROTEOMES)


def plan(genomes, **config):
    DEFAULT_CONFIG.parent.mkdir(exist_ok=True)
    DEFAULT_CONFIG.write_text(json.dumps({"genomes": genomes, **config}))
    return Targets(Project([DEFAULT_CONFIG]))


def test_reads_can_be_archived_and_their_contigs_curated_in_place(lab):
    piece = read_fasta(REPOSITORY / "example/genomes/hpylori_G27.fna.gz").sequences[0][:25_000]
    write_fasta(lab / "piece.fna", {"piece": piece.decode()})
    simulate = REPOSITORY / "example/simulate_reads.py"
    run(sys.executable, simulate, "piece.fna", "1.fq", "2.fq", cwd=lab.folder)
    from_reads = {"iso": {"reads": ["1.fq", "2.fq"]}}
    lab.configure(genomes=from_reads, homology=lab.homology)
    lab.snakemake()
    folder, contigs = lab / "results/genomes/iso", "results/genomes/iso/contigs.fa"
    (lab / contigs).write_text((lab / contigs).read_text().replace(">", ">curated_"))
    before = snapshot(folder)

    for file in ("1.fq", "2.fq"):
        (lab / file).unlink()
    shutil.rmtree(lab / "work/overview")
    (lab / "work/digests.json").unlink(missing_ok=True)
    assert "Input files of iso are gone" in lab.snakemake().text
    assert overview(lab.folder)["iso"][1] == "ok"
    assert "its input is gone: 1.fq, 2.fq" in overview(lab.folder)["iso"][-1]
    assert snapshot(folder) == before

    lab.configure(genomes={"iso": {"assembly": contigs}}, homology=lab.homology)
    lab.snakemake()
    assert "curated_" in (folder / "genes.gff3").read_text()
    assert before.keys() <= snapshot(folder).keys() and lab.planned_rules() == set()

    lab.configure(genomes={"g0": lab.genomes["g0"]}, homology=lab.homology)
    lab.snakemake()
    assert not (folder / "proteins.faa").exists()
    lab.configure(genomes=from_reads, homology=lab.homology)
    assert "may hold your edits" in lab.snakemake(check=False).text
    lab.configure(genomes={"iso": lab.genomes["g0"]}, homology=lab.homology)
    lab.snakemake("results/genomes/iso/proteins.faa", "--cores", 1)
    assert (lab / contigs).read_bytes() == before[lab / contigs]


def test_a_withdrawn_genomes_file_stays_if_it_is_an_input(here):
    run_steps(here)
    write_overview()
    Path("link.faa").symlink_to("results/genomes/g0/proteins.faa")
    run_steps({"new": {"proteins": "link.faa"}})
    write_overview()
    left = {str(path) for path in Path("results/genomes").glob("g*/[!.]*")}
    assert left == {"results/genomes/g0/proteins.faa"}


@pytest.mark.parametrize(
    "path",
    [
        "results/genomes/g0/proteins.faa",
        "results/../results/genomes/g1/genes.gff3",
        "results/orthology/old/Orthogroups.txt",
        f"store/assemblies/{'a' * 24}/contigs.fa",
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_an_input_that_a_run_would_replace_is_refused(here, path, linked):
    Path(path).resolve().parent.mkdir(parents=True)
    shutil.copy("g0.faa", path)
    Path("link").symlink_to(path)
    with pytest.raises(UsageError, match="is an input, but a run may replace"):
        plan(here | {"g0": {"proteins": "link" if linked else path}})


def test_an_archived_genome_outlives_an_upgrade_but_is_never_guessed(here, monkeypatch):
    run_steps(here)
    write_overview()
    keys = plan(here).project.keys
    Path("g1.faa").rename("moved.faa")
    here["g1"]["proteins"] = "moved.faa"
    assert not plan(here).overview_file.exists()
    write_overview()
    Path("moved.faa").write_text("half a copy")
    plan(here)
    Path("moved.faa").unlink()
    assert plan(here).project.keys == keys
    shutil.rmtree("work")

    monkeypatch.setattr(genome, "READER_VERSION", 1000)
    targets = plan(here)
    assert targets.project.keys["g1"] == keys["g1"]
    assert sorted(each.genome.name for each in targets.to_read.values()) == ["g0", "g2"]
    with pytest.raises(UsageError, match=r"there is no file typo\.faa"):
        plan(here | {"g1": {"proteins": "typo.faa"}})
    with pytest.raises(UsageError, match=r"no file moved\.faa.*with these settings"):
        plan(here | {"g1": {"proteins": "moved.faa", "isoforms": "all"}})
    with pytest.raises(UsageError, match=r"no file moved\.faa"):
        ask("prune", "--yes")


def test_a_file_whose_accent_the_disk_spells_otherwise_can_be_archived(here):
    path = Path("g0.faa").rename("mu\u0308.faa")
    run_steps(genomes := {"g0": {"proteins": "m\u00fc.faa"}})
    write_overview()
    path.unlink()
    assert plan(genomes).to_read == {}


def test_inputs_behind_linked_results_or_in_a_work_folder_stay(here):
    Path("big/g0").mkdir(parents=True)
    Path("results").mkdir()
    Path("results/genomes").symlink_to("../big")
    places = {"g0": "big/g0/contigs.fa", "g1": "work/runs/2024/a.faa", "g2": "work/overview/a.json"}
    for name, place in places.items():
        Path(place).parent.mkdir(parents=True, exist_ok=True)
        Path(f"{name}.faa").rename(place)
    run_steps({name: {"proteins": place} for name, place in places.items()})
    write_overview()
    assert all(Path(place).exists() for place in places.values())


def test_planning_changes_nothing_in_a_damaged_store_and_the_run_repairs_it(lab):
    lab.configure(genomes=lab.genomes, homology=lab.homology)
    lab.snakemake()
    results, hits = lab.result_digests(), lab.hits("g0")
    (segment,) = lab.folder.glob("store/homology/*/segments/hits-*")
    segment.rename(lab / "away")
    patterns = "genomes/*", "homology/*/manifests/*.json", "orthology/all/0*/genes.parquet"
    for pattern in patterns:
        min(lab.folder.glob(f"store/{pattern}")).write_bytes(b"damaged")
    before = snapshot(lab / "store")
    assert lab.planned_rules() >= {"repair", "search"}
    assert lab.kinloom("plan").stdout.count("is damaged") == 4
    assert snapshot(lab / "store") == before

    (lab / "away").rename(segment)
    assert "0 blocks are left to search" in lab.snakemake().text
    assert (lab.result_digests(), lab.hits("g0"), segment.exists()) == (results, hits, True)
    assert "no damage" in lab.kinloom("verify").stdout
    assert lab.planned_rules() == set()


@pytest.mark.parametrize("target", [[], ["results/report.html"]])
def test_results_follow_a_restored_backup(lab, tmp_path, target):
    two = {name: lab.genomes[name] for name in ("g0", "g1")}
    lab.configure(genomes=two, homology=lab.homology)
    lab.snakemake()
    expected = lab.result_digests()
    for folder in ("store", "config"):
        shutil.copytree(lab / folder, tmp_path / folder)
    lab.configure(genomes=lab.genomes, homology=lab.homology, subsets={"all": {"method": "rbh"}})
    lab.snakemake()
    shutil.rmtree(lab / ".snakemake")
    for folder in ("store", "config"):
        shutil.rmtree(lab / folder)
        shutil.copytree(tmp_path / folder, lab / folder)
    lab.snakemake(*target, "--cores", 2)
    assert lab.result_digests() == expected


def test_results_are_stale_when_they_or_the_labels_are_rolled_back(here):
    def stale():
        targets = Targets(Project([DEFAULT_CONFIG]))
        return targets.to_request, not targets.overview_file.exists()

    def run_with(genomes):
        run_steps(genomes)
        write_overview()
        assert stale() == ([], False)

    run_with(here)
    shutil.copytree("store/orthology", "labels")
    run_with({"g0": here["g1"], "g1": here["g0"]})
    shutil.copytree("results", "earlier")
    run_with(here)
    shutil.rmtree("store/orthology")
    shutil.copytree("labels", "store/orthology")
    assert stale() == (["all"], False)
    run_with(here)
    shutil.copytree("earlier", "results", dirs_exist_ok=True)
    assert stale() == (["all"], True)
    for file, expected in {
        "orthology/all/Orthogroups.tsv": (["all"], False),
        "genomes/g0/proteins.faa": ([], True),
    }.items():
        run_with(here)
        shutil.copy(f"earlier/{file}", f"results/{file}")
        assert stale() == expected
    run_with(here)
    shutil.copytree("earlier/orthology/all", "results/orthology/gone")
    assert stale() == ([], True)
    run_with(here)
    shutil.copytree("results", "copy")
    shutil.copytree("copy", "results", dirs_exist_ok=True)
    assert stale() == ([], False)

    # A killed run has left a job that is yet to start, so this run must announce itself.
    plan(here, subsets={"all": {"method": "rbh"}})
    subset_request()
    assert plan(here).to_request == ["all"]


@pytest.mark.parametrize("held_up_in", ["Fence", "SubsetInputs", "_export", "renaming"])
def test_a_job_left_from_a_killed_run_overwrites_nothing(here, monkeypatch, held_up_in):
    run_steps(here)
    plan(here, subsets={"all": {"method": "rbh"}})
    request, newer = subset_request(), {}
    number_this_run()

    def after_a_later_run(go_on):
        def held_up(*arguments):
            patch.undo()
            with monkeypatch.context() as later:
                later.setenv("KINLOOM_RUN", "")
                run_steps({"g0": here["g0"]})
            if held_up_in == "_export":
                shutil.rmtree("work")
            newer.update(snapshot("results") | snapshot("store"))
            return go_on(*arguments)

        return held_up

    with monkeypatch.context() as patch, pytest.raises(SupersededError):
        if held_up_in == "renaming":  # just after the last check
            confirm = Fence.confirm

            def confirming(fence):
                confirm(fence)
                if any(Path("results").glob("*/*/.draft-*/summary.json")):
                    after_a_later_run(lambda: None)()

            patch.setattr(Fence, "confirm", confirming)
        else:
            patch.setattr(orthology, held_up_in, after_a_later_run(getattr(orthology, held_up_in)))
        orthology.publish_orthogroups(request, 1)
    assert snapshot("results") | snapshot("store") == newer


def test_files_of_equal_content_are_each_rejected_under_their_own_name(here):
    for file in ("a", "b.fna"):
        Path(file).touch()
    run_steps(here | {"a": {"assembly": "a"}, "b": {"assembly": "b.fna"}})
    write_overview()
    left_out = json.loads(Path("results/orthology/all/summary.json").read_text())["left_out"]
    for name, file in (("a", "a"), ("b", "b.fna")):
        assert overview()[name][-1].startswith(f"{file}: there are no sequences")
        assert left_out[name] == overview()[name][-1]


def test_a_rejection_ends_with_the_version_that_made_it(lab, monkeypatch):
    (lab / "cut.fq").write_text("@read\nACGT\n+\n")
    (lab / "empty.faa").touch()
    bad = {"cut": {"reads": "cut.fq"}, "empty": {"proteins": "empty.faa"}}
    lab.configure(genomes=bad | {"g0": lab.genomes["g0"]}, homology=lab.homology)
    lab.snakemake(check=False)
    assert lab.planned_rules() == {"verdict"}

    monkeypatch.chdir(lab.folder)
    for module in (rejections, inspection, assemblies):
        monkeypatch.setattr(module, "REJECTED_BY", "another")
    targets = Targets(Project([DEFAULT_CONFIG]))
    assert (len(targets.to_assemble), len(targets.to_read)) == (1, 2)
    store_genes(targets.project.genomes["empty"], 1)
    (assembly,) = Path("store/assemblies").iterdir()
    shutil.rmtree(assembly)
    assembly.mkdir()
    (assembly / "rejected.txt").write_text("as the first release wrote it")
    write_folder_checksums(assembly)

    again = lab.snakemake(check=False).text
    assert "Assembling cut" in again and "genes of empty" in again and "cut: cut.fq" in again
    assert lab.planned_rules() == {"verdict"}


def test_keys_follow_defaults_and_the_gene_caller(here, monkeypatch):
    def keys():
        genomes = plan(
            {"a": {"assembly": "g0.faa"}, "r": {"reads": "g1.faa"}} | here
        ).project.genomes
        return genomes["a"].key, genomes["r"].assembly_key, genomes["g0"].key

    called, assembled, read = keys()
    with monkeypatch.context() as patch:
        patch.setattr(genome, "_gene_caller", lambda: "Pyrodigal 99")
        assert [a == b for a, b in zip(keys(), (called, assembled, read), strict=True)] == [0, 1, 1]
    for settings, old, new in ((GeneSettings, "longest", "all"), (AssemblySettings, 200, 500)):
        defaults = tuple(new if each == old else each for each in settings.__init__.__defaults__)
        monkeypatch.setattr(settings.__init__, "__defaults__", defaults)
    assert not set(keys()) & {called, assembled, read}


def test_a_cut_off_that_the_engine_cannot_serve_is_refused_at_planning(here):
    assert plan(here, homology={"evalue": 1e-3}).to_search
    with pytest.raises(UsageError, match="built-in engine misses many hits"):
        plan(here, homology={"evalue": 0.1})


def test_a_late_job_that_finds_the_same_genes_leaves_the_search_done(here):
    run_steps(here)
    store_genes(plan(here).project.genomes["g0"], 1)
    assert plan(here).to_search == []
