"""The store, driven in this process."""

import random

import numpy as np
import pytest

from kinloom.errors import StoreError
from kinloom.genes.ingest import ingest
from kinloom.genes.settings import GeneSettings
from kinloom.homology.hits import read_pair
from kinloom.homology.update import update_store
from kinloom.parallel.world import start
from kinloom.search.blocks import Block, Shard
from kinloom.search.builtin import BuiltinEngine
from kinloom.search.command import CommandEngine
from kinloom.search.settings import SearchSettings
from kinloom.search.tabular import TabularFormat
from kinloom.store import segments, writer
from kinloom.store.catalogue import Catalogue
from kinloom.store.checksums import checked_json
from kinloom.store.genomes import load_genes, save_genes
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers
from kinloom.store.manifest import Manifest
from kinloom.store.runs import read_runs

from support.programs import needs
from support.projects import Matcher, all_pairs
from support.proteomes import related_proteomes, write_fasta


class Hits:
    def __init__(self, folder, proteomes, settings):
        self.store, self.settings = Store(folder), settings
        self.homology = self.store.homology(settings)
        folder.mkdir()
        for name, genes in proteomes.items():
            fasta = write_fasta(folder / f"{name}.faa", genes)
            save_genes(self.store, name, ingest(proteins=fasta, settings=GeneSettings()))

    def update(self, names, **options):
        update_store(start(2), self.store, self.settings, list(names), **options)

    def hits(self, names):
        def text(query, target):
            pair = read_pair(self.homology, query, target, self.settings.evalue)
            return b"".join(TabularFormat(pair.query_ids, pair.target_ids).chunks(pair.hits))

        return {(query, target): text(query, target) for query in names for target in names}


def histories(seed, names, steps):
    """Each step adds, removes or re-adds a genome or two; the last has them all."""
    rng, present = random.Random(seed), set()
    for _ in range(steps):
        present = (present ^ set(rng.sample(names, rng.randint(1, 2)))) or {rng.choice(names)}
        yield rng.sample(sorted(present), len(present))
    yield names


@pytest.fixture
def tiny_buffers(monkeypatch):
    monkeypatch.setattr(segments, "ROWS_PER_GROUP", 16)
    monkeypatch.setattr(writer, "LARGE_SEGMENT_ROWS", 100)
    monkeypatch.setattr(writer, "MAX_SMALL_SEGMENTS", 3)
    monkeypatch.setattr(CommandEngine, "shard_residues", 2500)
    monkeypatch.setattr(BuiltinEngine, "shard_residues", 2500)


@pytest.fixture
def small(tmp_path):
    matcher = Matcher(tmp_path / "matcher")
    store = Hits(tmp_path / "store", related_proteomes(0, 3), SearchSettings(**matcher.config))
    store.update(["g0", "g1"])
    return store


@pytest.mark.parametrize("seed", range(4))
def test_any_history_searches_each_needed_pair_once_and_no_other(seed, tmp_path, tiny_buffers):
    proteomes, matcher = related_proteomes(seed, 5), Matcher(tmp_path / "matcher")
    store = Hits(tmp_path / "store", proteomes, SearchSettings(**matcher.config))
    searched = set()
    for present in histories(seed, list(proteomes), 8):
        store.update(present)
        needed = all_pairs(proteomes[name] for name in present)
        assert matcher.take_pairs() == sorted(needed - searched)
        searched |= needed


@pytest.mark.parametrize(
    ("engine", "seed"),
    [
        *(("builtin", seed) for seed in range(6)),
        pytest.param("blast", 6, marks=needs("blastp")),
        pytest.param("diamond", 7, marks=needs("diamond")),
    ],
)
def test_any_history_gives_the_hits_of_a_build_from_scratch(engine, seed, tmp_path, request):
    proteomes, settings = related_proteomes(seed, 5), SearchSettings(engine)
    fresh = Hits(tmp_path / "fresh", proteomes, settings)
    fresh.update(proteomes)
    expected = fresh.hits(proteomes)
    assert all(expected.values())

    request.getfixturevalue("tiny_buffers")
    store = Hits(tmp_path / "store", proteomes, settings)
    for present in histories(seed, list(proteomes), 7 if engine == "builtin" else 3):
        store.update(present, block_residues=500 if engine == "builtin" else None)
        assert store.hits(present).items() <= expected.items()
    manifest = Manifest.load(store.homology)
    assert {path.name for path in store.homology.glob("segments/*")} == manifest.files
    assert sum(segment.rows < writer.LARGE_SEGMENT_ROWS for segment in manifest.hits) <= 1
    assert len(DoneMarkers(store.homology).read()) == 1


def test_each_distinct_protein_is_stored_once(small):
    proteomes = related_proteomes(0, 3)
    distinct = {*proteomes["g0"].values(), *proteomes["g1"].values()}
    stored = Catalogue(Manifest.load(small.homology)).sequences()
    assert sorted(protein.decode() for protein in stored) == sorted(distinct)


def test_a_repeated_commit_changes_nothing(small):
    before, manifest = small.hits(["g0", "g1"]), Manifest.load(small.homology)
    files = segments.Segments(small.homology)
    again = segments.encode(files.read(manifest.hits[0]))
    numbers = np.arange(manifest.protein_count)
    writer.Writer(manifest).commit([(Block(None, numbers, Shard(None, numbers), 0, 0), again)])
    assert small.hits(["g0", "g1"]) == before


@pytest.mark.parametrize("generations_ahead", [1, 3])
def test_a_second_writer_fails_and_harms_nothing(small, generations_ahead):
    before = small.hits(["g0", "g1"])
    late, early = Manifest.load(small.homology), Manifest.load(small.homology)
    for _ in range(generations_ahead):
        early.publish()
    late.hits = []
    with pytest.raises(StoreError, match="another run is writing"):
        late.publish()
    assert small.hits(["g0", "g1"]) == before


def test_files_of_a_killed_writer_are_cleared_and_not_trusted(small):
    before = small.hits(["g0", "g1"])
    leftovers = [small.homology / "segments" / name for name in ("hits-0.parquet", ".draft-0")]
    for leftover in leftovers:
        leftover.write_bytes(b"PAR1")
    small.update(["g0", "g1", "g2"])
    assert not any(leftover.exists() for leftover in leftovers)
    assert small.hits(["g0", "g1"]) == before


@pytest.mark.parametrize("pattern", ["segments/hits-*", "segments/genome-*"])
def test_a_flipped_bit_is_an_error(small, pattern):
    path = next(small.homology.glob(pattern))
    content = bytearray(path.read_bytes())
    content[60] ^= 1
    path.write_bytes(content)
    with pytest.raises(StoreError, match=path.name):
        small.hits(["g0", "g1"])


def test_another_tool_version_stops_with_the_cost_and_searches_nothing(small, monkeypatch):
    monkeypatch.setattr(CommandEngine, "version", lambda self: "matcher 2.0")
    with pytest.raises(StoreError, match=r"matcher 2\.0 is installed.*residues anew in about 0:00"):
        small.update(["g0", "g1", "g2"])
    assert len(read_runs(small.homology)) == 1


def test_done_markers_without_their_manifest_are_not_trusted(small):
    next(small.homology.glob("manifests/*.spare")).unlink()
    (path,) = small.homology.glob("manifests/*")
    earlier, files = path.read_bytes(), set(small.homology.glob("segments/*"))
    path.unlink()
    with pytest.raises(StoreError, match="manifests is damaged"):
        small.update(["g0", "g2"])
    assert set(small.homology.glob("segments/*")) == files

    path.write_bytes(earlier)
    with pytest.raises(StoreError, match="lacks hits"):
        small.hits(["g0", "g2"])
    assert DoneMarkers(small.homology).read() == {}


def test_a_gene_table_made_again_with_other_genes_is_searched(small):
    save_genes(small.store, "g1", load_genes(small.store.genes("g2")))
    assert DoneMarkers(small.homology).read() == {}
    small.update(["g0", "g1"])
    assert small.hits(["g1"])["g1", "g1"].startswith(b"gnl|g2|0\tgnl|g2|")


def test_an_edited_script_is_another_version(tmp_path):
    script = tmp_path / "search.sh"
    engine = CommandEngine(f"sh {script} {{targets}}")
    assert len({script.write_text(text) and engine.version() for text in ("true", "false")}) == 2


def test_a_newer_format_is_refused(small):
    path = next(small.homology.glob("manifests/*.json"))
    path.write_text(checked_json({"format": 3}).decode())
    with pytest.raises(StoreError, match="Upgrade Kinloom"):
        small.update(["g0", "g1", "g2"])
    (small.store.root / "format").write_text("3\n")
    with pytest.raises(StoreError, match="Upgrade Kinloom"):
        Store(small.store.root)
