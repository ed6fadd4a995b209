# The rules' environment under `--sdm conda`, for the built-in engine. Kinloom itself runs from the
# Python that runs Snakemake, so the rules need only `tee`.
channels:
  - conda-forge
dependencies:
  - coreutils =9.5
