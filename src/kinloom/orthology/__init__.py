"""Orthogroups of a subset of the genomes, worked out from the stored hits."""
