"""From a genome's files to its genes. Start at ingest.py, which calls the rest in order."""
