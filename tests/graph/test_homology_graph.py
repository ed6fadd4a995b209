"""Neighbours and components on a store, against a plain walk over `kinloom hits`."""

import random
from xml.etree import ElementTree

import pytest

from support.projects import Checkout
from support.proteomes import AMINO_ACIDS, mutate, rows, write_fasta

RNG = random.Random(8)
DOMAINS = ["".join(RNG.choices(AMINO_ACIDS, k=90)) for _ in range(9)]
PRODUCT = '=HYPERLINK("<b>&</b>")'


def protein(*domains, rate=0.15):
    return "".join(mutate(RNG, DOMAINS[domain], rate) for domain in domains)


# Shared domains chain start to link, far and end.
TWIN = protein(0, rate=0)
PROTEOMES = {
    "a": {"start": TWIN, "alone": protein(5), "same": protein(6)},
    "b": {f"link {PRODUCT}": protein(0, 1), "twin": TWIN, "same": protein(6), "far": protein(1, 2)},
    "c": {"end": protein(2), "close": protein(0, rate=0.03), "other": protein(7)},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Checkout(tmp_path_factory.mktemp("lab"))
    genomes = {name: {"proteins": f"{name}.faa"} for name in PROTEOMES}
    for name, genes in PROTEOMES.items():
        write_fasta(lab / f"{name}.faa", genes)
    subsets = {"ac": {"genomes": ["a", "c"]}}
    lab.configure(genomes=genomes, subsets=subsets, homology={"engine": "builtin"})
    lab.snakemake()
    return lab


def hops(lab, *options):
    table = rows(lab.kinloom("graph", "neighbours", "start", *options).stdout)
    return {row[1]: int(row[3]) for row in table[1:]}


def test_each_neighbour_comes_with_the_stored_hit_that_led_to_it(lab):
    header, start, *found = rows(lab.kinloom("graph", "neighbours", "start", "--hops", 9).stdout)
    assert header[:6] == ["genome", "gene", "product", "hops", "from_genome", "from_gene"]
    assert start[:4] == ["a", "start", "", "0"]
    expected = [("twin", "1"), ("close", "1"), ("link", "1"), ("far", "2"), ("end", "3")]
    assert [(row[1], row[3]) for row in found] == expected
    for genome, gene, _, _, from_genome, from_gene, _, _, evalue, bits in found:
        stored = rows(lab.kinloom("hits", from_genome, genome).stdout)
        assert [from_gene, gene, evalue, bits] in [[*row[:2], *row[10:]] for row in stored]
    assert found[2][2].startswith("\"'=HYPERLINK")


def test_filters_cut_the_walk(lab):
    assert hops(lab, "--hops", 2).keys() == {"start", "twin", "close", "link", "far"}
    assert hops(lab, "--hops", 9, "--subset", "ac") == {"start": 0, "close": 1}
    assert hops(lab, "--hops", 9, "--coverage", 80).keys() == {"start", "twin", "close"}
    assert hops(lab, "--hops", 9, "--identity", 100).keys() == {"start", "twin"}
    assert hops(lab, "--hops", 9, "--evalue", 1e-150) == {"start": 0}


def test_an_id_that_is_missing_or_in_two_genomes_is_an_error(lab):
    assert "no gene `nil`" in lab.kinloom("graph", "neighbours", "nil", check=False).stderr
    assert "is in a, b" in lab.kinloom("graph", "neighbours", "same", check=False).stderr
    found = rows(lab.kinloom("graph", "neighbours", "same", "--genome", "b").stdout)
    assert [row[:2] for row in found[1:]] == [["b", "same"], ["a", "same"]]


def test_the_subgraph_is_graphml_with_every_link_and_plain_text(lab):
    hops(lab, "--graphml", "g.graphml")
    graph = ElementTree.parse(lab / "g.graphml").find("{*}graph")
    nodes = [{data.get("key"): data.text for data in node} for node in graph.findall("{*}node")]
    assert {node["name"]: node["product"] for node in nodes}["b:link"] == PRODUCT
    assert (len(nodes), len(graph.findall("{*}edge"))) == (4, 6)


def test_components_are_the_same_on_any_ranks(lab):
    def families(*options, **how):
        found = {}
        for family, _, _, gene, _ in rows(
            lab.kinloom("graph", "components", *options, **how).stdout
        )[1:]:
            found.setdefault(family, []).append(gene)
        return list(found.values())

    chain = ["start", "link", "twin", "far", "end", "close"]
    assert families() == families(ranks=3) == [chain, ["same", "same"], ["alone"], ["other"]]
    assert families("--coverage", 80)[0] == ["start", "twin", "close"]
