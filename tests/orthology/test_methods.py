"""The four methods, on real searches of genomes whose groups are known."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.evolution import score, simulate_species
from support.in_process import from_proteins, from_strains, labelled, run_steps
from support.proteomes import AMINO_ACIDS, mutate
from support.strains import proteins_of, simulate_strains

METHODS = ("species", "strains", "rbh", "components")


def each_method(genomes):
    return {method: {"genomes": list(genomes), "method": method} for method in METHODS}


def groups_of(subset="all"):
    return set(labelled(subset).values())


def test_species_splits_old_duplications_and_every_method_places_each_gene_once():
    proteomes = simulate_species(21, species=7, families=40)
    remote = mutate(random.Random(1), max(next(iter(proteomes.values())).values(), key=len), 0.7)
    run_steps(from_proteins(proteomes | {"plasmid": {"remote": remote}}), **each_method(proteomes))
    genes = Counter(gene for own in proteomes.values() for gene in own)
    for method in METHODS:
        assert Counter(gene for group in groups_of(method) for gene in group) == genes
    assert score(groups_of("species"))[2] > 80
    assert score([group - {"remote"} for group in groups_of()])[2] > 80, "a plasmid merged groups"
    precision, recall, _ = score(groups_of("components"))
    assert recall > 95 and precision < 50
    assert score(groups_of("rbh"))[0] > 85
    for group in groups_of("rbh"):
        assert len({gene.split("_")[0] for gene in group}) == len(group)


@pytest.mark.parametrize("with_coordinates", [True, False])
def test_strains_finds_the_known_families(with_coordinates):
    strains = dict(simulate_strains(22, 8, 400, divergence=0.01))
    proteomes = {name: proteins_of(name, genes) for name, genes in strains.items()}
    genomes = from_strains(strains, contigs=4) if with_coordinates else from_proteins(proteomes)
    run_steps(genomes, all={"method": "strains"}, species={"genomes": list(genomes)})
    precision, recall, _ = score(groups_of())
    assert recall > 99
    assert precision > (99 if with_coordinates else 90)  # only their places tell copies apart

    group_of = {gene: label for label, group in labelled("species").items() for gene in group}
    places = {(text, group_of[gene]) for own in proteomes.values() for gene, text in own.items()}
    assert len(places) == len(dict(places)), "identical proteins have parted"


def test_near_identical_proteins_stay_together_and_distant_relatives_apart():
    rng = random.Random(1)
    common, rare = ("".join(rng.choices(AMINO_ACIDS, k=300)) for _ in range(2))
    proteomes = {name: {f"{name}_common": mutate(rng, common, 0.02)} for name in "abcd"}
    core = ["".join(rng.choices(AMINO_ACIDS, k=100)) for _ in range(20)]
    for name, genes in proteomes.items():
        genes |= {f"{name}_core{number}": protein for number, protein in enumerate(core)}
    proteomes["a"] |= {"a_copy": mutate(rng, common, 0.02), "a_rare": rare}
    proteomes["b"]["b_remote"] = mutate(rng, rare, 0.65)
    run_steps(from_proteins(proteomes), **each_method(proteomes))
    together = frozenset({"a_copy", *(f"{name}_common" for name in "abcd")})
    for method in ("species", "strains"):
        assert groups_of(method) >= {together, frozenset({"a_rare"}), frozenset({"b_remote"})}
    assert groups_of("components") >= {together, frozenset({"a_rare", "b_remote"})}


def test_fragments_stand_for_their_gene_and_a_fusion_ties_none_together():
    rng = random.Random(2)
    first, second, third = ("".join(rng.choices(AMINO_ACIDS, k=200 + 50 * n)) for n in range(3))
    whole = {"first": first, "second": second, "third": third}
    proteomes = {f"g{n}": {f"g{n}_{gene}": text for gene, text in whole.items()} for n in range(11)}
    proteomes["odd"] = {"fused": first + second, "head": third[:120], "tail": third[130:]}
    run_steps(from_proteins(proteomes), all={"method": "strains"})
    extra = {"first": set(), "second": {"fused"}, "third": {"head", "tail"}}
    expected = {frozenset({f"g{n}_{gene}" for n in range(11)} | extra[gene]) for gene in whole}
    assert groups_of() == expected


def test_isoforms_that_are_kept_share_the_group_of_their_gene():
    rng = random.Random(7)
    genes = [["".join(rng.choices(AMINO_ACIDS, k=90)) for _ in range(4)] for _ in range(3)]
    proteomes = {name: {} for name in "abc"}
    for name, own in proteomes.items():
        for number, exons in enumerate(genes):
            start, one, other, end = (mutate(rng, exon, 0.03) for exon in exons)
            for form, middle in enumerate((one, other, "")):
                own[f"{name}{number}.{form} gene:G{number}"] = start + middle + end
    genomes = {name: each | {"isoforms": "all"} for name, each in from_proteins(proteomes).items()}
    run_steps(genomes, **each_method(genomes))
    expected = {
        frozenset(f"{name}{number}.{form}" for name in "abc" for form in range(3))
        for number in range(3)
    }
    for method in ("species", "strains", "components"):
        assert groups_of(method) == expected


def test_identity_sets_how_far_alleles_may_differ():
    rng = random.Random(3)
    protein = "".join(rng.choices(AMINO_ACIDS, k=300))
    genomes = from_proteins({"a": {"a1": protein}, "b": {"b1": mutate(rng, protein, 0.15)}})
    strict = {"genomes": ["a", "b"], "method": "strains", "identity": 95}
    run_steps(genomes, all={"method": "strains"}, strict=strict)
    assert (len(groups_of()), len(groups_of("strict"))) == (1, 2)


def test_membership_is_the_same_for_any_history_names_and_threads():
    strains = dict(simulate_strains(23, 4, 120, divergence=0.04))
    genomes = from_strains(strains) | from_proteins(simulate_species(24, species=4, families=12))
    chosen = list(genomes)[1:]
    run_steps({name: genomes[name] for name in chosen}, threads=1, **each_method(chosen))
    expected = [groups_of(method) for method in METHODS]

    shutil.rmtree("store")
    renamed = {f"n{9 - number}": genomes[name] for number, name in enumerate(genomes)}
    for present in (list(renamed)[::-3], list(renamed)[:3]):
        run_steps({name: renamed[name] for name in present}, **each_method(present))
    run_steps(renamed, threads=3, **each_method(list(renamed)[1:]))
    assert [groups_of(method) for method in METHODS] == expected


def test_one_genome_and_genomes_without_any_hit():
    genomes = from_proteins({"a": {"a1": "MKWHCYFDE" * 3}, "b": {"b1": "MPGSTNQRVILAEEPK"}})
    Path("bad.faa").write_text("no sequence")
    genomes["bad"] = {"proteins": "bad.faa"}
    run_steps(genomes, a={"genomes": ["a"]}, none={"genomes": ["bad"]}, **each_method(genomes))
    for method in METHODS:
        assert groups_of(method) == {frozenset({"a1"}), frozenset({"b1"})}
    assert (groups_of("a"), groups_of("none")) == ({frozenset({"a1"})}, set())
