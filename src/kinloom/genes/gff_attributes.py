"""The last column of GFF3 (`key=value`) and of GTF and GFF2 (`key "value"`), in GFF3's terms."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_USED = """
    ID Name Parent Dbxref Is_circular locus_tag protein_id gene product description gene_id
    transcript_id geneID isoform_of pseudo pseudogene biotype transl_table transl_except translation
    codon_start exception part partial start_range end_range tag
"""
_KEYS = {key.lower(): key for key in _USED.split()} | {
    "db_xref": "Dbxref",
    "gene_biotype": "biotype",
    "gene_type": "biotype",
    "transcript_biotype": "biotype",
    "transcript_type": "biotype",
}
_GTF_KEYS = _KEYS | {
    "gene_name": "gene",
    "proteinid": "protein_id",  # JGI
    # What GFF2 groups the rows of a gene by.
    **dict.fromkeys(("transcript", "mrna", "cds", "sequence", "geneprediction"), "transcript_id"),
}
_LISTS = ("Dbxref", "tag", "transl_except", "biotype")
_GTF_STYLE = re.compile(r"\w+ +[^=\s]")
_PAIR = re.compile(r'(\w+)[ =]*(?:"([^"]*)"\s*(?=;|$)|([^;]*))')
_GTF_PAIR = re.compile(r'(\w+)[ =]*(?:"([^"]*)"|([^;\s]*))')  # some lack semicolons


def is_gtf_style(column: str) -> bool:
    return bool(_GTF_STYLE.match(column))


def parse_attributes(column: str) -> tuple[dict[str, str], list[str]]:
    """The attributes that matter to genes, and the parents."""
    column = column.replace("\xa0", " ").replace(
        "\t", ";"
    )  # a spreadsheet may have split the column
    is_gtf = is_gtf_style(column)
    if not is_gtf and "=" not in column and column.strip(".; ") and ";" not in column.rstrip(";"):
        return {"transcript_id": column.strip('"; ')}, []  # the group name of the first GFF
    pairs: Iterable[tuple[str, str, str]]
    if is_gtf or '="' in column:
        found = (_GTF_PAIR if is_gtf else _PAIR).findall(column)
        pairs = [(key, "=", quoted or bare) for key, quoted, bare in found]
    else:
        pairs = [pair.partition("=") for pair in column.split(";")]
    keys = _GTF_KEYS if is_gtf else _KEYS
    attributes: dict[str, str] = {}
    parents = []
    key = ""
    for given, equals, value in pairs:
        if (
            not equals
            and key in ("product", "Name")
            and " " in given.rstrip()
            and given.strip() != "pseudo"
        ):
            attributes[key] = f"{attributes.get(key, '')};{unquote(given)}"  # a bare semicolon
            continue
        key = keys.get(given.strip().lower(), "")
        if not key:
            continue
        value = value.strip()
        if key == "Parent":
            parents += [unquote(name) for part in value.split(",") if (name := part.strip(' "'))]
        elif key not in attributes:
            if value or key == "pseudo":
                attributes[key] = unquote(value)
        elif key in _LISTS:
            attributes[key] += f",{unquote(value)}"
    if is_gtf and "Name" in attributes and not attributes.keys() & {"gene_id", "ID", "locus_tag"}:
        attributes.setdefault("transcript_id", attributes["Name"])
    return attributes, parents
