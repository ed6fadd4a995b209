"""The tutorial's commands, typed as they stand, print what it shows."""

import re
from itertools import pairwise

from support.manual import fenced_blocks
from support.programs import REPOSITORY, run

END_OF_BLOCK = "echo '<end of block>'\n"


def words_by_line(text):
    """The page lines up its tables with spaces, where the commands print tabs."""
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def test_the_tutorial_prints_what_it_shows(tmp_path):
    steps = [
        (commands, following if language_after == "text" else "")
        for (language, commands), (language_after, following) in pairwise(
            [*fenced_blocks("docs/tutorial.md"), ("", "")]
        )
        if language == "sh"
    ]
    checkout = tmp_path / "kinloom"
    checkout.mkdir()
    (checkout / "example").symlink_to(REPOSITORY / "example")

    script = END_OF_BLOCK.join(commands for commands, _ in steps)
    outputs = run("bash", "-ec", script, cwd=checkout).stdout.split("<end of block>\n")

    for (commands, shown), printed in zip(steps, outputs, strict=True):
        parts = map(re.escape, words_by_line(shown).split("...\n"))
        assert re.fullmatch(r"(?:.*\n)+".join(parts), words_by_line(printed)), commands + printed
    assert (tmp_path / "pylori/results/report.html").stat().st_size
