"""A project's config and sample sheet, read into genomes and subsets, and `kinloom init`."""

from pathlib import Path

DEFAULT_CONFIG = Path("config/config.yaml")
