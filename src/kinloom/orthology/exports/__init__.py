"""The files of `results/orthology/SUBSET/`."""

from collections.abc import Iterable
from pathlib import Path

from kinloom.files import atomic


def save_text(path: Path, lines: Iterable[str]) -> None:
    with atomic(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
