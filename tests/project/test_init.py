"""`kinloom init` on files as sequencers, databases and annotators leave them."""

import gzip
import os
import random
import re
import zipfile
from pathlib import Path

import pytest
from genes.samples import (
    CONTIG,
    GENBANK,
    GFF3,
    PROTEINS,
    A,
    coding,
    fasta,
    genbank,
    gff3,
    opposite,
    protein,
)

from kinloom.errors import DataError, UsageError
from kinloom.project import DEFAULT_CONFIG
from kinloom.project.config import load_collection
from kinloom.project.init import duplicates
from kinloom.store import checksums

from support.in_process import ask

BARE_GFF3 = GFF3.partition("##FASTA")[0]
ASSEMBLY = fasta(c=CONTIG)
GTF = 'c\tt\tCDS\t1\t120\t.\t+\t0\tgene_id "a"; transcript_id "a.1";\n'


def dna(number):
    """The sample contig with another end, so that it is another genome with the same genes."""
    return CONTIG[:-6] + f"{number + 1:06b}".replace("0", "C").replace("1", "G")


def annotated(number):
    return GFF3.replace(CONTIG, dna(number))


def flat_file(bases, product="one"):
    return genbank([f'CDS 1..123 /product="{product}" /translation="{A}"'], bases)


def embl(bases):
    lines = "".join(f"     {line.lower()} 60\n" for line in re.findall(".{1,60}", bases))
    return (
        f"ID   c; SV 1; linear; DNA; STD; PRO; {len(bases)} BP.\nFT   CDS             1..123\n"
        f'FT                   /translation="{A[:20]}\nFT                   {A[20:]}"\n'
        f"SQ   Sequence {len(bases)} BP;\n{lines}//\n"
    )


def proteome(seed):
    return fasta(a=protein(seed), b=protein(0))


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        path = Path("data", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def fastq(header="{n}", length=60):
    bases = "".join(random.Random(header).choices("ACGT", k=length))
    return "".join(f"@{header.format(n=n)}\n{bases}\n+\n{'I' * length}\n" for n in range(1, 6))


def illumina(sample, mate, lane=1):
    return fastq(f"M1:7:FC:{lane}:{sample}:{{n}}:5 {mate}:N:0:1")


def genomes():
    """As the workflow reads them: each genome's libraries, or its files by key."""

    def short(path):
        return str(path).removeprefix("data/")

    return {
        name: {key: short(path) for key, path in genome.files.items()}
        or [list(map(short, library)) for library in genome.libraries]
        for name, genome in load_collection([DEFAULT_CONFIG], {}).genomes.items()
    }


def init(files):
    write(files)
    return ask("init", ".", "data", "--verbose")


def test_kinds_are_told_by_content_whatever_the_suffix():
    init(
        {
            "a.faa": ASSEMBLY,
            "h.faa": fasta(h=dna(4)),
            "b.fna.gz": PROTEINS,
            "c.txt": flat_file(dna(1)),
            "d": annotated(2),
            "e.fa": fastq(),
            "f.gb": embl(dna(3)),
            "g.gff": GTF,
        }
    )
    assert genomes() == {
        "g": {"annotation": "g.gff", "assembly": "a.faa"},
        "f": {"annotation": "f.gb"},
        "h": {"assembly": "h.faa"},
        "b": {"proteins": "b.fna.gz"},
        "c": {"annotation": "c.txt"},
        "d": {"annotation": "d"},
        "e": [["e.fa"]],
    }


def test_files_from_windows_are_recognised():
    texts = {
        "a.fa": ASSEMBLY,
        "a.gff": BARE_GFF3,
        "b.gb": flat_file(dna(1)),
        "c.gff": annotated(2),
        "d.fq": fastq(),
    }
    init({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in texts.items()})
    assert list(genomes()) == ["a", "b", "c", "d"] and len(genomes()["a"]) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("iso_R1.fq.gz", "iso_R2.fq.gz"),
        ("iso_1.fastq", "iso_2.fastq"),
        ("iso.1.fq", "iso.2.fq"),
        ("iso_S7_L001_R1_001.fastq.gz", "iso_S7_L001_R2_001.fastq.gz"),
        ("iso_S7_R1_001.fastq.gz", "iso_S7_R2_001.fastq.gz"),
        ("iso_R1_val_1.fq.gz", "iso_R2_val_2.fq.gz"),
        ("iso_1P.fq", "iso_2P.fq"),
        ("iso_forward.fq", "iso_reverse.fq"),
        ("iso-F.fq", "iso-R.fq"),
        ("iso/R1.fq", "iso/R2.fq"),
        ("iso/reads_1.fq", "iso/reads_2.fq"),
        ("left/iso_R1.fq", "right/iso_R2.fq"),
        ("iso_R1.fq", "iso_R2.fq.gz"),
    ],
)
def test_mates_are_paired_by_the_customs_of_naming(first, second):
    init({first: fastq(), second: fastq()})
    assert genomes() == {"iso": [[first, second]]}


@pytest.mark.parametrize("endings", [("_forward/1", "_reverse/2"), ("/f", "/r")])
def test_a_direction_in_the_reads_names_does_not_part_mates(endings):
    init({"iso_1.fq": fastq("x{n}" + endings[0]), "iso_2.fq": fastq("x{n}" + endings[1])})
    assert genomes() == {"iso": [["iso_1.fq", "iso_2.fq"]]}


def test_mates_with_odd_names_are_paired_by_their_headers():
    init({"iso_b.fq": fastq("x{n}/1"), "iso_a.fq": fastq("x{n}/2")})
    assert genomes() == {"iso": [["iso_b.fq", "iso_a.fq"]]}


@pytest.mark.parametrize(
    "files",
    [
        {"iso_1.fq": fastq("SRR1.{n}"), "iso_2.fq": fastq("SRR2.{n}")},
        {"iso_1.fq": fastq("x{n}/1"), "iso_2.fq": fastq("x{n}/1")},
        {f"iso_{number}.fq": fastq() for number in (1, 2, 3)},
    ],
)
def test_numbered_isolates_are_not_taken_for_mates(files):
    init(files)
    assert genomes() == {name.removesuffix(".fq"): [[name]] for name in files}


def test_lanes_join_but_strains_and_samples_that_look_like_lanes_do_not():
    def pair(pattern, sample, lane=1):
        return {pattern.format(mate): illumina(sample, mate, lane) for mate in (1, 2)}

    expected = {
        "a": [pair(f"a_S1_L00{lane}_R{{}}_001.fq", 1, lane) for lane in (1, 2)],
        "b": [pair(f"b_L00{lane}-ds.f/b_S2_L00{lane}_R{{}}_001.fq", 2, lane) for lane in (1, 2)],
        "c": [pair(f"c_L{lane}_{{}}.fq", 3, lane) for lane in (3, 4)],
        "serovar_L2": [pair("serovar_L2_R{}.fq", 4)],
        "serovar_L3": [pair("serovar_L3_R{}.fq", 5)],
        "soil_S1": [pair("soil_S1_L001_R{}_001.fq", 6)],
        "soil_S2": [pair("soil_S2_L001_R{}_001.fq", 7)],
        "d_2019": [pair("2019/d_R{}.fq", 8)],
        "d_2020": [pair("2020/d_R{}.fq", 9)],
    }
    init(
        {name: text for lanes in expected.values() for lane in lanes for name, text in lane.items()}
    )
    assert genomes() == {name: list(map(list, lanes)) for name, lanes in expected.items()}


def test_a_gff3_gets_the_assembly_that_it_fits():
    def bare(contig, length):
        return gff3([f"{contig} CDS 1 123 + 0 ID=a"]) + f"##sequence-region {contig} 1 {length}\n"

    init(
        {
            "by_contig.gff": bare("chr", 420),
            "other/x.fa": fasta(chr=CONTIG),
            "by_length.gff": bare("contig_1", 421),
            "y.fa": fasta(contig_1=CONTIG + "A"),
            "by_name.gff": bare("contig_1", 420),
            "by_name.fa": fasta(contig_1=dna(1)),
            "alone.fa": fasta(contig_1=dna(2)),
        }
    )
    assert genomes() == {
        "alone": {"assembly": "alone.fa"},
        "by_contig": {"annotation": "by_contig.gff", "assembly": "other/x.fa"},
        "by_length": {"annotation": "by_length.gff", "assembly": "y.fa"},
        "by_name": {"annotation": "by_name.gff", "assembly": "by_name.fa"},
    }


def test_a_download_or_an_annotators_folder_is_one_genome():
    genes = fasta(**{f"g{seed}": coding(protein(seed)) for seed in range(9)})
    ncbi, prokka = "ncbi/GCF_000005845.2", "prokka/iso 7/PROKKA_01022020"
    init(
        {
            f"{ncbi}/GCF_000005845.2_ASM584v2_genomic.fna": ASSEMBLY,
            f"{ncbi}/genomic.gff": BARE_GFF3,
            f"{ncbi}/protein.faa": PROTEINS,
            f"{ncbi}/cds_from_genomic.fna": genes,
            **{f"{prokka}.{end}": fasta(p=dna(1)) for end in ("fna", "fsa")},
            **{
                f"{prokka}.gff": annotated(1),
                f"{prokka}.gbk": flat_file(dna(1)),
                f"{prokka}.ffn": genes,
            },
            **{f"spades/iso8/{file}.fasta": fasta(n=dna(2)) for file in ("before_rr", "contigs")},
            **{"spades/iso8/spades.log": "", "spades/iso8/K21/final_contigs.fasta": ASSEMBLY},
            "reads/iso8_R1.fq": fastq(),
            **{"bakta/iso9.gff3": annotated(5), "bakta/iso9.hypotheticals.faa": PROTEINS},
            "Mus.v1.110.gff3": BARE_GFF3.replace("c\ttest", "chr1\ttest"),
            **{"Mus.v1.dna.toplevel.fa": fasta(chr1=dna(6)), "Mus.v1.pep.all.fa": PROTEINS},
            **{f"PROKKA_0{day}022020.gff": annotated(day) for day in (3, 4)},
        }
    )
    assert genomes() == {
        "GCF_000005845.2": {
            "annotation": f"{ncbi}/genomic.gff",
            "assembly": f"{ncbi}/GCF_000005845.2_ASM584v2_genomic.fna",
        },
        "iso_7": {"annotation": f"{prokka}.gbk"},
        "iso9": {"annotation": "bakta/iso9.gff3"},
        "Mus.v1": {"annotation": "Mus.v1.110.gff3", "assembly": "Mus.v1.dna.toplevel.fa"},
        "iso8": {"assembly": "spades/iso8/contigs.fasta"},
        **{f"PROKKA_0{day}022020": {"annotation": f"PROKKA_0{day}022020.gff"} for day in (3, 4)},
    }


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"x.fq": fastq(length=5000)}, "long reads"),
        ({"x_I1.fq": fastq(length=8)}, "index reads"),
        ({"x_R2.fq": fastq()}, "first mates are not among"),
        ({"x_R1.fq": fastq("a{n}"), "x_R2.fq": fastq("b{n}")}, "not the mates"),
        ({"x_1U.fq": fastq()}, "lost their mates"),
        ({"Undetermined_S0_L001_R1_001.fq": fastq()}, "no sample"),
        ({"x.sam": "@HD\tVN:1.6\n"}, "SAM"),
        ({"x.fa": fasta(**{f"r{n}": "ACGT" * 25 for n in range(300)})}, "reads as FASTA"),
        ({"x.gff": BARE_GFF3}, "no assembly"),
        ({"x.gtf": GTF}, "no assembly"),
        ({"x.gff": gff3(["c rRNA 1 9 + . ID=a"])}, "no genes"),
        ({"x.tsv": "a\t" * 12 + "\n"}, "not FASTQ"),
        ({"x.zip": "PK\0\0"}, "unpack it"),
        ({"x.fna.gz": "<html>Not found</html>"}, "not what its name says"),
        ({"x.fa": ""}, "empty"),
        ({"x.fa": ">a\nAC%GT\n"}, "line 2: '%' cannot be part of a sequence"),
    ],
)
def test_each_file_that_is_left_out_is_named_with_its_reason(files, reason):
    lines = init({"good.faa": PROTEINS} | files).splitlines()
    assert list(genomes()) == ["good"]
    for name in files:
        assert any(line.startswith(f"  data/{name}: ") and reason in line for line in lines)


def test_a_gff3_that_fits_two_assemblies_is_not_guessed():
    assert "fits both a.fa and b.fa" in init(
        {"x.gff": BARE_GFF3, "a.fa": ASSEMBLY, "b.fa": fasta(c=dna(1))}
    )


@pytest.mark.parametrize(
    ("file", "in_gff", "in_fasta"),
    [
        ("other.fna", "accn|ZZZZ01000001", "ZZZZ01000001   Test contig"),
        ("other.fna", "chr1", "lcl|01"),
        ("fasta/x.fna", "contig_1", "NODE_1_length_420"),
    ],
)
def test_a_gff3_gets_its_assembly_however_the_contigs_are_spelled(file, in_gff, in_fasta):
    stranger = fasta(Chr_1="TTAA" * 200, contig_1="TTAA" * 300)
    annotation = BARE_GFF3.replace("c\ttest", f"{in_gff}\ttest")
    init({"x.gff": annotation, file: f">{in_fasta}\n{CONTIG}\n", "stranger.fna": stranger})
    assert genomes() == {
        "x": {"annotation": "x.gff", "assembly": file},
        "stranger": {"assembly": "stranger.fna"},
    }


@pytest.mark.parametrize(
    "annotation",
    [
        "Our genes\n" + BARE_GFF3,
        BARE_GFF3.replace("\t", " "),
        gff3(["c CDS <1 >123 + 0 ID=a"]),
    ],
)
def test_a_gff3_is_known_in_the_spellings_that_are_read(annotation):
    init({"x.gff": annotation, "y.fna": ASSEMBLY})
    assert genomes() == {"x": {"annotation": "x.gff", "assembly": "y.fna"}}


def test_the_same_dna_is_added_once_with_its_best_annotation():
    plasmid = "ACGGTC" * 20
    named = flat_file(CONTIG, "DnaA") + flat_file(CONTIG + plasmid, "RepA")
    said = init(
        {
            "a.fna.gz": fasta(p=opposite(CONTIG + plasmid), x=CONTIG.lower()),
            "b.gbk": flat_file(CONTIG, "unknown") + flat_file(CONTIG + plasmid, "unknown"),
            "c.embl": embl(CONTIG + plasmid) + embl(CONTIG),
            "d.gff": GFF3 + fasta(p=CONTIG + plasmid),
            "named.gbk": named,
            "proteome.faa": fasta(WP_1=A),
            "no_plasmid.gbk": flat_file(CONTIG),
            "silent_change.gbk": flat_file(dna(1)) + flat_file(CONTIG + plasmid),
        }
    )
    assert list(genomes()) == ["named", "no_plasmid", "silent_change"]
    for file in ("a.fna.gz", "b.gbk", "c.embl", "d.gff"):
        assert f"data/{file}: it has the same DNA as named\n" in said
    assert "data/proteome.faa: it has the same proteins as named\n" in said


def test_proteomes_are_compared_but_reads_are_not():
    renamed = fasta(y=protein(0), x=protein(1) + "*")
    init({"a.faa": proteome(1), "a (1).faa": renamed, "b.fq": fastq(), "c.fq": fastq()})
    assert list(genomes()) == ["a", "b", "c"]


def test_a_gff3_that_fits_two_copies_of_an_assembly_takes_one():
    init({"x.gff": BARE_GFF3, "a.fa": ASSEMBLY, "b.fa": ASSEMBLY})
    assert genomes() == {"x": {"annotation": "x.gff", "assembly": "a.fa"}}


def test_of_genbank_and_refseq_twins_one_is_added():
    said = init(
        {
            "GCA_000000001.1/genomic.gbff": flat_file(dna(1)) + flat_file(dna(9)),
            "GCF_000000001.2/genomic.gbff": flat_file(dna(1)),
            "GCA_000000002.1_ASM2v1_genomic.gbff": flat_file(dna(2)),
            "GCF_000000002.1_ASM2v1_genomic.fna": fasta(NZ_1=dna(2)),
        }
    )
    assert list(genomes()) == ["GCA_000000002.1", "GCF_000000001.2"]
    assert "it is the GenBank original of GCF_000000001.2" in said


def test_a_genome_of_the_project_is_not_added_again_nor_read_again(monkeypatch):
    monkeypatch.setattr(checksums, "SETTLING_NANOSECONDS", -(10**9))
    write(
        {"../config/config.yaml": "genomes:\n  mine: {assembly: old.fa}\n", "../old.fa": ASSEMBLY}
    )
    said = init({"better.gbk": GENBANK})
    assert list(genomes()) == ["mine"] and "better.gbk: it has the same DNA as mine" in said
    monkeypatch.setattr(duplicates, "_fingerprint_json", None)
    assert ask("init", ".", "data", "--verbose") == said


def test_each_genome_of_a_datasets_zip_gets_an_entry():
    members = {
        "GCA_000000001.1/a_genomic.fna": fasta(c=dna(1)),
        "GCF_000000001.1/genomic.gbff": flat_file(dna(1)),
        "GCF_000000002.1/b_genomic.fna": fasta(c=dna(2)),
        "GCF_000000003.1/protein.faa": PROTEINS,
        "GCF_000000004.1/d_genomic.fna": fasta(c=dna(4)),
    }
    config = "genomes:\n  mine: {assembly: data/ncbi.zip, accession: GCF_000000002}\n"
    write({"d.gbk": flat_file(dna(4)), "b.fna": fasta(x=dna(2)), "../config/config.yaml": config})
    with zipfile.ZipFile("data/ncbi.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(f"ncbi_dataset/data/{name}", content)
    said = init({})
    assert genomes() == {
        "mine": {"assembly": "ncbi.zip"},
        "GCF_000000001.1": {"annotation": "ncbi.zip"},
        "GCF_000000003.1": {"proteins": "ncbi.zip"},
        "d": {"annotation": "d.gbk"},
    }
    found = load_collection([DEFAULT_CONFIG], {}).genomes
    assert found["GCF_000000003.1"].gene_settings.accession == "GCF_000000003.1"
    assert "data/ncbi.zip/GCF_000000004.1: it has the same DNA as d" in said
    assert "data/b.fna: it has the same DNA as mine" in said
    assert "is unchanged" in init({})


def test_any_file_name_gives_a_valid_name_of_its_own_and_stays_text():
    stems = [
        "001",
        "no",
        "null",
        "1e5",
        "a b",
        "a_b",
        "A_b",
        "a_b_2",
        "é",
        "e\u0301 x",
        "--",
        "L" * 99,
    ]
    stems += ["L" * 98, "{x}: [y], #z 'q\"", "$(x) `y`", "=1+1", "new\nline", "\x1b[31mred", "漢字"]
    said = init({f"{stem}.faa": proteome(stem) for stem in stems})
    found = genomes()
    assert sorted(each["proteins"] for each in found.values()) == sorted(f"{s}.faa" for s in stems)
    assert all(
        found[name] == {"proteins": f"{name}.faa"} for name in ("001", "no", "null", "a_b_2")
    )
    assert "\x1b" not in said


def test_pipes_loops_links_and_the_projects_own_results_do_no_harm():
    init({"a.faa": PROTEINS})
    os.mkfifo("data/pipe")
    for link, target in {"loop": "..", "twin.faa": "a.faa", "broken.faa": "gone"}.items():
        Path("data", link).symlink_to(target)
    Path("data", os.fsdecode(b"\xff.faa")).write_text(PROTEINS)
    write({"../results/genomes/b/proteins.faa": PROTEINS, ".hidden.faa": PROTEINS})
    said = ask("init", ".", ".")
    assert list(genomes()) == ["a"]
    assert all(text in said for text in ("not a regular file", "broken link", "not UTF-8"))


@pytest.mark.parametrize(
    "config",
    [
        "# mine\ngenomes:\n    old: {proteins: old.faa} # kept\n\n# next\nhomology: {evalue: 1}\n",
        "genomes:\r\n  old:\r\n    proteins: old.faa\r\nsubsets: {s: {genomes: [old]}}",
        "\ufeffgenomes:\n  old:\n    proteins: >-\n      old.faa\ndefaults: {k: 31}\n",
        '{"genomes": {"old": {"proteins": "old.faa"}}}',
        "genomes: {old: {proteins: old.faa},}\n",
        "genomes: {} # none\nsamples: sheet.tsv\n",
        "samples: sheet.tsv",
        "genomes:\n\xa0\xa0old:\xa0{proteins: old.faa}\n",
        "defaults: &mine {k: 31}\ngenomes:\n  old:\n    proteins: old.faa\n    <<: *mine\n",
    ],
)
def test_adding_keeps_all_that_the_config_holds(config):
    write({"../old.faa": PROTEINS, "../sheet.tsv": "name\tproteins\nold\told.faa\n"})
    write({"../config/config.yaml": config, "OLD.faa": proteome(1), "new.faa": proteome(2)})
    DEFAULT_CONFIG.chmod(0o640)
    said = ask("init", ".", "data", "old.faa")
    names = {"old": "old.faa", "OLD_2": "OLD.faa", "new": "new.faa"}
    assert genomes() == {name: {"proteins": file} for name, file in names.items()}
    assert "OLD became OLD_2" in said and "Already in the project: old" in said
    written = DEFAULT_CONFIG.read_bytes().decode()
    rest = iter(written)
    assert all(character in rest for character in config.replace(" {}", ""))
    assert DEFAULT_CONFIG.stat().st_mode & 0o777 == 0o640

    assert "is unchanged" in ask("init", ".", "data")
    assert DEFAULT_CONFIG.read_bytes().decode() == written


def test_new_files_of_a_genome_that_is_there_do_not_make_a_second_one():
    init({"a.fa": ASSEMBLY, "b_L001_R1.fq": illumina(1, 1)})
    before = genomes()
    said = init({"a.gbk": GENBANK, "b_L002_R1.fq": illumina(1, 1, 2)})
    assert genomes() == before
    assert "a.gbk: it goes with a" in said and "b_L002_R1.fq: it goes with b" in said


def test_an_empty_project_can_be_filled_later_from_elsewhere(tmp_path):
    assert "kinloom init 'my lab' FILE" in ask("init", "my lab")
    write({"a.faa": PROTEINS})
    assert "  cd 'my lab'\n  kinloom run\n" in ask("init", "my lab", "data/a.faa")
    os.chdir("my lab")
    assert genomes() == {"a": {"proteins": f"{tmp_path}/data/a.faa"}}


def test_the_slurm_profile_is_copied_but_never_replaced():
    ask("init", ".", "--slurm")
    profile = Path("slurm/config.yaml")
    assert "executor: slurm" in profile.read_text()
    profile.write_text("mine")
    ask("init", ".", "--slurm")
    assert profile.read_text() == "mine"


def test_mistakes_and_dry_runs_write_nothing():
    write({"a.faa": PROTEINS, "notes.txt": "notes"})
    assert "Would add 1 genome" in ask("init", "lab", "data", "--dry-run")
    with pytest.raises(UsageError, match="no file or folder 'typo'"):
        ask("init", "lab", "data", "typo")
    with pytest.raises(UsageError, match="folder comes first"):
        ask("init", "data/a.faa")
    with pytest.raises(DataError, match="no genome among"):
        ask("init", "lab", "data/notes.txt")
    assert os.listdir() == ["data"]  # noqa: PTH208


@pytest.mark.parametrize("config", ['{"defaults": {"k": 31}}', "genomes: [a]", "genomes: {a: ]"])
def test_a_config_that_cannot_be_extended_stays_as_it_is(config):
    write({"../config/config.yaml": config, "a.faa": PROTEINS})
    with pytest.raises(UsageError, match=r"config\.yaml"):
        ask("init", ".", "data")
    assert [path.read_text() for path in Path("config").iterdir()] == [config]
