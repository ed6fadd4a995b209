"""Damage is never trusted, and only the damaged work is done again."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinloom.errors import DamageError, StoreError
from kinloom.pipeline.targets import Targets
from kinloom.store import checksums
from kinloom.store.assemblies import checked_assembly
from kinloom.store.checksums import write_folder_checksums
from kinloom.store.genomes import load_genes
from kinloom.store.layout import Store
from kinloom.store.ledger import DoneMarkers, Ledger
from kinloom.store.segments import Segments
from kinloom.store.verify import verify

from support.programs import kinloom
from support.projects import pairs_of_ledger


def flip(path, bit=None):
    content = bytearray(path.read_bytes())
    bit = 4 * len(content) if bit is None else bit
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def found():
    inspection, beyond_repair = verify(Store())
    assert beyond_repair == []
    return [damage.path for damage in inspection.found]


def pairs_in(manifest, segment):
    return sorted(pairs_of_ledger(manifest, Ledger.from_json(segment.covers)))


@pytest.fixture
def grown(bench):
    bench.run("g0")
    bench.run("g0", "g1", "g2")
    bench.expected = bench.hits()
    return bench


@pytest.mark.parametrize("harm", [flip, cut, Path.unlink])
def test_a_lost_hit_segment_costs_only_its_own_pairs(grown, harm):
    manifest = grown.manifest
    segment = manifest.hits[1]
    held = pairs_in(manifest, segment)
    assert 0 < len(held) < len(grown.pairs("g0", "g1", "g2")) / 2
    harm(Segments(manifest.homology).folder / segment.file)
    assert grown.run() == held
    assert (grown.hits(), found()) == (grown.expected, [])


@pytest.mark.parametrize(
    "pattern",
    [
        "genomes/*",
        "homology/*/segments/proteins-*",
        "homology/*/segments/genome-*",
        "homology/*/manifests/*.json",
        "homology/*/manifests/*.spare",
        "homology/*/receipts/*",
    ],
)
def test_other_damage_is_named_and_costs_no_search(grown, pattern):
    for harm in (flip, cut):
        path = min(each for each in Path("store").glob(pattern) if ".damaged" not in each.name)
        harm(path)
        assert found() == [path]
        assert grown.run() == []
        assert (grown.hits(), found()) == (grown.expected, [])


@pytest.mark.parametrize("engine", ["command", "builtin"])
def test_any_mix_of_damage_and_history_ends_as_an_unbroken_one(bench, engine):
    bench.settings = bench.settings if engine == "command" else {}
    names, rng = sorted(bench.proteomes), random.Random(engine)
    bench.run(*names)
    expected = bench.hits()
    for _ in range(5):
        files = [*Path("store/genomes").glob("*.parquet"), *Path("store").glob("*/*/segments/*")]
        for path in rng.sample(sorted(files), 4):
            rng.choice([flip, cut, Path.unlink])(path)
        bench.run(*rng.sample(names, rng.randint(1, 4)))
        assert bench.hits().items() <= expected.items()
    bench.run(*names)
    assert bench.hits() == expected


def test_a_search_checks_what_it_reads_itself(grown):
    for pattern in ("proteins-*", "genome-*"):
        flip(min(Path("store").glob(f"homology/*/segments/{pattern}")))
    grown.run(*grown.proteomes, inspect=False)
    assert grown.expected.items() < grown.hits().items()
    assert found() == []


def test_a_reader_that_meets_damage_leaves_it_for_the_next_run(grown, monkeypatch):
    path = Segments(grown.project.homology).folder / grown.manifest.hits[0].file
    # Decay leaves a file's dates as they were, so planning goes by what it remembers.
    monkeypatch.setattr(checksums, "_stamp", lambda path: [0])
    assert Targets(grown.project).damage == []
    flip(path, 8 * path.stat().st_size - 200)
    assert Targets(grown.project).damage == []
    with pytest.raises(DamageError, match=f"{path.name} is damaged.*Run the workflow again"):
        grown.hits()
    assert [damage.path for damage in Targets(grown.project).damage] == [path]


def test_a_segment_restored_from_a_backup_costs_no_search(grown):
    path = Segments(grown.project.homology).folder / grown.manifest.hits[0].file
    backup = path.read_bytes()
    cut(path)
    assert found() == [path]
    path.write_bytes(backup)
    assert (grown.run(), grown.hits()) == ([], grown.expected)


def test_no_flipped_bit_is_read_as_other_data(grown):
    manifest, files = grown.manifest, Segments(grown.project.homology)
    segment, everything = manifest.hits[0], np.ones(manifest.protein_count, bool)

    def hits():
        columns = files.read_hits(segment, everything, everything)
        return {name: column.tolist() for name, column in columns.items()}

    table = Store().gene_tables()[0]
    for path, read in ((files.folder / segment.file, hits), (table, lambda: load_genes(table))):
        sound, expected, refused = path.read_bytes(), read(), 0
        for bit in random.Random(0).sample(range(8 * len(sound)), 600):
            flip(path, bit)
            try:
                assert read() == expected, bit
            except DamageError:
                refused += 1
            path.write_bytes(sound)
        assert refused > 400


def test_done_markers_and_segments_that_the_ledger_does_not_bear_out_are_refuted(grown):
    manifest = grown.manifest
    segment = manifest.hits[0]
    manifest.ledger.subtract(Ledger.from_json(segment.covers))
    manifest.publish()
    assert Segments(manifest.homology).folder / segment.file in found()
    assert (grown.run(), grown.hits()) == (pairs_in(manifest, segment), grown.expected)

    manifest = grown.manifest
    manifest.ledger.subtract(Ledger.from_json(manifest.hits.pop().covers))
    manifest.publish()
    assert list(DoneMarkers(manifest.homology).read()) == found()
    assert grown.run() != []
    assert grown.hits() == grown.expected

    one, other, _ = Store().gene_tables()
    shutil.copy(one, other)
    assert list(DoneMarkers(manifest.homology).read()) == found()

    manifest = grown.manifest
    manifest.ledger.add(1 << manifest.protein_count, 1)
    manifest.publish()
    assert "names proteins that do not exist" in str(verify(Store())[1])


@pytest.mark.parametrize("name", ["contigs.fa", "checksums.json"])
@pytest.mark.parametrize("harm", [flip, cut, Path.unlink])
def test_a_damaged_assembly_is_set_aside_whole(bench, harm, name):
    folder = Store().assembly("a" * 24)
    folder.mkdir(parents=True)
    (folder / "contigs.fa").write_text(">c\nACGT\n")
    write_folder_checksums(folder)
    (folder / "contigs.fa.fai").touch()
    checked_assembly(Store(), folder.name)
    harm(folder / name)
    assert found() == [folder]
    assert [path.name[:33] for path in folder.parent.iterdir()] == [f"{folder.name}.damaged-"]


@pytest.mark.parametrize("noticed_first", [True, False])
def test_label_history_outlives_damage_to_any_of_its_files(bench, noticed_first):
    history = Store().labels("all")
    for names in (["g0"], ["g0", "g1"]):
        bench.run(*names)
        bench.labels()
    shutil.copytree(history, "earlier")
    bench.run("g1", "g2")
    expected = bench.labels()
    for file in sorted(Path("earlier").glob("**/000002/*")):
        shutil.rmtree(history)
        shutil.copytree("earlier", history)
        path = history / file.relative_to("earlier")
        flip(path)
        assert not noticed_first or found() == [path.parent]
        assert (bench.labels(), found()) == (expected, [])


def test_the_command_names_damage_and_leaves_a_newer_store_untouched(grown):
    assert "no damage" in kinloom("verify").stdout
    path = min(Path("store").glob("homology/*/segments/hits-*"))
    flip(path)

    Path("store/format").write_text("3\n")
    before = sorted(Path("store").rglob("*"))
    for command in (["verify"], ["prune", "--yes"]):
        assert "Upgrade Kinloom" in kinloom(*command, check=False).stderr
    assert sorted(Path("store").rglob("*")) == before

    Path("store/format").write_text("1\n")
    failed = kinloom("verify", check=False)
    assert failed.returncode == 1
    assert failed.stdout.startswith(f"{path} is damaged: its checksum does not match. Its pairs")


def test_a_store_without_any_manifest_is_not_started_over_unasked(grown):
    files = sorted(grown.project.homology.glob("segments/*"))
    for path in grown.project.homology.glob("manifests/*"):
        cut(path)
    with pytest.raises(StoreError, match=r"\.json is damaged.*\.spare is damaged.*to search again"):
        grown.run()
    assert sorted(grown.project.homology.glob("segments/*")) == files
