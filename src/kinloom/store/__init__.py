"""Every path and file format under a project's `store/`. No other package knows them.

Snakemake reads `layout`, `checksums`, `backups`, `assemblies`, `rejections`, `sources`, `ledger`,
`manifest`, `runs` and `inspection` while it plans, so these import no heavy library.
"""
