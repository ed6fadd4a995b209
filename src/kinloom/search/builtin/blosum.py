"""BLOSUM62 (Henikoff and Henikoff, 1992): its scores, and the frequencies behind them."""

import numpy as np

ALPHABET = "ARNDCQEGHILKMFPSTWYVBZX*"
LETTERS = len(ALPHABET)
AMINO_ACIDS = 20  # the first letters; the rest are ambiguous
UNKNOWN = ALPHABET.index("X")

# A gap of n residues costs GAP_OPEN + n.
GAP_OPEN = 11


def _symmetric(lower_triangle: str) -> np.ndarray:
    rows = [line.split() for line in lower_triangle.strip().splitlines()]
    lower = np.array([row + ["0"] * (len(rows) - len(row)) for row in rows], np.int64)
    return lower + np.tril(lower, -1).T


SCORES = _symmetric("""
  4
 -1  5
 -2  0  6
 -2 -2  1  6
  0 -3 -3 -3  9
 -1  1  0  0 -3  5
 -1  0  0  2 -4  2  5
  0 -2  0 -1 -3 -2 -2  6
 -2  0  1 -1 -3  0  0 -2  8
 -1 -3 -3 -3 -1 -3 -3 -4 -3  4
 -1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
 -1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
 -1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
 -2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
 -1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
  1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
  0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
 -3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
 -2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
  0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
 -2 -1  3  4 -3  0  1 -1  0 -3 -4  0 -3 -3 -2  0 -1 -4 -3 -3  4
 -1  0  0  1 -3  3  4 -2  0 -3 -3  1 -1 -3 -1  0 -1 -3 -2 -2  1  4
  0 -1 -1 -1 -2 -1 -1 -1 -1 -1 -1 -1 -1 -1 -2  0  0 -2 -1 -1 -1 -1 -1
 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4  1
""").astype(np.int8)

# How often two amino acids are aligned, in ten-thousandths.
_PAIR_COUNTS = _symmetric("""
 215
  23 178
  19  20 141
  22  16  37 213
  16   4   4   4 119
  19  25  15  16   3  73
  30  27  22  49   4  35 161
  58  17  29  25   8  14  19 378
  11  12  14  10   2  10  14  10  93
  32  12  10  12  11   9  12  14   6 184
  44  24  14  15  16  16  20  21  10 114 371
  33  62  24  24   5  31  41  25  12  16  25 161
  13   8   5   5   4   7   7   7   4  25  49   9  40
  16   9   8   8   5   5   9  12   8  30  54   9  12 183
  22  10   9  12   4   8  14  14   5  10  14  16   4   5 191
  63  23  31  28  10  19  30  38  11  17  24  31   9  12  17 126
  37  18  22  19   9  14  20  22   7  27  33  23  10  12  14  47 125
   4   3   2   2   1   2   3   4   2   4   7   3   2   8   1   3   3  65
  13   9   7   6   3   7   9   8  15  14  22  10   6  42   5  10   9   9 102
  51  16  12  13  14  12  17  18   6 120  95  19  23  26  12  24  36   4  15 196
""")
BACKGROUND = _PAIR_COUNTS.sum(axis=0) / _PAIR_COUNTS.sum()
ODDS = _PAIR_COUNTS / _PAIR_COUNTS.sum() / np.outer(BACKGROUND, BACKGROUND)

# From ASCII to a place in ALPHABET. Selenocysteine scores as cysteine, "I or L" as leucine.
CODES = np.full(256, UNKNOWN, np.uint8)
CODES[list(f"{ALPHABET}UJ".encode())] = [*range(LETTERS), *map(ALPHABET.index, "CL")]
