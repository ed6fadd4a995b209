"""Readers of FASTA, GenBank, EMBL, GFF3, GTF and NCBI Datasets zips."""
