"""The largest input that is read. Anything beyond is refused as soon as it is seen."""

PROTEIN_RESIDUES = 100_000  # nearly three times titin
CDS_BASES = 3 * PROTEIN_RESIDUES + 5  # with a phase and a stop codon
CONTIG_BASES = 1_000_000_000
FILE_LETTERS = 20_000_000_000
RECORDS = 10_000_000  # sequences or features in a file
ID_CHARACTERS = 1_000
LINE_CHARACTERS = 1_000_000  # a header or a row of annotation; sequence lines may be longer

PACKAGED_BYTES = 30_000_000_000  # one genome's members of a zip file, unpacked
MEMBER_RATIO = 200  # of unpacked to packed size; far more than sequence or annotation reaches

# Pairs of an annotation's contig and a sequence that are tried when no name fits.
CONTIG_COMPARISONS = 1_000_000

# Gene calling is for prokaryotes, and its memory grows with the longest contig.
CALLED_CONTIG_BASES = 32_000_000
CALLED_BASES = 2_000_000_000

# Overlapping features could make a small annotation translate into any amount of protein.
ANNOTATED_RESIDUES = 1_000_000_000
