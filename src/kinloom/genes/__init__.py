"""Readers of sequence and annotation files, and gene calling."""
