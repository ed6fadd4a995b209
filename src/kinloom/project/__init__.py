"""The config and sample sheet, read into genomes and subsets."""

from pathlib import Path

DEFAULT_CONFIG = Path("config/config.yaml")
