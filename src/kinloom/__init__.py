"""Kinloom keeps a growing genome collection compared with itself."""

from typing import TYPE_CHECKING

from kinloom.errors import KinloomError
from kinloom.shipped import SNAKEFILE

if TYPE_CHECKING:
    from kinloom.api import Collection

__all__ = ["SNAKEFILE", "Collection", "KinloomError"]
__version__ = "0.3.0"


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Every command and job imports this package, and few of them need Arrow and Numba."""
        if name != "Collection":
            raise AttributeError(f"module 'kinloom' has no attribute {name!r}")
        from kinloom.api import Collection

        return Collection
