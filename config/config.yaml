# The example: Helicobacter pylori strains. docs/configuration.md explains every key.
genomes:
  # `make example` simulates these reads from the finished genome.
  puno120: {reads: [example/reads/puno120_R1.fq.gz, example/reads/puno120_R2.fq.gz]}
  g27: {assembly: example/genomes/hpylori_G27.fna.gz}
  els37: {assembly: example/genomes/hpylori_ELS37.fna.gz}
  # Uncomment this, and only the new genome's pairs are searched.
  # sjm180: {assembly: example/genomes/hpylori_SJM180.fna.gz}

homology:
  engine: builtin # or blast, diamond, command
