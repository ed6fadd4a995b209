"""Labels outlive changes to the subset."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kinloom.errors import StoreError, UsageError
from kinloom.orthology import update
from kinloom.orthology.arrays import hashed
from kinloom.orthology.labels import assign_labels, map_genes
from kinloom.store.checksums import checked_json, write_folder_checksums
from kinloom.store.labels import History, Partition

from support.in_process import ask, from_proteins, from_strains, labelled, result, run_steps, table
from support.strains import disguise_annotation, proteins_of, simulate_strains


class Updates:
    """Updates of made-up genomes, each given as its genes' groups."""

    def __init__(self):
        self.history, self.number, self.next_label = History(), 0, 0

    def update(self, settings="usual", proteins=None, **genomes):
        """Returns each genome's labels. Unless given, no two genes have one protein."""
        starts = np.cumsum([0, *map(len, genomes.values())])
        groups = np.unique(np.concatenate(list(genomes.values())), return_inverse=True)[1]
        own = {name: ord(name) * 1000 + np.arange(len(genomes[name])) for name in genomes}
        digests = np.concatenate(list((own | (proteins or {})).values())).astype(np.uint64)
        new = Partition(list(genomes), starts, hashed(digests, digests), groups.astype(np.int32))
        mapping = map_genes(self.history, new, new, np.arange(len(genomes)))
        self.number += 1
        labels, changes, self.history = assign_labels(
            mapping, settings, self.number, self.next_label
        )
        assert len(set(labels)) == len(labels)
        self.next_label = max(self.next_label, labels.max() + 1)
        self.changes = [tuple(row.values()) for row in changes.to_pylist()]
        return {name: labels[groups[new.span(at)]].tolist() for at, name in enumerate(genomes)}

    def rows(self):
        return len(self.history.proteins) + sum(len(state.genes) for state in self.history.states)


def test_each_kind_of_change_is_listed():
    updates, first = Updates(), {"a": [0, 0, 0, 1, 1, 2, 4, 4, 5], "b": [3]}
    assert updates.update(**first) == first
    labels = updates.update(a=[0, 0, 1, 2, 2, 2, 3, 4, 4], c=[5, 0])
    assert labels == {"a": [0, 0, 6, 1, 1, 1, 4, 5, 5], "c": [7, 0]}
    assert updates.changes == [
        ("split", 0, 6, 1),
        ("merged", 2, 1, 1),
        ("moved", 4, 5, 1),
        ("retired", 3, None, 1),
        ("born", 6, None, 1),
        ("born", 7, None, 1),
    ]
    assert updates.update(**first) == first
    assert updates.changes == [
        ("split", 1, 2, 1),
        ("moved", 5, 4, 1),
        ("merged", 6, 0, 1),
        ("retired", 7, None, 1),
        ("returned", 2, None, 1),
        ("returned", 3, None, 1),
    ]


@pytest.mark.parametrize("cause", ["left", "came", "method"])
def test_groups_that_were_merged_for_long_come_back_though_the_smaller_has_grown(cause):
    updates, first = Updates(), {"a": [0, 1], "b": [0], "c": [0, 1]}
    updates.update(**first)
    merged = {name: [0] * len(genes) for name, genes in first.items()}
    merged = {"b": [0], "c": [0, 0]} if cause == "left" else merged
    merged |= {"z": [0]} if cause == "came" else {}
    added = {}
    for name in "defghijklm":
        added[name] = [0]
        updates.update("other" if cause == "method" else "usual", **merged, **added)
    grown = first | {name: [1] for name in added}
    assert updates.update(**grown) == grown


def test_a_stray_gene_does_not_give_a_large_group_the_label_that_it_once_had():
    updates, large = Updates(), {name: [1] for name in "bcdef"}
    updates.update(a=[0])
    updates.update(a=[0], **large)
    assert updates.update(a=[1], g=[1], **large)["a"] == [1]
    updates.update(h=[1], **large)
    assert updates.update(a=[1], h=[1], **large)["a"] == [1]


def test_a_copy_inherits_only_from_one_with_its_neighbours():
    updates = Updates()
    updates.update(proteins={"a": [1, 9, 2, 3, 9, 4, 5, 6]}, a=range(8))
    again = updates.update(proteins={"b": [6, 9, 5, 4, 9, 3, 2, 9, 1]}, b=range(9))
    assert again["b"] == [7, 8, 6, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_any_return_gives_the_same_labels_and_the_changes_account_for_all(seed):
    rng, updates, seen, alive, ever = random.Random(seed), Updates(), {}, set(), {}
    families = {name: rng.choices(range(12), k=15) for name in "abcde"}
    for _ in range(60):
        state = rng.choice("xy"), "".join(sorted(rng.sample("abcde", rng.randint(3, 5))))
        chance = random.Random(str(state))
        genomes = {
            name: [3 * family + chance.choice([0, 0, 0, 1, 2]) for family in families[name]]
            for name in state[1]
        }
        rows, labels = updates.rows(), updates.update(state[0], **genomes)
        if state in seen:
            assert (labels, updates.rows()) == (seen[state], rows)
        seen[state] = labels
        for event, label, *_ in updates.changes:
            assert (label in ever) == (event != "born")
            if event in ("merged", "retired"):
                alive.discard(label)
            elif event in ("born", "returned"):
                alive.add(label)
        assert alive == {label for own in labels.values() for label in own}
        for name, own in labels.items():
            for label, family in zip(own, families[name], strict=True):
                assert ever.setdefault(label, family) == family


def test_the_history_grows_only_by_what_is_new():
    updates, genomes = Updates(), {}
    for name in "abcdefghijklmnopqrst":
        genomes[name] = np.arange(100)
        updates.update("fine", **genomes)
        updates.update("coarse", **{name: own // 5 for name, own in genomes.items()})
        updates.update("fine", a=genomes["a"], **{name: genomes[name]} if name != "a" else {})
    assert updates.rows() == 3 * 20 * 100  # each gene, and its label by each method


@pytest.fixture
def strains():
    return dict(simulate_strains(31, 6, 150, divergence=0.03))


def kept(before, after):
    """Checks that each group whose old members are the same has its label, and counts those."""
    staying = set().union(*before.values()) & set().union(*after.values())
    by_old_members = {group & staying: label for label, group in after.items()}
    same = {label: own & staying for label, own in before.items() if own & staying}
    same = {label: by_old_members[own] for label, own in same.items() if own in by_old_members}
    assert list(same) == list(same.values())
    return len(same)


@pytest.mark.parametrize("method", ["strains", "species"])
def test_a_group_that_comes_back_gets_its_label_back(strains, method):
    private = next(simulate_strains(32, 1, 5))[1]
    strains = dict(zip("abcdef", strains.values(), strict=True))
    genomes = from_strains(strains | {"a": strains["a"] + private})

    def run(names, method=method):
        run_steps({name: genomes[name] for name in names}, all={"method": method})
        return labelled()

    first = run("abcd")
    without = run("bcd")
    assert kept(first, without) > 140
    gone = min(first.keys() - without.keys())
    with pytest.raises(UsageError, match=r"It was (retired|merged).* in update 2\."):
        ask("group", gone)
    assert run("abcd") == first
    assert ["3", "returned", gone, "", str(len(first[gone]))] in table("label_changes.tsv")
    run("bcde")
    with pytest.raises(UsageError, match=r"in update 4\."):
        ask("group", gone)
    second = run("abcde")
    assert kept(first, second) > 0.95 * len(first)
    run("abcde", "components")
    run("abcdef", "rbh")
    assert kept(second, run("abcdef")) > 0.95 * len(second)
    assert run("abcd") == first


def without_history(subset_folder):
    """Its update as Kinloom 0.2 stored one, with labels that a fresh run would not give."""
    shutil.rmtree(subset_folder / "spare")
    (folder,) = subset_folder.glob("0*")
    state = json.loads((folder / "state.json").read_text())
    state = {key: state[key] for key in ("format", "first_name", "contents", "genes")}
    (folder / "state.json").write_bytes(checked_json(state | {"key": "old", "next_label": 1000}))
    genes = pq.read_table(folder / "genes.parquet")
    labels = pa.array(999 - genes["label"].to_numpy())
    pq.write_table(genes.set_column(1, "label", labels), folder / "genes.parquet")
    for path in [*folder.glob("memory*"), folder / "checksums.json"]:
        path.unlink()
    write_folder_checksums(folder)
    return {f"OG{999 - int(label[2:]):07}": group for label, group in labelled().items()}


@pytest.mark.parametrize("change", ["none", "detour", "genes"])
def test_labels_stored_without_a_history_carry_over(strains, change):
    genomes = from_strains(strains, contigs=3)
    run_steps(genomes, all={"method": "strains"})
    before = without_history(Path("store/orthology/all"))
    if change == "detour":
        run_steps(dict(list(genomes.items())[:2]), all={"method": "components"})
    if change == "genes":
        for number, path in enumerate(sorted(Path().glob("*.gff"))):
            lines = path.read_text().splitlines(keepends=True)
            path.write_text("".join(lines[: 10 + number] + lines[11 + number :]))
            disguise_annotation(path, path, random.Random(number), str)
    run_steps(genomes, all={"method": "strains"})
    assert kept(before, labelled()) >= (0.95 if change == "genes" else 1) * len(before)
    assert table("label_changes.tsv")[1][:2] == ["1", "born"]


def test_a_genome_that_is_annotated_again_keeps_the_labels_of_its_proteins(strains):
    proteomes = {name: proteins_of(name, strains[name]) for name in list(strains)[:1]}
    run_steps(from_proteins(proteomes))
    before = labelled()
    again = {
        name: {f"new_{gene}": own[gene] for gene in reversed(own)}
        for name, own in proteomes.items()
    }
    run_steps(from_proteins(again))
    assert labelled() == {label: {f"new_{gene}" for gene in own} for label, own in before.items()}


def test_renaming_or_losing_results_clusters_nothing_again(strains, monkeypatch):
    genomes = from_strains(strains)
    names = sorted(genomes)
    for size in (2, 4):
        run_steps(genomes, first={"genomes": names[:size]})
    before, changes = labelled("first"), result("label_changes.tsv", "first").read_text()
    shutil.rmtree("results")
    monkeypatch.delattr(update, "cluster")
    renamed = {f"x{9 - number}": genomes[name] for number, name in enumerate(names)}
    run_steps(renamed, second={"genomes": list(renamed)[:4]})
    assert labelled("second") == before
    assert result("label_changes.tsv", "second").read_text() == changes


def test_labels_follow_a_subset_back_to_its_old_name(strains, monkeypatch):
    genomes = from_strains(dict(list(strains.items())[:4]))
    own, others = ({"genomes": list(genomes)[start : start + 2]} for start in (0, 2))
    run_steps(genomes, **{"v1.0": own}, bystander=own, busy=own)

    def state_of(subset):
        return labelled(subset), table("label_changes.tsv", subset)

    untouched = state_of("bystander")
    for members in (own, others, own):
        run_steps(genomes, v2=members, bystander=own, busy=members)
    before = state_of("v2")
    assert before != untouched

    monkeypatch.delattr(update, "cluster")
    for name in ("v3", "v1.0"):
        run_steps(genomes, **{name: own}, bystander=own)
        assert (state_of(name), state_of("bystander")) == (before, untouched)


def test_the_backup_answers_and_the_loss_of_both_stops_the_run(strains):
    genomes = from_strains(dict(list(strains.items())[:2]))
    run_steps(dict(list(genomes.items())[:1]))
    run_steps(genomes)
    expected, folder = ask("group", "OG0000000"), Path("store/orthology/all")
    copies = sorted(folder.rglob("genes.parquet"))
    assert [path.parent for path in copies] == [folder / "000002", folder / "spare/000002"]
    copies[0].unlink()
    assert ask("group", "OG0000000") == expected
    copies[1].unlink()
    with pytest.raises(StoreError, match=f"Restore it from a backup, or delete {folder} "):
        run_steps(genomes)
