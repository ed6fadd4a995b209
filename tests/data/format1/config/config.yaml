genomes:
  g0: {proteins: g0.faa}
  g1: {proteins: g1.faa}
  iso: {reads: [iso_1.fq.gz, iso_2.fq.gz]}
