"""Short reads to contigs, scaffolds and a graph."""

STAGES = ("preprocess", "spectrum", "graph", "simplify", "scaffold")
ASSEMBLY_FILES = ("contigs.fa", "scaffolds.fa", "graph.gfa", "stats.json", "spectrum.json")
