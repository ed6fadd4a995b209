"""A second copy of a subset's newest update, as label history cannot be worked out again.

Snakemake uses this while it plans, so it imports no heavy library.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from kinloom.files import atomic, remove, sha256_of
from kinloom.homology.seals import FOLDER_SEAL, MISSING, folder_fault, set_aside

UPDATE_NAME = "[0-9]" * 6


def copies_of_newest(history: Path) -> list[Path]:
    """The update and its spare, whether or not both exist. Empty if there is no history."""
    found = [*history.glob(UPDATE_NAME), *history.glob(f"spare/{UPDATE_NAME}")]
    names = sorted(folder.name for folder in found)[-1:]
    return [folder / name for name in names for folder in (history, history / "spare")]


def update_fault(folder: Path, digest: Callable[[Path], str] = sha256_of) -> str:
    if not (folder / FOLDER_SEAL).exists():
        return f"its {FOLDER_SEAL} is missing" if folder.exists() else MISSING
    return folder_fault(folder, digest)


def faulty_copies(history: Path, digest: Callable[[Path], str] = sha256_of) -> dict[Path, str]:
    copies = copies_of_newest(history)
    return {copy: fault for copy in copies if (fault := update_fault(copy, digest))}


def keep_both_copies(history: Path) -> None:
    """Make either from the other. If both are faulty, they remain."""
    copies, faults = copies_of_newest(history), faulty_copies(history)
    if len(faults) == 1:
        (faulty,), (sound,) = faults, set(copies) - faults.keys()
        if faults[faulty] != MISSING:
            set_aside(faulty)
        try:
            with atomic(faulty) as draft:
                shutil.copytree(sound, draft)
        except OSError:
            if update_fault(faulty):  # otherwise another job was quicker
                raise
        remove(old for old in history.glob(f"spare/{UPDATE_NAME}") if old.name < sound.name)
