"""Hits and statistics beside those of the real blastp."""

import gzip

import numpy as np
import pyrodigal
import pytest
from Bio import SeqIO
from families import raw_scores, search

from kinloom.search.builtin.statistics import bit_scores, evalue_per_residue
from kinloom.search.engine import Cutoff, Sequences

from support.programs import REPOSITORY, needs, run

pytestmark = needs("blastp", "makeblastdb")


@pytest.fixture(scope="module")
def proteome():
    with gzip.open(min((REPOSITORY / "example/genomes").glob("*.fna.gz")), "rt") as file:
        genome = bytes(max(SeqIO.parse(file, "fasta"), key=len).seq)
    finder = pyrodigal.GeneFinder()
    finder.train(genome[:200_000])
    return [gene.translate(include_stop=False).encode() for gene in finder.find_genes(genome)]


def blastp(folder, queries, targets, *options):
    """The E-value, bit score and raw score of each pair's best alignment."""
    (folder / "q").write_bytes(Sequences.of(queries).as_fasta("q"))
    (folder / "t").write_bytes(Sequences.of(targets).as_fasta("t"))
    run("makeblastdb", "-in", "t", "-dbtype", "prot", cwd=folder)
    columns = "6 qseqid sseqid evalue bitscore score"
    command = "blastp", "-query", "q", "-db", "t", "-evalue", 1e-5, "-outfmt", columns, *options
    lines = map(str.split, reversed(run(*command, cwd=folder).stdout.splitlines()))
    return {(int(q[1:]), int(t[1:])): tuple(map(float, rest)) for q, t, *rest in lines}


def test_uncorrected_statistics_are_blasts(tmp_path, proteome):
    queries, size = proteome[::25], sum(map(len, proteome))
    found = blastp(tmp_path, queries, proteome, "-comp_based_stats", 0)
    assert sum(evalue > 0 for evalue, *_ in found.values()) > 50
    for (query, target), (evalue, bits, score) in found.items():
        ours = size * evalue_per_residue(score, len(queries[query]), len(proteome[target]))
        assert ours == pytest.approx(evalue, rel=0.01, abs=1e-179)
        assert bit_scores(score) == pytest.approx(bits, abs=0.06 if bits < 99 else 1)


def test_paralogues_are_found_with_blasts_evalues(tmp_path, proteome):
    queries = proteome[::4]
    found = blastp(tmp_path, queries, proteome)
    theirs = {pair: row[0] for pair, row in found.items() if queries[pair[0]] != proteome[pair[1]]}
    hits = search(queries, proteome, Cutoff(1e-5, sum(map(len, proteome))))
    ours = {}
    for row in np.argsort(raw_scores(hits)):
        query, target = hits["query"][row], hits["target"][row]
        if queries[query] != proteome[target]:
            ours[query, target] = hits["evalue"][row]

    shared = theirs.keys() & ours.keys()
    assert len(shared) > max(0.96 * len(theirs), 0.94 * len(ours), 300)
    errors = [np.log10(ours[pair] / theirs[pair]) for pair in shared if theirs[pair] > 1e-30]
    assert abs(np.median(errors)) < 0.2
    assert np.median(np.abs(errors)) < 0.4
