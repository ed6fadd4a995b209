genomes:
  g0: {proteins: g0.faa}
  g1: {proteins: g1.faa}
