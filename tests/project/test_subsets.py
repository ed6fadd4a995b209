from pathlib import Path

import pytest

from kinloom.errors import UsageError
from kinloom.project.config import load_collection

SHEET = "name,proteins,Host animal,year\na,p,cat,2020\nb,p, Cat ,2021\nc,p,wild boar,2020\nd,p,,\n"


def subsets(text, tmp_path, sheet=SHEET):
    (tmp_path / "p").touch()
    (tmp_path / "sheet.csv").write_text(sheet)
    (tmp_path / "config.yaml").write_text(f"samples: sheet.csv\nsubsets:\n  {text}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        return load_collection([Path("config.yaml")], {}).subsets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("by: {column: Host animal}", {"by_cat": "ab", "by_wild_boar": "c"}),
        ("cats: {column: host_animal, value: CAT}", {"cats": "ab"}),
        ("old: {column: year, value: 2020}", {"old": "ac"}),
        ("dated: {column: year, value: [2020, 2021]}", {"dated": "acb"}),
        ("all: {method: strains}", {}),
    ],
)
def test_subsets_by_column(text, expected, tmp_path):
    found = {name: "".join(each.genomes) for name, each in subsets(text, tmp_path).items()}
    assert found == {"all": "abcd", **expected}


def by_site(text, values, tmp_path):
    rows = "".join(f"{name},p,{value}\n" for name, value in zip("abcdefgh", values, strict=False))
    found = subsets(text, tmp_path, f"name,proteins,Lände\n{rows}")
    return {name: "".join(each.genomes) for name, each in found.items() if name != "all"}


@pytest.mark.parametrize(
    "empty", ["NA", "n/a", "#N/A", "NaN", "<NA>", "NULL", "-", "?", "not collected", "\u200b"]
)
def test_an_empty_value_makes_no_subset(empty, tmp_path):
    found = by_site("s: {column: lände}", ["DE", empty, "none"], tmp_path)
    assert found == {"s_de": "a", "s_none": "c"}


def test_what_looks_empty_can_be_meant(tmp_path):
    assert by_site("s: {column: lände, value: NA}", ["DE", "NA", "n/a", ""], tmp_path) == {"s": "b"}
    assert by_site("s: {column: lände}", "+-?", tmp_path) == {"s_+": "a", "s_-": "b"}
    with pytest.raises(UsageError, match="is empty"):
        by_site("s: {column: lände}", ["NA", ""], tmp_path)


def test_a_whole_number_may_have_a_point(tmp_path):
    values = ["2020.0", "2020", "2020.1"]
    assert by_site("s: {column: lände, value: 2020}", values, tmp_path) == {"s": "ab"}


def test_every_spelling_of_a_value_is_in_its_subset(tmp_path):
    values = [
        "Süd-Tirol 1",
        "Su\u0308d-Tirol 1",
        "SÜD\u2011Tirol\xa01",
        "Süd\u2013Ti\xadrol  1\u200b",
    ]
    assert by_site("s: {column: La\u0308nde}", values, tmp_path) == {"s_süd-tirol_1": "abcd"}
    for value in values:
        assert by_site(f"s: {{column: Lände, value: {value}}}", values, tmp_path) == {"s": "abcd"}


def test_all_takes_settings(tmp_path):
    settings = subsets("all: {method: strains, identity: 95}", tmp_path)["all"].settings
    assert (settings.method, settings.min_identity) == ("strains", 95)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s: {column: yaer}", "line 3: subsets.s: the sample sheet has no column `yaer`. Did you"),
        ("s: {column: host animal, value: cats}", "no genome has `cats`.*Did you mean `cat`"),
        ("s: {method: rbh}", "give either `genomes`, or a `column`"),
        ("s: {genomes: [a], column: year}", "give either"),
        ("all: {genomes: [a]}", "always every genome"),
        ("all: {identity: 0.95}", "percentage. Write 95"),
        ("s: {column: year}\n  s_2020: {genomes: [a]}", "two subsets `s_2020`"),
        ("../s: {genomes: [a]}", "a name is a letter or digit"),
        ("All: {genomes: [a]}", "only in case"),
    ],
)
def test_mistakes_are_named(text, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        subsets(text, tmp_path)


def test_values_that_would_share_a_folder_are_refused(tmp_path):
    with pytest.raises(UsageError, match="would both be the subset `s_a_b`"):
        subsets("s: {column: site}", tmp_path, "name,proteins,site\na,p,a/b\nb,p,a b\n")
