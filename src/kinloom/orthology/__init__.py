"""Orthogroups of a subset of the genomes, from the stored hits.

`update` drives the work: `inputs` reads the store into `proteomes` and links, `methods` clusters
them, and `labels` gives the groups stable labels. `groups` presents the stored result, with
`naming`, to `exports`, `queries` and `alignments`.
"""
