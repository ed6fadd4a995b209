"""Seeded damage to text files. KINLOOM_FUZZ_ROUNDS asks for more rounds."""

import os
import re

ROUNDS = int(os.environ.get("KINLOOM_FUZZ_ROUNDS", 600))

TOKENS = [*'\n\t\r \0>;=,%"/()<^.:*-+#é\ufeff\x0c\u2028²', "9" * 5000]


def damaged(content, rng, words):
    """`words` are those that mean something in this format."""
    tokens = [*TOKENS, *words.split()]
    pieces = re.findall(r"\w+|\W", content) if rng.random() < 0.7 else content.splitlines(True)
    for _ in range(rng.randint(1, 3)):
        # Most of a file is indentation and sequence, where damage is least telling.
        at = max(rng.choices(range(len(pieces)), k=3), key=lambda at: pieces[at] != " ")
        pieces[at] = rng.choice(
            [
                "",
                rng.choice(tokens),
                pieces[at] + rng.choice(tokens),
                rng.choice(pieces),
                pieces[at] * 2,
                str(rng.randint(0, 900)),
            ]
        )
    content = "".join(pieces).encode()
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content
