"""What the manual shows, works. Its page on adding genomes makes the project for the others."""

import re
import shutil

import pytest
import yaml
from typer.main import get_command

import kinloom
from kinloom.cli.main import app
from kinloom.project import schema
from kinloom.project.schema import Problems

from support.in_process import ask
from support.manual import PAGES, anchors, blocks, kinloom_commands, links
from support.programs import REPOSITORY, run

# These only read a project, so they are run. Others need large or special input, and are parsed.
QUESTIONS = {"hits", "plan", "verify", "group", "compare", "orthologues", "alignments", "--version"}
GRAPH_QUESTIONS = (["graph", "neighbours"], ["graph", "components"])
PLACEHOLDER = re.compile(r"[A-Z_]+")
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY))
)


def command_named(words):
    command, words = get_command(app), list(words)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command = command.commands[words.pop(0)]
    return command, words


@each_page
def test_every_command_and_option_exists(page):
    in_text = (call.split() for call in re.findall(r"`kinloom ([a-z][^`]*)`", page.read_text()))
    for words in (*kinloom_commands(page), *in_text):
        command, rest = command_named(words)
        known = {
            "--help",
            *(name for one in command.params for name in (*one.opts, *one.secondary_opts)),
        }
        given = {word.strip("[]") for word in rest if re.match(r"\[?--?\w", word)}
        assert command.name == "run" or given <= known, words


def test_the_questions_are_answered(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(lab.folder, tmp_path / "lab"))
    genomes = kinloom.Collection().names
    asked = [
        words
        for page in PAGES
        if page.name != "tutorial.md"  # which has a project and a test of its own
        for words in kinloom_commands(page)
        if (words[0] in QUESTIONS or words[:2] in GRAPH_QUESTIONS)
        and not any(PLACEHOLDER.fullmatch(word) or word.endswith(".parquet") for word in words)
        and "--subset" not in words
        and (words[0] != "compare" or set(words[1:3]) <= set(genomes))
    ]
    assert {"hits", "plan"} <= {words[0] for words in asked}
    for words in asked:
        assert ask(*words) or "-o" in words, words


def test_the_python_example_runs_and_the_columns_are_as_listed(lab, monkeypatch, capsys):
    monkeypatch.chdir(lab.folder.parent)
    names = {}
    exec("".join(blocks("docs/python-api.md", "python")), names)
    identity, core = map(float, capsys.readouterr().out.split()[:2])
    assert 85 < identity < 95 and 9 <= core <= 11

    page = (REPOSITORY / "docs/python-api.md").read_text()
    listed = re.findall(r"^\| `(\w+)\(.*\| (.*) \|$", page, re.M)
    assert {name for name, _ in listed} == {
        name
        for name, member in vars(kinloom.Collection).items()
        if callable(member) and name[0] != "_"
    }
    for name, cell in listed:
        columns = re.findall(r"`(\w+)`", re.sub(r"\(.*\)", "", cell))
        table = getattr(names["lab"], name)(*(["k12", "g27"] if name == "hits" else []))
        assert [each for each in table.column_names if each not in names["lab"].names] == columns


@each_page
def test_every_config_fits_the_schema(page):
    problems, keys = Problems(), schema.config_schema()["properties"].keys()
    for config in map(yaml.safe_load, blocks(page, "yaml")):
        if config.keys() & keys:
            schema.check(schema.typed(config, schema.config_schema()), problems)
    assert problems.found == []


@each_page
def test_every_link_leads_to_a_file_and_to_one_heading(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchors(target).count(anchor) == 1, f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(REPOSITORY / "README.md")}
    assert set(REPOSITORY.resolve().glob("docs/**/*.md")) <= linked


def test_the_pages_that_code_and_configs_name_exist():
    searched = ("src", "workflow", "profiles", "config", "benchmarks")
    named = run("grep", "-rIoh", "docs/[a-z/-]*[.]md", *searched, cwd=REPOSITORY).stdout.split()
    assert [page for page in named if not (REPOSITORY / page).exists()] == []
