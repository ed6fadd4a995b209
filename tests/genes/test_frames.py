import random

import pytest
from Bio import Seq

from kinloom.genes.frames import translate


@pytest.mark.parametrize("code", [1, 4, 6, 11, 25])
@pytest.mark.parametrize("letters", ["ACGT", "ACGT" * 20 + "NRY"])
def test_translation_is_biopythons(code, letters):
    rng = random.Random(code)
    for length in range(0, 300, 3):
        codons = "".join(rng.choices(letters, k=length))
        assert translate(codons, code) == Seq.translate(codons, table=code)
        assert translate(codons + "AC", code) == translate(codons, code)
