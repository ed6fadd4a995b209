"""Names, IDs, order and strand change no group, label, identity or tree."""

import random
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support.in_process import ask, from_proteins, from_strains, labelled, result, run_steps, table
from support.proteomes import AMINO_ACIDS
from support.strains import disguise_annotation, proteins_of, simulate_strains

METHODS = ("species", "strains", "rbh", "components")


def tangled_strains(seed):
    """With many identical copies, in tandem too, which only ties can sort."""
    rng, strains = random.Random(seed), dict(simulate_strains(seed, 5, 60, divergence=0.02))
    mobile = rng.sample(strains["strain0"], 3)
    for genes in strains.values():
        for _ in range(12):
            at, copy = rng.randrange(len(genes)), rng.choice(mobile)
            genes[at:at] = [replace(copy, forward=rng.random() < 0.5)] * rng.randint(1, 3)
    return strains


def run(genomes):
    run_steps(genomes, **{each: {"genomes": list(genomes), "method": each} for each in METHODS})


def outcome(genome_of=str, gene_of=str):
    found = {}
    for method in METHODS:
        header, *rows = table("identity.tsv", method)
        found[method] = {
            "groups": {label: sorted(map(gene_of, own)) for label, own in labelled(method).items()},
            "changes": table("label_changes.tsv", method),
            "identity": {
                (genome_of(row[0]), genome_of(other)): value
                for row in rows
                for other, value in zip(header[1:], row[1:], strict=True)
            },
            "tree": re.sub(
                r"\w+(?=:)", lambda at: genome_of(at[0]), result("tree.nwk", method).read_text()
            ),
        }
    return found


def backwards(text):
    return text[::-1]


@pytest.mark.parametrize("seed", range(3))
def test_annotations_in_disguise(seed):
    rng, strains = random.Random(seed), tangled_strains(seed)
    plain = list(from_strains(strains, contigs=6).items())
    disguised = []
    for name, files in plain:
        path = disguise_annotation(Path(files["annotation"]), Path(f"x{name}.gff"), rng, backwards)
        disguised.append((backwards(name), {"annotation": str(path)}))

    run(dict(plain[:4]))
    fresh = outcome()
    run(dict(plain[1:]))
    carried = outcome()

    shutil.rmtree("store/orthology")
    run(dict(disguised[3::-1]))
    assert outcome(backwards, backwards) == fresh
    run(dict(plain[1:]))
    assert outcome() == carried
    run(dict(disguised[:0:-1]))
    assert outcome(backwards, backwards) == carried


def test_shuffled_proteins_keep_their_groups_and_other_ids_only_swap_identical_ones():
    rng = random.Random(3)
    proteomes = {name: proteins_of(name, genes) for name, genes in tangled_strains(3).items()}
    text_of = {gene: (name, text) for name, own in proteomes.items() for gene, text in own.items()}
    run(from_proteins(proteomes))
    exact, by_sequence = outcome(), outcome(gene_of=text_of.get)
    for rename in (str, backwards):
        shutil.rmtree("store/orthology")
        shuffled = {
            name: {rename(gene): own[gene] for gene in rng.sample(list(own), len(own))}
            for name, own in proteomes.items()
        }
        run(from_proteins(shuffled))
        if rename is str:
            assert outcome() == exact
    assert outcome(gene_of=lambda gene: text_of[backwards(gene)]) == by_sequence


def test_rbh_pairs_identical_copies_that_have_the_same_neighbours():
    genes = next(simulate_strains(4, 1, 30))[1]
    for number, at in enumerate((5, 12, 19, 26)):
        genes.insert(at, replace(genes[0], family=100 + number))
    genomes = from_strains({"a": genes, "b": genes[:-1]})
    turned = [replace(gene, forward=not gene.forward) for gene in reversed(genes[:-2])]
    run_steps(genomes | from_strains({"c": turned}), all={"method": "rbh"})
    families = [{gene.split("@")[1] for gene in group} for group in labelled().values()]
    assert sorted(map(len, families)) == [1] * 34


def test_orthologues_that_tie_do_not_go_by_the_order_of_the_file():
    left, right = ("".join(random.Random(seed).choices(AMINO_ACIDS, k=80)) for seed in (1, 2))
    # Each is as far from the other genome's gene, and they are farther from each other.
    copies = {"w": f"{left}AG{right}", "f": f"{left}GA{right}"}
    one, found = {"one": f"{left}GG{right}"}, set()
    for order in ("wf", "fw"):
        run_steps(from_proteins({"a": one, "b": {gene: copies[gene] for gene in order}}))
        found.add(ask("orthologues", "a", "b"))
    assert len(found) == 1
