# Kinloom and Snakemake, from this checkout: conda env create --file envs/kinloom.yaml
# The libraries come from PyPI at the tested versions, which keeps mpi4py with its own MPICH.
name: kinloom
channels:
  - conda-forge
dependencies:
  - python =3.11.17
  - pip =26.2.1
  - pip:
      - --constraint constraints.txt
      - ..
