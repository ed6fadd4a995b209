"""Short reads to contigs, scaffolds and a graph."""

STAGES = ("preprocess", "spectrum", "graph", "simplify", "scaffold")
RESULTS = ("contigs.fa", "scaffolds.fa", "graph.gfa", "stats.json", "spectrum.json")
