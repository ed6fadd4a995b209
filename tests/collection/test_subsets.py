from pathlib import Path

import pytest

from kinloom.collection.config import load_collection
from kinloom.errors import UsageError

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


def test_all_takes_settings(tmp_path):
    settings = subsets("all: {method: strains, identity: 95}", tmp_path)["all"].settings
    assert (settings.method, settings.least_identity) == ("strains", 95)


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
