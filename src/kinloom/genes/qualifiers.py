"""The qualifiers of a CDS, which GenBank and GFF3 share."""

import re
from collections.abc import Mapping

from kinloom.genes.fasta import check_id, clean_letters, without_stops
from kinloom.genes.model import Gene
from kinloom.genes.settings import GENETIC_CODES
from kinloom.genes.text import Text, excerpt

Qualifiers = Mapping[str, str]

_CODES_BY_TEXT = {str(code): code for code in GENETIC_CODES}
_NCBI_GENE = re.compile(r"\bGeneID:(\d+)")
_SEED_ID = re.compile(r"\bfig\|[\d.]+\.(?:peg|CDS)\.\d+")  # RAST and BV-BRC


def is_pseudogene(qualifiers: Qualifiers) -> bool:
    flags = [qualifiers[key].lower() for key in ("pseudo", "pseudogene") if key in qualifiers]
    return "pseudogene" in qualifiers.get("biotype", "") or any(
        flag not in ("false", "0", "no") for flag in flags
    )


def seed_id(qualifiers: Qualifiers) -> str | None:
    found = _SEED_ID.search(qualifiers.get("Dbxref", ""))
    return found[0] if found else None


def gene_from(
    text: Text, line_number: int, qualifiers: Qualifiers, labels: list[str | None]
) -> Gene:
    """A gene without its location. `labels` are the IDs to try after the two usual ones."""
    locus_tag, protein_id = qualifiers.get("locus_tag"), qualifiers.get("protein_id")
    ncbi_gene = _NCBI_GENE.search(qualifiers.get("Dbxref", ""))
    gene = Gene(
        [tidied for label in (locus_tag, protein_id, *labels) if (tidied := tidy(label))],
        line_number,
        name=tidy(qualifiers.get("gene")),
        product=tidy(qualifiers.get("product")),
        protein_id=tidy(protein_id),
        recoded=qualifiers.get("transl_except", ""),
        locus=tidy(locus_tag),
        ncbi_gene=f"{ncbi_gene[1]} {locus_tag}" if ncbi_gene else None,
        skip_reason="pseudogene" if is_pseudogene(qualifiers) else None,
    )
    for label in gene.labels:
        check_id(text, line_number, label)
    if code := qualifiers.get("transl_table"):
        if code not in _CODES_BY_TEXT:
            raise text.fault(
                f"transl_table is {excerpt(code)}, which is not one of "
                f"{', '.join(_CODES_BY_TEXT)}. Correct it, or give this genome as `proteins`.",
                line_number,
            )
        gene.genetic_code = _CODES_BY_TEXT[code]
    translation = qualifiers.get("translation", "")
    # BioPerl puts the protein elsewhere, and its length here.
    letters = b"" if translation.startswith("length.") else clean_letters(translation)
    if letters is None:
        raise text.fault(
            "this CDS's translation holds more than amino acids. Mend or remove it.", line_number
        )
    gene.protein = without_stops(letters).decode()
    return gene


def tidy(value: str | None) -> str | None:
    return " ".join((value or "").split()) or None
