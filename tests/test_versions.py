"""Stored results are reused while their stage's version stays, so other output needs a new one.

When a test here fails, raise that version and add its line below. Never edit a line.
"""

import hashlib
import json
import random
from pathlib import Path

import pyrodigal
import pytest
from Bio.Seq import translate
from genes import samples

from kinloom.assembly.settings import ASSEMBLER_VERSION
from kinloom.errors import DataError
from kinloom.genes.readers.fasta import read_fasta
from kinloom.genes.settings import READER_VERSION
from kinloom.orthology.settings import ORTHOLOGY_VERSION
from kinloom.parallel.world import start
from kinloom.search.settings import SearchSettings
from kinloom.search.standalone import search_files

from support.evolution import simulate_species
from support.in_process import from_proteins, from_strains, result, run_steps
from support.programs import REPOSITORY
from support.proteomes import write_fasta
from support.reads import Sequencer, assemble
from support.strains import simulate_strains

RECORDED = {
    "ASSEMBLER_VERSION 3": "27fc6dabd33f7475",
    "ORTHOLOGY_VERSION 2": "69cf69f2d29ff7e5",
    "builtin 1": "04c56be547a89185",
    "READER_VERSION 2, Pyrodigal 3.7.1": "83bcd7eb8587c4aa",
    "READER_VERSION 2": "767711efe41f4b83",
}


def piece_of(strain, start, end):
    path = REPOSITORY / f"example/genomes/hpylori_{strain}.fna.gz"
    return read_fasta(path).sequences[0][start:end].decode()


def genes_or_refusal(**files):
    try:
        genes = samples.read(Path(), **files)
    except DataError:
        return None
    summary = {key: genes.summary[key] for key in ("skipped", "genetic_code", "gc", "contigs")}
    return genes.table.to_pylist(), summary


def read_genes():
    """Every format, also with single characters changed."""
    rng = random.Random(0)
    yield genes_or_refusal(annotation=samples.GTF, assembly=samples.fasta(c=samples.CONTIG))
    texts = [("annotation", text) for text in (samples.GFF3, samples.GENBANK, samples.EMBL)]
    for kind, text in (*texts, ("proteins", samples.PROTEINS)):
        yield genes_or_refusal(**{kind: text})
        for at in rng.sample(range(len(text)), 100):
            yield genes_or_refusal(**{kind: text[:at] + rng.choice("012+-.* A") + text[at + 1 :]})


def call_genes():
    for length in (20_000, 110_000):
        yield genes_or_refusal(assembly=samples.fasta(contig=piece_of("G27", 0, length)))


def assemble_reads():
    sequencer, genome = Sequencer(Path(), seed=0), piece_of("G27", 0, 20_000)
    genome += genome[2_000:2_250] + genome[::-1][:3_000] + genome[500:560] * 3 + sequencer.dna(900)
    library = sequencer.library(sequencer.pairs(genome, errors=0.005))
    for meta in (False, True):
        files = assemble([library], Path(str(meta)), meta=meta).files
        yield [files[name].decode() for name in ("contigs.fa", "scaffolds.fa", "graph.gfa")]


def search_proteins():
    bases = piece_of("G27", 0, 150_000) + piece_of("ELS37", 0, 150_000)
    frames = "*".join(translate(bases[frame : frame - 3]) for frame in range(3))
    proteins = dict(enumerate(orf for orf in frames.split("*") if len(orf) > 80))
    path = write_fasta(Path("proteins.faa"), proteins)
    for sensitivity in ("default", "high"):
        search_files(start(2), path, path, Path("hits"), SearchSettings(sensitivity=sensitivity))
        yield Path("hits").read_text()


def cluster_genes():
    strains = from_strains(dict(simulate_strains(0, strains=5, founder=60)), contigs=3)
    species = from_proteins(simulate_species(0, species=5, families=25))
    methods = ("species", "strains", "rbh", "components")
    run_steps(
        strains | species, **{m: {"genomes": [*strains, *species], "method": m} for m in methods}
    )
    for method in methods:
        yield [result(file, method).read_text() for file in ("Orthogroups.txt", "identity.tsv")]


STAGES = {
    f"READER_VERSION {READER_VERSION}": read_genes,
    f"READER_VERSION {READER_VERSION}, Pyrodigal {pyrodigal.__version__}": call_genes,
    f"ASSEMBLER_VERSION {ASSEMBLER_VERSION}": assemble_reads,
    SearchSettings().make_engine().version(): search_proteins,
    f"ORTHOLOGY_VERSION {ORTHOLOGY_VERSION}": cluster_genes,
}


@pytest.mark.parametrize("version", STAGES)
def test_a_version_has_one_output(version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = json.dumps(list(STAGES[version]())).encode()
    assert hashlib.sha256(output).hexdigest()[:16] == RECORDED.get(version)
