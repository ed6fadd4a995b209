"""Labels outlive changes to the subset."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinloom.errors import StoreError, UsageError
from kinloom.orthology import update
from kinloom.orthology.labels import Partition, carry_labels

from support.in_process import ask, from_proteins, from_strains, labelled, result, table, work_out
from support.strains import proteins_of, simulate_strains


def partition(**genomes):
    starts = np.cumsum([0, *map(len, genomes.values())])
    groups = np.concatenate(list(genomes.values())).astype(np.int32)
    proteins = [ord(name) * 100 + at for name, own in genomes.items() for at in range(len(own))]
    return Partition(list(genomes), starts, np.array(proteins, np.uint64), groups)


def test_each_kind_of_change_is_listed():
    old = partition(a=[0, 0, 0, 1, 1, 2, 4, 4, 5], b=[3])
    new = partition(a=[0, 0, 1, 2, 2, 2, 3, 4, 4], c=[5, 0])
    labels, changes = carry_labels(old, new, next_label=9)
    assert labels.tolist() == [0, 9, 1, 4, 5, 10]
    assert [tuple(row.values()) for row in changes.to_pylist()] == [
        ("split", 0, 9, 1),
        ("merged", 2, 1, 1),
        ("moved", 4, 5, 1),
        ("retired", 3, None, 1),
        ("born", 9, None, 1),
        ("born", 10, None, 1),
    ]


@pytest.fixture
def strains():
    return dict(simulate_strains(31, 6, 150, divergence=0.03))


@pytest.mark.parametrize("method", ["strains", "species"])
def test_unchanged_groups_keep_their_labels_and_none_is_used_twice(strains, method):
    genomes, rng = from_strains(strains), random.Random(4)
    names = sorted(genomes)
    before, retired = {}, set()
    for present in (names[:5], names, *(rng.sample(names, size) for size in (3, 5, 2)), names):
        work_out({name: genomes[name] for name in present}, all={"method": method})
        after = labelled()
        staying = set().union(*before.values()) & set().union(*after.values())
        by_old_members = {group & staying: label for label, group in after.items()}
        for label, group in before.items():
            if group & staying and group & staying in by_old_members:
                assert by_old_members[group & staying] == label
        assert not retired & after.keys()
        retired |= before.keys() - after.keys()
        before = after
    changes = table("label_changes.tsv")[1:]
    assert {label for _, event, label, *_ in changes if event in ("merged", "retired")} == retired
    born = [label for _, event, label, *_ in changes if event == "born"]
    assert retired
    assert sorted(born) == sorted(retired | before.keys())
    with pytest.raises(UsageError, match=r"It was (retired|merged).* in update \d"):
        ask("group", min(retired))


def test_a_genome_that_is_annotated_again_keeps_the_labels_of_its_proteins(strains):
    proteomes = {name: proteins_of(name, strains[name]) for name in list(strains)[:1]}
    work_out(from_proteins(proteomes))
    before = labelled()
    again = {
        name: {f"new_{gene}": own[gene] for gene in reversed(own)}
        for name, own in proteomes.items()
    }
    work_out(from_proteins(again))
    assert labelled() == {label: {f"new_{gene}" for gene in own} for label, own in before.items()}


def test_renaming_or_losing_results_clusters_nothing_again(strains, monkeypatch):
    genomes = from_strains(strains)
    names = sorted(genomes)
    for size in (2, 4):
        work_out(genomes, first={"genomes": names[:size]})
    before, changes = labelled("first"), result("label_changes.tsv", "first").read_text()
    shutil.rmtree("results")
    monkeypatch.delattr(update, "cluster")
    renamed = {f"x{9 - number}": genomes[name] for number, name in enumerate(names)}
    work_out(renamed, second={"genomes": list(renamed)[:4]})
    assert labelled("second") == before
    assert result("label_changes.tsv", "second").read_text() == changes


def test_labels_follow_a_subset_back_to_its_old_name(strains, monkeypatch):
    genomes = from_strains(dict(list(strains.items())[:4]))
    own, others = ({"genomes": list(genomes)[start : start + 2]} for start in (0, 2))
    work_out(genomes, **{"v1.0": own}, bystander=own, busy=own)
    untouched = labelled("bystander")
    for members in (own, others, own):
        work_out(genomes, v2=members, bystander=own, busy=members)
    before = labelled("v2")
    assert before != untouched

    monkeypatch.delattr(update, "cluster")
    for name in ("v3", "v1.0"):
        work_out(genomes, **{name: own}, bystander=own)
        assert (labelled(name), labelled("bystander")) == (before, untouched)


def test_the_spare_copy_answers_and_the_loss_of_both_stops_the_run(strains):
    genomes = from_strains(dict(list(strains.items())[:2]))
    work_out(dict(list(genomes.items())[:1]))
    work_out(genomes)
    expected, history = ask("group", "OG0000000"), Path("store/orthology/all")
    copies = sorted(history.rglob("genes.parquet"))
    assert [path.parent for path in copies] == [history / "000002", history / "spare/000002"]
    copies[0].unlink()
    assert ask("group", "OG0000000") == expected
    copies[1].unlink()
    with pytest.raises(StoreError, match=f"Restore one from a backup, or delete {history} "):
        work_out(genomes)
