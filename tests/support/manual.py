"""The commands and programs that the manual shows."""

import re
import shlex

from support.programs import REPOSITORY

PAGES = [
    *(REPOSITORY / folder / "README.md" for folder in (".", "config", "example")),
    *sorted(REPOSITORY.glob("docs/**/*.md")),
]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def fenced_blocks(page):
    """The language and text of each."""
    return FENCED.findall((REPOSITORY / page).read_text())


def blocks(page, language):
    return [block for found, block in fenced_blocks(page) if found == language]


def links(page):
    """The file and the anchor, if any, of each link within the repository."""
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", _prose(page)):
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", _prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def _prose(page):
    return FENCED.sub("", page.read_text())


def kinloom_commands(page):
    """The arguments of each call in a shell block, up to any pipe or redirection."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if call := re.match(r"(?:mpiexec -n \d+ |\S*bin/)?kinloom ([^|>]*)", line):
                yield shlex.split(re.sub(r"[][]", "", call[1]), comments=True)
