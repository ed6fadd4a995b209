"""What the steps that assemble and find genes hand to each other, and check."""

from pathlib import Path

from kinloom.collection.digests import file_digests
from kinloom.collection.genome import Keyed
from kinloom.errors import KinloomError
from kinloom.homology.layout import assembly_work


def stage_marker(key: str, stage: str) -> Path:
    """Written once a stage's folder is complete."""
    return assembly_work(key) / f"{stage}.done"


def confirm_unchanged(keyed: Keyed) -> None:
    """A result must not be stored under the key of what its input was when the run was planned."""
    for path, digest in file_digests(keyed.genome.paths).items():
        if digest != keyed.digests[path]:
            raise KinloomError(
                f"{path} changed while it was being used. Run again once it is complete."
            )
