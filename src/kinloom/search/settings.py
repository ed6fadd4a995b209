"""The settings that decide a search's results, and the engine that they name."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from kinloom.errors import UsageError

if TYPE_CHECKING:
    from kinloom.search.engine import Engine

EngineName = Literal["builtin", "blast", "diamond", "command"]
Sensitivity = Literal["default", "high"]


def _check_command(command: str) -> None:
    try:
        shlex.split(command)
    except ValueError as error:
        raise UsageError(
            f"the command `{command}` is malformed ({error}); correct its quotes"
        ) from error
    if "{targets}" not in command:
        raise UsageError(
            f"the command `{command}` lacks {{targets}}; put that where the program takes the "
            "FASTA file of targets"
        )


@dataclass(frozen=True)
class SearchSettings:
    engine: EngineName = "builtin"
    evalue: float = 1e-5
    sensitivity: Sensitivity = "default"
    command: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.evalue <= 10:
            raise UsageError(f"the E-value is {self.evalue}; give one above 0 and at most 10")
        if (self.engine == "command") != (self.command is not None):
            raise UsageError("the engine `command` and a command go together; give both or neither")
        if self.command is not None:
            _check_command(self.command)
        if self.sensitivity != "default" and self.engine not in ("builtin", "diamond"):
            raise UsageError(f"the engine `{self.engine}` has one sensitivity; drop that setting")

    def make_engine(self, nucleotide: bool = False, database_size: int | None = None) -> "Engine":
        from kinloom.search import blast, command, diamond

        if self.command is not None:
            return command.CommandEngine(self.command)
        if self.engine == "blast" or (nucleotide and self.engine == "builtin"):
            return blast.BlastEngine(nucleotide)
        if nucleotide:
            raise UsageError(f"the engine `{self.engine}` searches proteins only; use `blast`")
        if self.engine == "diamond":
            return diamond.DiamondEngine(self.sensitivity)
        from kinloom.search.builtin import BuiltinEngine, max_evalue

        if self.evalue > (limit := max_evalue(self.sensitivity, database_size)):
            helps = self.evalue <= max_evalue("high", database_size)
            other = (
                "the sensitivity `high` or the engine `blast`" if helps else "the engine `blast`"
            )
            against = "" if database_size is None else f" against {database_size:,} residues"
            raise UsageError(
                f"the `evalue` is {self.evalue:g}, but the built-in engine misses many hits above "
                f"{limit:g}{against}. Lower it, or use {other}."
            )
        return BuiltinEngine(self.sensitivity)
