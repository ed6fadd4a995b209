"""A search program for the `command` engine that keeps a journal of every pair it is given.

usage: word_matcher.py TARGETS FOLDER < QUERIES

Two proteins match if they share a word of eight letters. Files in FOLDER steer it:
`fail` makes every call fail, `fail_once` one call, and `stall` any call after that many.
"""

import os
import sys
import time
import uuid
from pathlib import Path

WORD = 8


def read(text):
    return [record.split() for record in text.split(">")[1:]]


def words(sequence):
    return {sequence[at : at + WORD] for at in range(len(sequence) - WORD + 1)}


def match(queries, targets):
    for query_id, query in queries:
        for target_id, target in targets:
            if shared := len(words(query) & words(target)):
                place = 90, len(query), 0, 0, 1, len(query), 1, len(target)
                print(query_id, target_id, *place, 10.0 ** -(5 + shared), 20 + shared, sep="\t")


def main(targets_file, folder):
    queries, targets = read(sys.stdin.read()), read(targets_file.read_text())
    if len({target for _, target in targets}) < len(targets):  # Kinloom's check for a cap
        match(queries, targets)
        return
    if (folder / "fail").exists():
        sys.exit("the licence server is down")
    if (folder / "fail_once").exists():
        (folder / "fail_once").unlink(missing_ok=True)
        sys.exit("a passing fault")
    if (folder / "stall").exists():
        if len(list(folder.glob("*.pairs"))) >= int((folder / "stall").read_text()):
            (folder / f"{os.getpid()}.stalled").touch()
        while (folder / f"{os.getpid()}.stalled").exists() and (folder / "stall").exists():
            time.sleep(0.05)
        if not (folder / "stall").exists():
            return
    match(queries, targets)
    pairs = "".join(f"{query} {target}\n" for _, query in queries for _, target in targets)
    (folder / f"{uuid.uuid4().hex}.pairs").write_text(pairs)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
