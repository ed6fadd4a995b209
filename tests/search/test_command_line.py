"""`kinloom search`, with real ranks and the real tools."""

import json
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from kinloom.parallel.world import start
from kinloom.search import standalone
from kinloom.search.settings import SearchSettings
from kinloom.search.tabular import TabularFormat

from support.programs import kinloom, needs, run
from support.projects import Matcher
from support.proteomes import mutate, related_proteomes, rows, write_fasta

BLAST = needs("blastp", "makeblastdb")
ENGINES = [
    "builtin",
    pytest.param("blast", marks=BLAST),
    pytest.param("diamond", marks=needs("diamond")),
]


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "my {data} 'é'"
    folder.mkdir()
    proteomes = related_proteomes(3, 2, families=25)
    return [write_fasta(folder / f"{name}.faa", genes) for name, genes in proteomes.items()]


def search(files, *options, **how):
    output = files[0].with_name("hits.tsv")
    finished = kinloom("search", "-q", files[0], "-d", files[1], "-o", output, *options, **how)
    return output.read_text() if finished.returncode == 0 else finished


def plain_blast(program, kind, files, tmp_path):
    for name, file in zip("qd", files, strict=True):
        (tmp_path / name).write_text(file.read_text().replace("|", "_"))
    run("makeblastdb", "-in", "d", "-dbtype", kind, cwd=tmp_path)
    return run(
        program, "-query", "q", "-db", "d", "-evalue", 1e-5, "-outfmt", 6, cwd=tmp_path
    ).stdout


@pytest.mark.parametrize("engine", ENGINES)
def test_ranks_threads_blocks_and_balance_change_no_byte(files, engine):
    alone = search(files, "--engine", engine, "--threads", 1)
    assert len(rows(alone)) >= 15
    assert (
        search(files, "--engine", engine, "--threads", 2, "--balance", "static", ranks=2) == alone
    )
    assert (
        search(files, "--engine", engine, "--threads", 1, "--block-residues", 700, ranks=3) == alone
    )


def test_a_file_against_itself_equals_it_against_a_copy(files):
    merged = files[0].with_name("both.faa")
    merged.write_text(files[0].read_text() + files[1].read_text())
    files[1].write_text(merged.read_text())
    halved = search([merged, merged], "--engine", "builtin", "--block-residues", 900, ranks=2)
    assert len(rows(halved)) >= 60
    assert halved == search([merged, files[1]], "--engine", "builtin")


def test_sorting_in_small_bins_and_slices_changes_no_byte(files, tmp_path, monkeypatch):
    merged = tmp_path / "merged.faa"
    merged.write_text("".join(file.read_text() for file in (*files, files[0])))
    expected = search([merged, merged])
    monkeypatch.setattr(standalone, "QUERIES_PER_BIN", 16)
    monkeypatch.setattr(standalone, "ROWS_PER_SLICE", 7)
    sizes, spell = [], TabularFormat.chunks

    def measured(tabular, hits):
        sizes.append(len(hits["query"]))
        return spell(tabular, hits)

    monkeypatch.setattr(TabularFormat, "chunks", measured)
    output = tmp_path / "sliced.tsv"
    standalone.search_files(start(2), merged, merged, output, SearchSettings(), block_residues=3000)
    assert output.read_text() == expected
    most_of_one_query = max(Counter(row[0] for row in rows(expected)).values())
    assert max(sizes) < 7 + most_of_one_query < sum(sizes) / 8


def test_records_that_are_left_out_or_share_an_id_are_named(tmp_path):
    file, letters = tmp_path / "p.faa", "MKTAYIWDGHRLFECVNPSDEVLKRHGYTW"
    file.write_text(f">a\n{letters}\n>a\n{letters[::-1]}\n>e1\n>e2\n*\n>gene\n{'ACGTT' * 12}\n")
    said = kinloom("search", "-q", file, "-d", file, "-o", tmp_path / "hits").stderr
    assert "2 protein sequences" in said
    assert "'e1' and 1 more: not searched (empty sequence)" in said
    assert "'gene': not searched (not a protein)" in said
    assert "'a': given to several records" in said


@BLAST
def test_proteins_give_the_rows_of_plain_blastp(files, tmp_path):
    ours = search(files, "--engine", "blast").replace("|", "_")
    assert sorted(rows(ours)) == sorted(rows(plain_blast("blastp", "prot", files, tmp_path))) != []


@needs("blastn", "makeblastdb")
def test_nucleotides_go_through_blastn_on_both_strands(tmp_path):
    rng = random.Random(5)
    genes = {f"gene{number}": "".join(rng.choices("ACGT", k=600)) for number in range(6)}
    copies = {f"copy_of_{name}": mutate(rng, gene, 0.04, "ACGT") for name, gene in genes.items()}
    copies["copy_of_gene0"] = copies["copy_of_gene0"].translate(str.maketrans("ACGT", "TGCA"))[::-1]
    files = [write_fasta(tmp_path / "a.fna", genes), write_fasta(tmp_path / "b.fna", copies)]
    ours = rows(search(files, ranks=2))
    assert ours == rows(plain_blast("blastn", "nucl", files, tmp_path))
    assert len(ours) == 6
    assert int(ours[0][8]) > int(ours[0][9])


@needs("diamond")
def test_diamond_takes_peptides_that_look_like_dna(tmp_path):
    genes = {f"tiny{size}": "GTGGA" * size for size in range(1, 13)}
    genes |= related_proteomes(1, 1)["g0"]
    file = write_fasta(tmp_path / "p.faa", genes)
    assert "gnl|g0|0\tgnl|g0|0" in search(
        [file, file], "--engine", "diamond", "--block-residues", 1200
    )


def test_every_block_is_recorded_and_a_failed_one_is_tried_again(files, tmp_path):
    matcher, stats = Matcher(tmp_path / "matcher"), tmp_path / "stats.json"
    options = "--engine", "command", "--command", matcher.command, "--block-residues", 300
    expected = search(files, *options)
    searched = matcher.take_pairs()
    (matcher.folder / "fail_once").touch()
    assert search(files, *options, "--threads", 2, "--stats", stats, ranks=2) == expected != ""
    assert matcher.take_pairs() == searched == sorted(set(searched))

    record = json.loads(stats.read_text())
    assert record["retries"] >= 1
    assert [worker["rank"] for worker in record["workers"]] == [0, 0, 1, 1]
    (node,) = record["nodes"].values()
    assert node["residues"] == sum(map(len, {query for query, _ in searched}))
    assert node["blocks"] == sum(len(worker["timeline"]) for worker in record["workers"]) > 4
    for worker in record["workers"]:
        assert 0 < worker["busy_seconds"] <= record["seconds"]
        assert worker["idle_seconds"] >= 0


def test_a_node_on_which_the_tool_always_fails_is_worked_around(files, tmp_path):
    matcher, stats = Matcher(tmp_path / "matcher"), tmp_path / "stats.json"
    command = f"""sh -c 'test $SLURMD_NODENAME = good && exec "$0" "$@"' {matcher.command}"""
    options = "--engine", "command", "--command", command, "--block-residues", 600, "--stats", stats
    job = "kinloom", "search", "-q", files[0], "-d", files[1], "-o", tmp_path / "out", *options
    good, bad = (("-n", 1, "-env", "SLURMD_NODENAME", node, *job) for node in ("good", "bad"))
    run("mpiexec", *good, "--threads", 1, ":", *bad, "--threads", 4)
    nodes = json.loads(stats.read_text())["nodes"]
    assert nodes["bad"]["blocks"] == 0 < nodes["good"]["blocks"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_failing_tool_is_an_error_with_its_own_message(files, tmp_path, ranks):
    matcher = Matcher(tmp_path / "matcher")
    (matcher.folder / "fail").touch()
    failed = search(
        files, "--engine", "command", "--command", matcher.command, ranks=ranks, check=False
    )
    assert failed.returncode == 1
    assert failed.stderr.count("kinloom: ") == 1
    assert "the licence server is down" in failed.stderr
    assert sorted(files[0].parent.iterdir()) == files


def test_a_missing_tool_is_named_with_how_to_install_it(files):
    only_kinloom = {"PATH": str(Path(sys.executable).parent)}
    failed = search(files, "--engine", "blast", env=only_kinloom, check=False)
    assert "`blastp` was not found" in failed.stderr
    assert "apt install ncbi-blast+" in failed.stderr


def test_fewer_ranks_than_asked_for_stop_the_job(files):
    for how, options in (
        ({"ranks": 2}, ["--ranks", 3]),
        ({"env": {"SLURM_STEP_NUM_TASKS": "3"}}, []),
    ):
        failed = search(files, *options, check=False, **how)
        assert "3 MPI ranks were asked for" in failed.stderr


def test_an_input_is_never_overwritten(files):
    before = files[1].read_text()
    failed = kinloom("search", "-q", files[0], "-d", files[1], "-o", files[1], check=False)
    assert (failed.returncode, files[1].read_text()) == (2, before)


def test_bad_input_ends_every_rank_with_one_message(files):
    files[1].write_text("Dear colleague,\n")
    failed = search(files, ranks=2, check=False)
    assert failed.returncode == 1
    assert failed.stderr.count("g1.faa, line 1") == 1
    assert "Traceback" not in failed.stderr
