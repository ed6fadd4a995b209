"""Genes from protein FASTA, with what the usual header styles say about them."""

import re
from collections import defaultdict
from pathlib import Path

from kinloom.genes.fasta import read_fasta
from kinloom.genes.model import Draft, Gene
from kinloom.genes.qualifiers import tidy

_LOCUS_IN_DESCRIPTION = [
    re.compile(pattern)
    for pattern in (
        r"\bGeneID[=:](\d+)",  # NCBI Datasets
        r"\blocus_tag=([^\s\];,]+)",  # NCBI's translated CDS
        r"(?:^|\s)gene:(\S+)",  # Ensembl
        r"\bparent=(FBgn\d+)",  # FlyBase
        r"(?:^|\s)(?:gene|gene_id|locus)=([^\s;,]+)",  # WormBase, VEuPathDB, gffread, Phytozome
    )
]
_LOCUS_IN_ID = [
    re.compile(pattern)
    for pattern in (
        r"(.*_c\d+_g\d+)_i\d+(?:\.p\d+)?",  # Trinity, TransDecoder
        r"((?:.*[._|])?j?g\d+)\.t\d+",  # AUGUSTUS, BRAKER
        r"(.+_\d+)-(?:T\d+|R[A-Z])",  # Funannotate, MAKER
        r"(.+)-mRNA-\d+",  # MAKER
        r"(AT[1-5CM]G\d{5})\.\d+",  # TAIR
        r"(?:sp|tr)\|(\w+)(?:-\d+)?\|\S*",  # UniProt
    )
]
# Paralogues share symbols such as tnpA or rpmG2, and placeholders say nothing.
_NOT_A_LOCUS = re.compile(r"[a-z]{3}[A-Z][\d_]*|(?!gene-)\D*")
_REFSEQ_ID = re.compile(r"[NX]P_\d+\.\d+")
_REFSEQ_ISOFORM = re.compile(r",? isoform (\w+)")
_SHARED_RESIDUES = 30

_SYMBOL = re.compile(r"(?:\bgene_symbol:|\bGN=|\[gene=)([^\s\]]+)")
_PRODUCT = re.compile(r"\[protein=([^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]|\bdescription:(.*)")
_ONLY_COORDINATES = re.compile(r"# \d+ # \d+ #|pep[ :]")  # Prodigal, Ensembl


def read_proteome(path: Path) -> Draft:
    fasta = read_fasta(path, "protein")
    draft = Draft()
    for gene_id, description, sequence in zip(
        fasta.ids, fasta.descriptions, fasta.sequences, strict=True
    ):
        symbol = _SYMBOL.search(description)
        draft.genes.append(
            Gene(
                [gene_id],
                name=symbol[1] if symbol else None,
                product=_product(description),
                protein=sequence.decode(),
                locus=_locus(gene_id, description),
                locus_is_certain=True,
            )
        )
    _link_refseq_isoforms(draft.genes)
    draft.genes += [Gene([record.id], skip_reason=record.reason) for record in fasta.skipped]
    return draft


def _locus(gene_id: str, description: str) -> str | None:
    for pattern in _LOCUS_IN_DESCRIPTION:
        if (found := pattern.search(description)) and not _NOT_A_LOCUS.fullmatch(found[1]):
            return found[1]
    for pattern in _LOCUS_IN_ID:
        if found := pattern.fullmatch(gene_id):
            return found[1]
    return None


def _product(description: str) -> str | None:
    if found := _PRODUCT.search(description):
        return tidy((found[1] or found[2] or "").partition(" [Source:")[0])
    return None if _ONLY_COORDINATES.match(description) else tidy(description.partition(" OS=")[0])


def _link_refseq_isoforms(genes: list[Gene]) -> None:
    """RefSeq's headers name no gene: its isoforms are "NAME isoform X1", "NAME isoform X2".

    Paralogues can be named like that too, so isoforms must also share a stretch of sequence,
    and a name under which one label stands for two proteins is left alone.
    """
    namesakes: dict[str, list[tuple[str, Gene]]] = defaultdict(list)
    for gene in genes:
        if (
            gene.product
            and not gene.locus
            and _REFSEQ_ID.fullmatch(gene.labels[0])
            and (found := _REFSEQ_ISOFORM.search(gene.product))
        ):
            namesakes[gene.product[: found.start()]].append((found[1], gene))
    for group in namesakes.values():
        if len({(label, gene.protein) for label, gene in group}) > len(
            {label for label, _ in group}
        ):
            continue
        longest = max((gene for _, gene in group), key=lambda gene: len(gene.protein))
        stretches = _stretches(longest.protein)
        for _, gene in group:
            if not stretches.isdisjoint(_stretches(gene.protein)):
                gene.locus = longest.labels[0]


def _stretches(protein: str) -> set[str]:
    return {
        protein[at : at + _SHARED_RESIDUES] for at in range(len(protein) - _SHARED_RESIDUES + 1)
    }
