"""A request set against the stored hits."""

from dataclasses import asdict

from kinloom.errors import StoreError
from kinloom.orthology.members import in_content_order
from kinloom.orthology.request import Request
from kinloom.orthology.settings import ORTHOLOGY_VERSION
from kinloom.store.catalogue import Catalogue
from kinloom.store.labels import Update, newest_update
from kinloom.store.layout import Store, content_key
from kinloom.store.manifest import Manifest


class SubsetInputs:
    """Genomes are in the order of their content. Rejected ones have no genes, and are left out."""

    def __init__(self, store: Store, request: Request) -> None:
        self.store, self.request = store, request
        self.history = store.labels(request.subset)
        self.manifest = manifest = Manifest.load(store.homology(request.search))
        if unknown := [key for key in request.genomes.values() if key not in manifest.genomes]:
            Catalogue(manifest).searched_genomes(unknown)  # which says what is wrong
        usable = {name: key for name, key in request.genomes.items() if manifest.genomes[key].rows}
        self.names = in_content_order(manifest, usable)
        self.keys = [usable[name] for name in self.names]
        self.contents = [manifest.contents[key] for key in self.keys]
        hits = manifest.homology.name, manifest.tool_version
        settings = asdict(request.settings)
        # What the user chose, without the versions: labels look to updates that had the same.
        self.settings = content_key(
            request.settings.method, request.settings.least_identity, manifest.homology.name
        )
        self._inputs = hits, settings, self.keys, self.contents
        self.key = content_key(ORTHOLOGY_VERSION, *self._inputs)

    def stored(self) -> Update:
        """After an upgrade, the groups are the earlier version's until the workflow has run."""
        update = newest_update(self.history)
        keys = (content_key(version + 1, *self._inputs) for version in range(ORTHOLOGY_VERSION))
        if not update or update.key not in keys:
            raise StoreError(
                f"the orthogroups of `{self.request.subset}` have not been worked out for the "
                "present genomes and settings. Run the workflow first."
            )
        return update
