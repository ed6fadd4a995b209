"""Counts, unitigs and read paths, against plain dictionaries of k-mers."""

import json
import subprocess
from collections import Counter

import numpy as np
import pytest

from kinloom.assembly import STAGES
from kinloom.assembly.debruijn import Edges, canonical_graph
from kinloom.assembly.scaffold.mapping import Sequences, build_index, find_paths, find_seeds
from kinloom.assembly.settings import AssemblySettings
from kinloom.assembly.spectrum.parameters import find_peak, sampled_spectra
from kinloom.assembly.stages import Job, run_stage
from kinloom.kernels.radix import offsets_of
from kinloom.parallel.world import start

from support.programs import needs
from support.reads import canonical, fastq, letters, reverse_complement


def kmers_of(sequence, k):
    return [canonical(sequence[at : at + k]) for at in range(len(sequence) - k + 1)]


def awkward_reads(sequencer, k):
    """With repeats, palindromic vertices, hairpins, loops and a circle."""
    dna = sequencer.dna
    repeat, half, arm = dna(k + 5), dna(k // 2), dna(k + 20)
    parts = [repeat, half + reverse_complement(half), repeat, arm + reverse_complement(arm)]
    parts += ["A" * (k + 9), "CA" * k, "AT" * k, dna(7) * k]
    pairs = sequencer.pairs("".join(dna(300) + part for part in parts), 12, 200, 300, 0.002)
    pairs += sequencer.pairs(dna(500), 30, 200, 300, 0, circular=True)
    return [read for pair in pairs for read in pair] + [dna(k - 1), dna(k), dna(3), ""]


def build(sequencer, reads, k, min_count, memory_mb=None):
    settings = AssemblySettings(k=k, min_count=min_count, trim=False, max_depth=0)
    library, work = [sequencer.write(fastq(reads))], sequencer.folder / "work"
    for stage in STAGES[:3]:
        run_stage(stage, [library], work, settings, start(2), memory_mb)
    edges = Edges.load(work / "graph")
    unitigs = [letters(bases) for bases in np.split(edges.bases, edges.offsets[1:-1])]
    return work, edges, unitigs


@pytest.mark.parametrize("k", [15, 17, 21, 31, 33, 47, 63, 65, 81, 97, 113, 127])
@pytest.mark.parametrize("min_count", [1, 2])
def test_counts_and_unitigs_are_exact(sequencer, k, min_count):
    reads = awkward_reads(sequencer, k)
    counts = Counter(kmer for read in reads for kmer in kmers_of(read, k))
    solid = {kmer for kmer, count in counts.items() if count >= min_count}
    memory_mb = 0.25 if k in (17, 65) else None  # several passes
    work, edges, unitigs = build(sequencer, reads, k, min_count, memory_mb)

    spectrum = json.loads((work / "spectrum" / "spectrum.json").read_text())
    found = dict(zip(spectrum["counts"], spectrum["distinct_kmers"], strict=True))
    assert found == Counter(counts.values())
    assert sorted(kmer for unitig in unitigs for kmer in kmers_of(unitig, k)) == sorted(solid)
    assert edges.counts.tolist() == [sum(counts[x] for x in kmers_of(u, k)) for u in unitigs]

    def ways_on(vertex):
        return sum(canonical(vertex + base) in solid for base in "ACGT")

    def is_passable(vertex):
        other = reverse_complement(vertex)
        return vertex != other and ways_on(vertex) == ways_on(other) == 1

    for unitig in unitigs:
        first, *inner, last = (unitig[at : at + k - 1] for at in range(len(unitig) - k + 2))
        assert all(map(is_passable, inner))
        assert first == last or not (is_passable(first) or is_passable(last))


def test_sampled_spectra_are_exact_when_the_sample_is_everything(sequencer):
    reads = awkward_reads(sequencer, 31)
    work, _, _ = build(sequencer, reads, 31, 1)
    job = Job("spectrum", [], work, work, AssemblySettings(), start(2), None)
    for k, spectrum in sampled_spectra(job, [15, 31, 127], 1).items():
        expected = Counter(Counter(x for read in reads for x in kmers_of(read, k)).values())
        assert {count: spectrum[count] for count in np.flatnonzero(spectrum)} == expected


@pytest.mark.parametrize("depth", [8, 30, 1000])
def test_the_peak_is_found_beside_errors_and_a_deep_plasmid(depth):
    random = np.random.default_rng(depth)
    errors = 1 + random.poisson(depth / 500, 1000 * depth)
    counts = [errors, random.poisson(depth, 20_000), random.poisson(50 * depth, 500)]
    peak = find_peak(np.bincount(np.concatenate(counts), minlength=1 << 16))
    assert peak.depth == pytest.approx(depth, rel=0.1)


@pytest.mark.parametrize("k", [15, 63])
def test_each_read_is_mapped_along_its_own_kmers(sequencer, k):
    reads = [read for read in awkward_reads(sequencer, k) if len(read) >= k]
    graph = canonical_graph(start(2), build(sequencer, reads, k, 1)[1], k)
    places = {}
    for strand in range(2 * len(graph)):
        spelt = letters(graph.sequence(strand))
        places |= {spelt[at : at + k]: (strand, at) for at in range(len(spelt) - k + 1)}
    bases = np.array(["ACGT".index(base) for base in "".join(reads) + "A" * k], np.uint8)
    lengths = np.array([len(read) for read in reads])
    index, block = (
        build_index(start(2), graph, k),
        Sequences(bases, offsets_of(lengths)[:-1], lengths),
    )
    paths = find_paths(index, block, *find_seeds(start(2), index, [block]))
    for read, steps in zip(reads, np.split(paths.steps, paths.offsets[1:-1]), strict=True):
        found = [places[read[at : at + k]] for at in range(len(read) - k + 1)]
        expected = [[s, place - at] for at, (s, place) in enumerate(found) if not (at and place)]
        assert steps.tolist() == expected


@needs("bcalm")
def test_unitigs_are_those_of_bcalm(sequencer, tmp_path):
    repeat = sequencer.dna(60)
    pairs = sequencer.pairs("".join(sequencer.dna(2000) + repeat for _ in range(4)), errors=0.01)
    _, _, unitigs = build(sequencer, [read for pair in pairs for read in pair], 31, 2)
    options = "-kmer-size", "31", "-abundance-min", "2", "-nb-cores", "1", "-out", "peer"
    subprocess.run(["bcalm", "-in", "reads1.fq", *options], cwd=tmp_path, check=True)
    expected = (tmp_path / "peer.unitigs.fa").read_text().splitlines()[1::2]
    assert len(expected) > 20 and sorted(map(canonical, unitigs)) == sorted(
        map(canonical, expected)
    )
