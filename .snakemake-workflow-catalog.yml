usage:
  mandatory-flags:
    desc: >-
      No flags are needed, but the kinloom package must be installed, at the workflow's version,
      in the Python that runs Snakemake. See docs/installation.md.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
