"""Limits on input. A file is refused as soon as it is seen to exceed one."""

MAX_PROTEIN_RESIDUES = 100_000  # nearly three times titin
MAX_CDS_BASES = 3 * MAX_PROTEIN_RESIDUES + 5  # with a phase and a stop codon
MAX_CONTIG_BASES = 1_000_000_000
MAX_FILE_LETTERS = 20_000_000_000
MAX_RECORDS = 10_000_000  # sequences or features in a file
MAX_ID_CHARACTERS = 1_000
MAX_LINE_CHARACTERS = 1_000_000  # a header or a row of annotation; sequence lines may be longer

MAX_UNZIPPED_BYTES = 30_000_000_000  # one genome's members of a zip file, unpacked
MAX_COMPRESSION_RATIO = 200  # of a member; far more than sequence or annotation reaches

# How often an annotated contig's genes are tried on a sequence, when their names do not match.
MAX_CONTIG_COMPARISONS = 1_000_000

# Gene calling is for prokaryotes, and its memory grows with the longest contig.
MAX_CALLED_CONTIG_BASES = 32_000_000
MAX_CALLED_BASES = 2_000_000_000

# Overlapping features could make a small annotation translate into any amount of protein.
MAX_ANNOTATED_RESIDUES = 1_000_000_000
