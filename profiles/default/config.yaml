# Snakemake loads this by itself, so that the plain command goes on after a kill. Add no executor,
# cores or resources here: they would override those of every other profile.
rerun-incomplete: true
