"""Checks that the search engine is installed, in the version that the stored hits came from."""

import json
import logging

from kinloom.pipeline.jobs import Resources
from kinloom.search.settings import SearchSettings
from kinloom.store.layout import Store
from kinloom.store.writer import confirm_version

log = logging.getLogger(__name__)


def run(resources: Resources, settings: str) -> None:
    search = SearchSettings(**json.loads(settings))
    log.info("Searching with %s", confirm_version(Store().homology(search), search))
