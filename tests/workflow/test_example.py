"""The shipped example, from reads to stored hits, on this machine and on Slurm."""

import json
import re
import sys

import pytest

from kinloom.store.runs import read_runs

from support.programs import REPOSITORY, needs, run
from support.projects import Checkout
from support.proteomes import related_proteomes, rows, write_fasta

NAMES = ("puno120", "g27", "els37")
PUNO120_BASES = 1_624_979


@pytest.fixture(scope="module")
def example_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    (folder / "genomes").symlink_to(REPOSITORY / "example/genomes")
    reads = [folder / f"reads/puno120_R{mate}.fq.gz" for mate in (1, 2)]
    genome = folder / "genomes/hpylori_Puno120.fna.gz"
    run(sys.executable, REPOSITORY / "example/simulate_reads.py", genome, *reads)
    return folder


def checkout_with(example_data, folder):
    checkout = Checkout(folder)
    (checkout / "example").symlink_to(example_data)
    return checkout


@pytest.fixture(scope="module")
def local(example_data, tmp_path_factory):
    checkout = checkout_with(example_data, tmp_path_factory.mktemp("local"))
    checkout.snakemake("--cores", 2)
    return checkout


def test_reads_become_genes_and_hits_with_no_hand_step(local):
    summary = json.loads((local / "results/genomes/puno120/genome.json").read_text())
    assert 0.97 < summary["length"] / PUNO120_BASES < 1.02
    assert summary["n50"] > 50_000
    close = {
        row[0] for row in rows(local.kinloom("hits", "puno120", "g27").stdout) if float(row[2]) > 85
    }
    assert len(close) > 0.85 * summary["genes_out"] > 1200
    assert local.planned_rules() == set()
    assert not any(path.is_file() for path in local.folder.glob("work/assembling/**/*"))


def test_renaming_a_genome_and_its_reads_assembles_nothing(local):
    config = local / "config/config.yaml"
    original = config.read_text()
    (local / "elsewhere").symlink_to("example/reads")
    try:
        config.write_text(
            original.replace("puno120:", "new:").replace("example/reads", "elsewhere")
        )
        assert local.planned_rules() == {
            "publish_assembled",
            "listing",
            "overview",
            "subset",
            "orthogroups",
            "report",
            "verdict",
        }
    finally:
        config.write_text(original)


def test_slurm_gives_the_same_results_with_ranks_on_both_nodes(
    slurm, local, example_data, tmp_path
):
    cluster = checkout_with(example_data, tmp_path)
    cluster.snakemake("--profile", "slurm", env=slurm)

    logs = [
        *cluster.folder.glob("logs/assembly/*/*.log"),
        *cluster.folder.glob("logs/search/*.log"),
    ]
    assert len(logs) == 6
    for log in logs:
        places = re.findall(r"Rank \d of 4 on (\w+): 2 threads", log.read_text())
        assert places == ["n1", "n1", "n2", "n2"], log
    (record,) = read_runs(next(cluster.folder.glob("store/homology/*")))
    assert record["nodes"]["n1"]["blocks"] > 0 < record["nodes"]["n2"]["blocks"]
    assert cluster.result_digests() == local.result_digests()
    assert cluster.hits(*NAMES) == local.hits(*NAMES)
    assert cluster.planned_rules() == set()


def test_slurm_retries_with_more_memory_though_the_config_has_changed(slurm, tmp_path):
    lab = Checkout(tmp_path)
    write_fasta(lab / "g.faa", related_proteomes(0, 1)["g0"])
    # Until armed it just fails. Then the first job fails and spoils the config, and the next works.
    script = """test -e armed || exit 1
    test -e first || echo $SLURM_JOB_ID > first
    test "$(cat first)" != $SLURM_JOB_ID || { echo 'genomes: {}' > config/config.yaml; exit 1; }
    """
    (lab / "tool.sh").write_text(script)
    homology = {"engine": "command", "command": "sh tool.sh {targets}"}
    lab.configure(genomes={"g": {"proteins": "g.faa"}}, homology=homology)
    lab.snakemake("--cores", 1, "--keep-going", check=False)  # leaves only the search to do
    (lab / "armed").touch()
    lab.snakemake("--profile", "slurm", env=slurm)

    jobs = run("squeue", "-h", "--states=all", "--sort=i", "-o", "%Z %T %m", env=slurm).stdout
    ours = [job.split()[1:] for job in jobs.splitlines() if job.startswith(f"{tmp_path} ")]
    assert [state for state, _ in ours] == ["FAILED", "COMPLETED", "COMPLETED"]
    first, second, _orthogroups = (int(memory.removesuffix("M")) for _, memory in ours)
    assert second >= 1.99 * first


@needs("blastp", "makeblastdb")
def test_stored_blast_hits_agree_with_plain_blastp(local, tmp_path):
    """On a third of the real proteomes, which is still above the store's smallest genome size."""
    lab = Checkout(tmp_path)
    for name, step in (("g27", 6), ("els37", 3)):
        lines = (local / f"results/genomes/{name}/proteins.faa").read_text().splitlines()
        genes = zip(lines[:: 2 * step], lines[1 :: 2 * step], strict=True)
        write_fasta(lab / f"{name}.faa", {head.split("_")[-1]: protein for head, protein in genes})
    genomes = {name: {"proteins": f"{name}.faa"} for name in ("g27", "els37")}
    lab.configure(genomes=genomes, homology={"engine": "blast"})
    lab.snakemake()
    run("makeblastdb", "-in", "els37.faa", "-dbtype", "prot", cwd=tmp_path)
    plain = run(
        "blastp",
        "-query",
        "g27.faa",
        "-db",
        "els37.faa",
        "-evalue",
        1e-5,
        "-outfmt",
        6,
        cwd=tmp_path,
    )

    expected, ours = (
        {tuple(row[:10]): (float(row[10]), row[11]) for row in rows(finished.stdout)}
        for finished in (plain, lab.kinloom("hits", "g27", "els37"))
    )
    shared = expected.keys() & ours.keys()
    assert len(shared) >= 0.99 * len(expected) > 100
    assert len(ours) <= 1.02 * len(expected)
    for row in shared:
        assert ours[row][0] == pytest.approx(expected[row][0], rel=0.011, abs=1e-178)
        assert ours[row][1] == expected[row][1]
