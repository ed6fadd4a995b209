"""Biopython's translation, with a look-up for the many genes that have no ambiguous base."""

import functools
from itertools import product

import numpy as np
from Bio import Seq

_AMBIGUOUS = 4
_DIGITS = bytes("ACGT".find(chr(letter)) % 5 for letter in range(256))


@functools.cache
def _residues(code: int) -> bytes:
    codons = "".join(map("".join, product("ACGT", repeat=3)))
    return Seq.translate(codons, table=code).encode().ljust(256)


def translate(codons: str, code: int) -> str:
    digits = codons.encode().translate(_DIGITS)
    if _AMBIGUOUS in digits:
        return str(Seq.translate(codons, table=code))
    bases = np.frombuffer(digits, np.uint8)
    numbers = 16 * bases[::3] + 4 * bases[1::3] + bases[2::3]
    return numbers.tobytes().translate(_residues(code)).decode()
