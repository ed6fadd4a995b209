"""From loose files to genomes in a config: the work of `kinloom init`."""
