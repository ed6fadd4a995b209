import os
from dataclasses import fields
from pathlib import Path

import pytest

from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import UsageError
from kinloom.genes.settings import GeneSettings
from kinloom.project.config import load_collection
from kinloom.project.genome import SEQUENCE_KEYS, Genome, KeyedGenome, file_digests
from kinloom.project.project import Project
from kinloom.project.schema import genome_keys
from kinloom.store import checksums

CONFIG = Path("config.yaml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b", "c", "d", "x_R1.fq", "x_R2.fq"):
        Path(name).write_text(name)


def load(text, sheet=None, overrides=None):
    CONFIG.write_text(text)
    if sheet is not None:
        Path("sheet").write_bytes(sheet.encode())
    return load_collection([CONFIG], overrides or {})


def complaint(text, sheet=None):
    with pytest.raises(UsageError) as raised:
        load(text, sheet)
    return str(raised.value)


def test_the_schema_offers_every_setting():
    settings = {field.name for kind in (AssemblySettings, GeneSettings) for field in fields(kind)}
    assert set(genome_keys()) == {*settings, *SEQUENCE_KEYS, "reads"}


def test_names_stay_text_and_numbers_become_numbers():
    names = ["001", "no", "1e5", "null", "1.10"]
    genomes = "".join(f"  {name}: {{proteins: a}}\n" for name in names)
    subsets = f"subsets: {{07: {{genomes: [{', '.join(names)}]}}}}"
    collection = load(f"genomes:\n{genomes}homology: {{evalue: 1e-7}}\n{subsets}")
    assert list(collection.genomes) == collection.subsets["07"].genomes == names
    assert collection.search.evalue == 1e-7


@pytest.mark.parametrize(
    ("reads", "libraries"),
    [
        ("a", [["a"]]),
        ("[a, b]", [["a", "b"]]),
        ("[[a], [b]]", [["a"], ["b"]]),
        ("[[a, b], c]", [["a", "b"], ["c"]]),
        ("[a, b, c]", [["a"], ["b"], ["c"]]),
    ],
)
def test_reads_are_a_file_a_pair_or_a_list_of_those(reads, libraries):
    genome = load(f"genomes: {{g: {{reads: {reads}}}}}").genomes["g"]
    assert [list(map(str, library)) for library in genome.libraries] == libraries


def test_a_genomes_settings_beat_the_defaults_and_overrides_beat_the_file():
    text = "defaults: {k: 31, meta: yes}\ngenomes: {g: {reads: a, k: 55}}\nhomology: {evalue: 1}"
    collection = load(text, overrides={"homology": {"engine": "diamond"}})
    assert collection.genomes["g"].assembly_settings == AssemblySettings(k=55, meta=True)
    assert (collection.search.engine, collection.search.evalue) == ("diamond", 1)


def test_all_mistakes_are_reported_at_once_with_their_lines():
    message = complaint(
        "genomes:\n"
        "  g: {proteins: a}\n"
        "  g: {proteins: b}\n"
        "  typo: {protiens: a}\n"
        "  ../up: {proteins: a}\n"
        "  lost: {assembly: nowhere.fna}\n"
        "  both: {reads: a, proteins: b}\n"
        "  even: {reads: a, k: 32}\n"
        "  flat: {reads: [a, x_R1.fq, x_R2.fq]}\n"
        "  G: {proteins: a}\n"
        "  empty:\n"
        "homology: {engine: blat}\n"
        "subsets: {s: {genomes: [lots]}}\n"
    )
    for expected in (
        "line 2: genomes.g: given again at config.yaml, line 3",
        "line 4: genomes.typo.protiens: unknown key. Did you mean `proteins`?",
        "line 5: genomes.../up: a name is",
        "line 6: genomes.lost: there is no file nowhere.fna",
        "line 7: genomes.both: give one of",
        "line 8: genomes.even: k is 32",
        "line 9: genomes.flat: x_R1.fq and x_R2.fq look like mates",
        "line 10: genomes.G: differs from `g` only in case",
        "line 11: genomes.empty: expected keys",
        "line 12: homology.engine: `blat` is not one of",
        "line 13: subsets.s.genomes: there is no genome `lots`. Did you mean `lost`?",
    ):
        assert expected in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "there are no genomes"),
        ("genomes:\n\tg: {proteins: a}", "line 2: this is not valid YAML"),
        ("genomes:\n  g:\n    k:\u200b31\n    reads: a", r"|     k:\u200b31"),
        ("- a", "should hold keys"),
        ("genomes: [a]", "expected keys"),
        ("genomes: &loop {g: *loop}", "too deeply nested"),
        ("genomes: {g: {proteins: a}}\nhomology: {engine: command}", "give both or neither"),
        ("samples: nowhere.tsv", "nowhere.tsv cannot be read"),
    ],
)
def test_a_malformed_config_names_its_cause(text, cause):
    assert cause in complaint(text)


@pytest.mark.parametrize(
    "sheet",
    [
        "name\tproteins\treads\tk\n001\ta\nx\t\ta,b;c,d\t31\n",
        "\ufeffName,Proteins,Reads 1,Reads 2,K,host\r\n001,a,,,,cat\r\n"
        ",,,,,\r\nx,,a;c,b;d,31.0,\r\n",
        "name,proteins,reads_1,reads_2,k,isoforms\n001,a,NA,NA,n/a,Longest\nx,NA,a;c,b;d,31,NA\n",
        'Our strains\n\nproteins;name;reads;k\n a ; 001 ;;\n# a comment\n;x;"a, b; c, d";31',
    ],
)
def test_a_sheet_as_people_save_it_equals_the_same_genomes_in_yaml(sheet):
    expected = load("genomes: {001: {proteins: a}, x: {reads: [[a, b], [c, d]], k: 31}}")
    assert load("samples: sheet", sheet) == expected


def test_a_sheets_accession_is_a_note_except_beside_a_zip():
    Path("d.zip").touch()
    sheet = "name,assembly,accession,accessions\ng,a,SRR1,\nh,d.zip,GCF_000000001.1,\n"
    genomes = load("samples: sheet", sheet).genomes.values()
    assert [genome.gene_settings.accession for genome in genomes] == [None, "GCF_000000001.1"]


def test_text_that_looks_the_same_is_the_same():
    clean = "genomes:\n  Zürich: {reads: a, k: 31}\nsubsets:\n  süd:\n    genomes:\n    - Zürich\n"
    expected = load(clean)
    for text in (
        clean.replace("ü", "u\u0308", 2),
        clean.replace(" ", "\xa0"),
        clean.replace("Zürich:", "\u200bZü\xadrich\u200e:").replace("31", "31\u2060"),
    ):
        assert load(text) == expected
    with_sheet = "samples: sheet\n" + clean[clean.index("subsets") :]
    sheet = "\u200bname\xa0,reads\ufeff,k\n\u200b,,\nZu\u0308rich\u200b,\u202aa,31\u200b\n"
    assert load(with_sheet, sheet) == expected


def test_paths_find_their_files_as_the_disk_spells_them():
    Path("é").mkdir()
    on_disk = ["ü", "u\u0308", "a\xa0b\u200b", "é/o\u0308", "ä"]
    typed = [*on_disk[:3], "e\u0301/ö", "a\u0308"]
    for name in on_disk:
        Path(name).touch()
    entries = "".join(f"  g{at}: {{proteins: {name}}}\n" for at, name in enumerate(typed))
    rows = "".join(f"g{at},{name}\n" for at, name in enumerate(typed))
    for found in (load(f"genomes:\n{entries}"), load("samples: sheet", f"name,proteins\n{rows}")):
        paths = [genome.files["proteins"] for genome in found.genomes.values()]
        assert all(map(Path.samefile, paths, on_disk))


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("sample\tproteins\nh\ta\n", "no header with a `name` column"),
        ("name\tproteins\ng\ta\n", "given again at sheet, line 2"),
        ("name\tproteins\n\ta\n", "line 2: the row has no name"),
        ("name\tproteins\tgenetic_cod\nh\ta\t4\n", "Did you mean `genetic_code`?"),
        ("tube\tname\tproteins\n#1\th\ta\n", "line 2: it is unclear whether"),
        ("name,reads\nh,a,b\n", "line 2: there are more cells than columns"),
        ("name\treads\tk\nh\ta\tlarge\n", "sheet, line 2: genomes.h.k: expected a whole number"),
        ("name;reads;min_contig_length\nh;a;2.000\n", "found '2.000'. Write only its digits."),
        ('name,reads\n"h\x1b[0m\nx",a\n', r"genomes.h\x1b[0m\nx: a name is"),
    ],
)
def test_a_faulty_sheet_names_the_line(sheet, cause):
    assert cause in complaint("samples: sheet\ngenomes: {g: {proteins: a}}", sheet)


def test_keys_follow_content_and_settings_but_not_names_paths_or_lane_order():
    Path("copy").write_text("a")
    load(
        "genomes:\n"
        "  one: {reads: [[a, b], [c, d]]}\n"
        "  same: {reads: [[c, d], [copy, b]], trim: true}\n"
        "  code: {reads: [[a, b], [c, d]], genetic_code: 4}\n"
        "  k: {reads: [[a, b], [c, d]], k: 31}\n"
    )
    genomes = Project([CONFIG]).genomes
    assert genomes["one"].key == genomes["same"].key
    assert len({genomes[name].key for name in ("one", "code", "k")}) == 3
    assert genomes["one"].assembly_key == genomes["code"].assembly_key != genomes["k"].assembly_key
    for genome in genomes.values():
        assert KeyedGenome.from_json(genome.as_json()).key == genome.key


def test_a_digest_is_remembered_until_the_file_changes_even_with_its_date_kept(monkeypatch):
    monkeypatch.setattr(checksums, "SETTLING_NANOSECONDS", -(10**9))
    file, before = Path("a"), Path("a").stat()
    first = file_digests([file])
    with monkeypatch.context() as unreadable:
        unreadable.setattr("kinloom.project.genome.sha256_of", None)
        assert file_digests([file]) == first
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("z")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_digests([file]) != first


def test_stored_assemblies_keep_the_keys_of_format_1():
    genome = Genome.from_entry("g", {"reads": ["a", "b"], "k": 55})
    keyed = KeyedGenome(genome, {Path("a"): "1", Path("b"): "2"})
    assert keyed.assembly_key == "debf678ea4e533535de8839d"
