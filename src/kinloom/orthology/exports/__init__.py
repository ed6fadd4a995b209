"""The files of `results/orthology/SUBSET/`."""
