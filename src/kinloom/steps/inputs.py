"""Guards that the steps which read users' files share."""

from kinloom.collection.digests import file_digests
from kinloom.collection.genome import Keyed
from kinloom.errors import KinloomError

# In place of results, in the folder of an assembly or of one of its stages.
REJECTED_FILE = "rejected.txt"


def confirm_unchanged(keyed: Keyed) -> None:
    """A result must not be stored under the key of what its input was when the run was planned."""
    for path, digest in file_digests(keyed.genome.paths).items():
        if digest != keyed.digests[path]:
            raise KinloomError(
                f"{path} changed while it was being used. Run again once it is complete."
            )
