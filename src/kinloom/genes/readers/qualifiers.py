"""A gene from the qualifiers of a CDS, which GenBank and GFF3 name alike."""

import re
from collections.abc import Mapping

from kinloom.genes.model import Gene
from kinloom.genes.readers.fasta import check_id, clean_letters, without_stops
from kinloom.genes.readers.text import TextFile, excerpt
from kinloom.genes.settings import GENETIC_CODES

Qualifiers = Mapping[str, str]

_CODES_BY_TEXT = {str(code): code for code in GENETIC_CODES}
_NCBI_GENE = re.compile(r"\bGeneID:(0*[1-9]\d*)")  # 0 stands for none
_SEED_ID = re.compile(r"\bfig\|[\d.]+\.(?:peg|CDS)\.\d+")  # RAST and BV-BRC


def is_pseudogene(qualifiers: Qualifiers) -> bool:
    flags = [qualifiers[key].lower() for key in ("pseudo", "pseudogene") if key in qualifiers]
    return "pseudogene" in qualifiers.get("biotype", "") or any(
        flag not in ("false", "0", "no") for flag in flags
    )


def seed_id(qualifiers: Qualifiers) -> str | None:
    found = _SEED_ID.search(qualifiers.get("Dbxref", ""))
    return found[0] if found else None


def make_gene(
    text: TextFile, line_number: int, qualifiers: Qualifiers, ids: list[str | None]
) -> Gene:
    """A gene without its location. `ids` are fallbacks for its locus tag and protein ID."""
    locus_tag, protein_id = qualifiers.get("locus_tag"), qualifiers.get("protein_id")
    ncbi_gene = _NCBI_GENE.search(qualifiers.get("Dbxref", ""))
    gene = Gene(
        list(filter(None, map(clean_text, (locus_tag, protein_id, *ids)))),
        line_number,
        name=clean_text(qualifiers.get("gene")),
        product=clean_text(qualifiers.get("product")),
        protein_id=clean_text(protein_id),
        transl_except=qualifiers.get("transl_except", ""),
        locus=clean_text(locus_tag),
        ncbi_gene=f"{ncbi_gene[1]} {locus_tag}" if ncbi_gene else None,
        skip_reason="pseudogene" if is_pseudogene(qualifiers) else None,
    )
    for gene_id in gene.ids:
        check_id(text, line_number, gene_id)
    if code := qualifiers.get("transl_table"):
        if code not in _CODES_BY_TEXT:
            raise text.error(
                f"transl_table is {excerpt(code)}, which is not one of "
                f"{', '.join(_CODES_BY_TEXT)}. Correct it, or give this genome as `proteins`.",
                line_number,
            )
        gene.genetic_code = _CODES_BY_TEXT[code]
    translation = qualifiers.get("translation", "")
    # BioPerl puts the protein elsewhere, and its length here.
    letters = b"" if translation.startswith("length.") else clean_letters(translation)
    if letters is None:
        raise text.error(
            "this CDS's translation holds more than amino acids. Correct or remove it.", line_number
        )
    gene.protein = without_stops(letters).decode()
    return gene


def clean_text(value: str | None) -> str | None:
    """The text with single spaces between its words, or None if it has none."""
    return " ".join((value or "").split()) or None
