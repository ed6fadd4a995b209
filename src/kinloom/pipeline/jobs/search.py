"""Searches the pairs of these genomes' proteins that the store lacks."""

import json
from pathlib import Path

from kinloom.homology.update import update_store
from kinloom.parallel.world import start
from kinloom.pipeline.jobs import Resources
from kinloom.search.settings import SearchSettings
from kinloom.store.layout import Store


def run(resources: Resources, settings: str, *gene_tables: str) -> None:
    """`settings` is the config's `homology` section, as JSON."""
    given = json.loads(settings)
    farm = {name: given.pop(name) for name in ("balance", "block_residues") if name in given}
    world, keys = start(resources.threads, resources.ranks), [Path(one).stem for one in gene_tables]
    update_store(world, Store(), SearchSettings(**given), keys, **farm)
