# The rules' environment under `--sdm conda`, for every engine but the built-in one.
channels:
  - conda-forge
  - bioconda
  - nodefaults
dependencies:
  - blast =2.12.0
  - coreutils =9.5
  - diamond =2.1.3
