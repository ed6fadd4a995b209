# The outside search programs. Kinloom itself runs from the Python that runs Snakemake.
channels:
  - conda-forge
  - bioconda
  - nodefaults
dependencies:
  - blast =2.12.0
  - diamond =2.1.3
