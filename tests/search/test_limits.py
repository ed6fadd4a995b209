"""A search that would lose hits is refused: a cap on targets, or a cut-off past the filters."""

import random
import re

import pytest
import yaml

from kinloom.errors import ToolError, UsageError
from kinloom.search.engine import Cutoff, Sequences
from kinloom.search.settings import SearchSettings

from support.manual import blocks
from support.programs import kinloom, needs
from support.proteomes import AMINO_ACIDS, mutate, write_fasta

(MANUAL,) = (yaml.safe_load(block)["homology"] for block in blocks("docs/search.md", "yaml"))
BLASTP = re.sub(r" -max_target_seqs \d+", "", MANUAL["command"])


def targets_found(command, members):
    """Of a family, among as many unrelated proteins."""
    rng = random.Random(5)
    ancestor, *unrelated = ("".join(rng.choices(AMINO_ACIDS, k=60)) for _ in range(members + 1))
    family = [mutate(rng, ancestor, 0.1) for _ in range(members)]
    targets = Sequences.of([protein.encode() for protein in family + unrelated])
    engine = SearchSettings("command", command=command).make_engine()
    database = engine.prepare(targets, Cutoff(1e-5, 100_000), 1)
    return set(database.search(Sequences.of([ancestor.encode()]))["target"].tolist())


@needs("blastp")
def test_the_manuals_command_finds_all_of_a_large_family():
    assert targets_found(MANUAL["command"], 620) == set(range(620))


@needs("blastp")
@pytest.mark.parametrize(
    ("option", "cap"), [("", 500), ("-max_target_seqs 1", 1), ("-num_alignments 7", 7)]
)
def test_a_cap_that_is_reached_stops_the_search(option, cap):
    with pytest.raises(ToolError, match=f"at most {cap} of a query's targets"):
        targets_found(f"{BLASTP} {option}", cap + 20)


@needs("blastp")
def test_a_cap_that_is_not_reached_does_no_harm():
    assert targets_found(f"{BLASTP} -max_target_seqs 12", 11) == set(range(11))


@pytest.mark.parametrize(
    ("sensitivity", "residues", "limit"),
    [
        ("default", None, 1e-3),
        ("high", None, 1e-2),
        ("default", 10**7, 1e-3),
        ("default", 50_000, 1e-4),
        ("default", 300, 1e-5),
        ("high", 300, 1e-4),
    ],
)
def test_the_builtin_engine_takes_evalues_up_to_its_limit(sensitivity, residues, limit):
    assert SearchSettings("builtin", limit, sensitivity).make_engine(False, residues).symmetric
    with pytest.raises(UsageError, match=f"above {limit:g}.*engine `blast`") as refusal:
        SearchSettings("builtin", 2 * limit, sensitivity).make_engine(False, residues)
    assert ("`high`" in str(refusal.value)) == (sensitivity == "default")


def test_nucleotides_go_to_blast_at_any_evalue():
    assert SearchSettings(evalue=10).make_engine(True).program == "blastn"


def test_the_command_and_the_workflow_refuse_before_any_search(tmp_path):
    proteins = write_fasta(tmp_path / "a.faa", {"gene": AMINO_ACIDS * 5})
    (tmp_path / "config").mkdir()
    config = {"genomes": {"a": {"proteins": "a.faa"}}, "homology": {"evalue": 1}}
    (tmp_path / "config/config.yaml").write_text(yaml.safe_dump(config))
    search = "search", "-q", proteins, "-d", proteins, "-o", "hits.tsv", "--evalue", 1
    for words in (search, ("run", "--cores", 1)):
        refused = kinloom(*words, cwd=tmp_path, check=False)
        assert refused.returncode and "misses many hits" in refused.stdout + refused.stderr
    assert not (tmp_path / "hits.tsv").exists() and not list(tmp_path.rglob("hits-*"))
