"""One store holds the hits of one version of one tool."""

from pathlib import Path

from kinloom.errors import StoreError
from kinloom.homology.catalogue import Catalogue
from kinloom.homology.manifest import Manifest
from kinloom.homology.runs import core_seconds, spell_duration
from kinloom.search.settings import SearchSettings


def confirm_version(homology: Path, settings: SearchSettings) -> str:
    """Return the installed tool's version, unless the store holds another version's results."""
    engine = settings.make_engine()
    installed = engine.version()
    manifest = Manifest.load(homology)
    if manifest.ledger.queries_by_targets and installed != manifest.tool_version:
        residues = len(Catalogue(manifest).sequences().letters)
        seconds = core_seconds(homology, settings, residues**2 / (2 if engine.symmetric else 1))
        raise StoreError(
            f"the hits in {homology} come from {manifest.tool_version}, but {installed} is "
            "installed, and versions are never mixed. Either put the earlier version back, or "
            f"move that folder away and run again, which searches all {residues:,} residues anew "
            f"in about {spell_duration(seconds)} on one core."
        )
    return installed
