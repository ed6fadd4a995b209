"""What a stage is given, and how it leaves facts for the later ones."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from kinloom.assembly.settings import AssemblySettings
from kinloom.errors import DataError
from kinloom.parallel.world import World

Facts = dict[str, Any]


@dataclass(frozen=True)
class Job:
    stage: str
    libraries: Sequence[Sequence[Path]]
    work: Path  # with a folder for each earlier stage
    folder: Path  # empty, for this stage's results
    settings: AssemblySettings
    world: World
    memory_mb: int | None

    def record(self, facts: Facts, name: str = "facts.json") -> None:
        if self.world.is_root:
            (self.folder / name).write_text(json.dumps(facts, indent=1) + "\n")

    def facts(self, stage: str, name: str = "facts.json") -> Facts:
        return json.loads((self.work / stage / name).read_text())


def reject(message: str) -> NoReturn:
    """Raise a fault in the data that every rank has found alike."""
    error = DataError(message)
    error.on_every_rank = True
    raise error
