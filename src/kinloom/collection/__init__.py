"""The config and sample sheet, read into genomes and subsets."""
