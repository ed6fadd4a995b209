"""`kinloom init`: from loose files to genomes in a config. Start at genomes.py."""
