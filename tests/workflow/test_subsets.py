"""Subsets through real Snakemake."""

from support.projects import Checkout, Matcher
from support.proteomes import related_proteomes, write_fasta


def test_a_subset_is_redone_only_when_it_changes_and_withdrawn_when_it_goes(tmp_path):
    lab, matcher = Checkout(tmp_path), Matcher(tmp_path / "matcher")
    genomes = {
        name: {"proteins": write_fasta(lab / f"{name}.faa", genes).name}
        for name, genes in related_proteomes(3, 3).items()
    }

    def run(names, **subsets):
        chosen = {name: genomes[name] for name in names}
        lab.configure(genomes=chosen, subsets=subsets, homology=matcher.config)
        return lab.snakemake().text

    pair = {"genomes": ["g0", "g1"], "method": "rbh"}
    run(["g0", "g1"], pair=pair, gone={"genomes": ["g0"]})
    (lab / "results/orthology/gone/notes.txt").touch()

    text = run(genomes, pair=pair)
    assert "orthogroups of all" in text and "orthogroups of pair" not in text
    assert [path.name for path in (lab / "results/orthology/gone").iterdir()] == ["notes.txt"]
    assert (
        (lab / "results/orthology/all/Orthogroups.tsv")
        .read_text()
        .startswith("Orthogroup\tg0\tg1\tg2\n")
    )
    matcher.take_pairs()

    (lab / "results/genomes/g1/proteins.faa").unlink()
    text = run(genomes, pair=pair | {"genomes": ["g0", "g2"]})
    assert "orthogroups of pair" in text and "orthogroups of all" not in text
    assert (lab / "results/genomes/g1/proteins.faa").exists()
    assert matcher.take_pairs() == []
    assert lab.planned_rules() == set()
