"""Quarantines what planning has found damaged in the store, and drops outdated rejections."""

import json
import logging
import sys

from kinloom.pipeline.jobs import Resources
from kinloom.store.inspection import Needs, inspect
from kinloom.store.layout import Store

log = logging.getLogger(__name__)


def run(resources: Resources) -> None:
    for damage in inspect(Store(), Needs(**json.load(sys.stdin)), repairs=True).found:
        log.info("%s", damage)
