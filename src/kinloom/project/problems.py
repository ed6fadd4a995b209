"""Mistakes in the config, gathered so that all are reported at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kinloom.errors import UsageError

KeyPath = tuple[str | int, ...]

MAX_SHOWN = 30
LONGEST_SHOWN = 2000


def visible(text: str) -> str:
    """With escapes for what a terminal would hide or obey, which is often the very mistake."""
    return "".join(
        each if each.isprintable() else ascii(each)[1:-1] for each in text[:LONGEST_SHOWN]
    )


@dataclass
class Problems:
    places: dict[KeyPath, str] = field(default_factory=dict)  # the file and line of each key
    found: list[str] = field(default_factory=list)

    def place(self, path: KeyPath) -> str:
        known = (path[:end] for end in range(len(path), -1, -1) if path[:end] in self.places)
        return self.places.get(next(known, ()), "the config")

    def add(self, path: KeyPath, message: str) -> None:
        key = f"{'.'.join(map(str, path))}: " if path else ""
        self.found.append(f"{self.place(path)}: {key}{message}")

    @contextmanager
    def at(self, *path: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.add(path, str(error))

    def raise_any(self) -> None:
        if self.found:
            more = [f"and {len(self.found) - MAX_SHOWN} more"] * (len(self.found) > MAX_SHOWN)
            shown = map(visible, self.found[:MAX_SHOWN])
            raise UsageError("\n  ".join(["mend the config:", *shown, *more]))
