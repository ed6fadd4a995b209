"""Short reads to contigs, scaffolds and a graph."""
