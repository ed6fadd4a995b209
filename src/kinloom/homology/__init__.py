"""The store of distinct proteins and the alignments between them."""
