"""The commands and programs that the manual shows."""

import re
import shlex

from support.programs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(page, language):
    text = (REPOSITORY / page).read_text()
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
    return [block for found, block in fenced if found == language]


def kinloom_commands(page):
    """The arguments of each call in a shell block, up to any pipe or redirection."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if call := re.match(r"(?:mpiexec -n \d+ |\S*bin/)?kinloom ([^|>]*)", line):
                yield shlex.split(re.sub(r"[][]", "", call[1]), comments=True)
