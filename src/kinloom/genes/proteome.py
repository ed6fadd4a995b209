"""Genes from protein FASTA, with what the usual header styles say about them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kinloom.compressed import Source
from kinloom.genes.fasta import read_fasta
from kinloom.genes.model import Draft, Gene, some_of
from kinloom.genes.qualifiers import tidy

# A database's own gene IDs: NCBI, Ensembl, FlyBase and WormBase.
_GENE_ID = re.compile(r"GeneID[=:](\d+)|gene:(\S+) transcript:|parent=(FBgn\d+)|gene=(WBGene\d+)")
# These may hold a gene's ID, but also a symbol or a contig, so the sequences must agree.
_CLAIMED_LOCUS = [
    re.compile(pattern)
    for pattern in (
        r"\blocus_tag=([^\s\];,]+)",
        r"(?:^|\s)(?:gene[:=]|gene_id=|locus=)([^\s;,]+)",  # VEuPathDB, gffread, Phytozome
    )
]
_LOCUS_IN_ID = re.compile(
    r"(.*_c\d+_g\d+)_i\d+(?:\.p\d+)?"  # Trinity, TransDecoder
    r"|((?:.*[._|])?j?g\d+)\.t\d+"  # AUGUSTUS, BRAKER
    r"|(.+_\d+)-(?:T\d+|R[A-Z])"  # Funannotate, MAKER
    r"|(.+)-mRNA-\d+"  # MAKER
    r"|(AT[1-5CM]G\d{5})\.\d+"  # TAIR
    r"|(?:sp|tr)\|(\w+)(?:-\d+)?\|\S*"  # UniProt
)
# Copies of a gene share a symbol or a contig as well as their sequence.
_NOT_A_LOCUS = re.compile(
    r"(?!gene-)\D*"  # a word
    r"|[a-z]{3}(?:[A-Z][\d_]*|[A-Z]?\d{1,2}(?:_\d+)?|\(.*)|bla[A-Z].*|(?:dfr|aad|qnr|mcr|cat).{1,5}"
    r"|(?:IS|Tn)(?:[A-Z][a-z]{1,3})?\d+\w?(?:_\d+)?"
    r"|(?i:contig|ctg|scaffold|chr|chromosome|plasmid)[_-]?\d+"
)
_PSEUDOGENE = re.compile(
    r"\bpseudo=(?:true|yes|1)\b|\[pseudo(?:gene)?(?:\]|=(?!false))|\bpseudogene=(?!false)"
    r"|biotype[:=]\w*pseudogene",
    re.I,
)
_TRANSLATED_CDS = re.compile(r"lcl\|.+_prot_.+")  # NCBI's IDs, which change with each release
_CDS_LABELS = [re.compile(rf"\[{key}=([^\s\]]+)\]") for key in ("locus_tag", "protein_id")]
_REFSEQ_ID = re.compile(r"[NX]P_\d+\.\d+")
_REFSEQ_ISOFORM = re.compile(r",? isoform (\w+)")
# Residues in a row that isoforms share, where only their name or also a claimed locus links them.
_SHARED_BY_NAMESAKES = 30
_SHARED_IN_A_LOCUS = 12

_SYMBOL = re.compile(r"(?:\bgene_symbol:|\bGN=|\[gene=)([^\s\]]+)")
_PRODUCT = re.compile(r"\[protein=([^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]|\bdescription:(.*)")
_ONLY_COORDINATES = re.compile(r"# \d+ # \d+ #|pep[ :]")  # Prodigal, Ensembl


def read_proteome(path: Source) -> Draft:
    fasta = read_fasta(path, "protein")
    draft = Draft()
    claimed: dict[str, list[Gene]] = defaultdict(list)
    interrupted = []
    for gene_id, description, sequence, stops in zip(
        fasta.ids, fasta.descriptions, fasta.sequences, fasta.inner_stops, strict=True
    ):
        symbol = _SYMBOL.search(description)
        gene = Gene(
            _labels(gene_id, description),
            name=symbol[1] if symbol else None,
            product=_product(description),
            protein=sequence.decode(),
            locus=_locus(gene_id, description),
            locus_is_certain=True,
            skip_reason=_why_no_gene(description, sequence, stops),
        )
        draft.genes.append(gene)
        if stops and gene.skip_reason != "pseudogene":
            interrupted.append(gene.labels[0])
        if not (gene.locus or gene.skip_reason) and (locus := _claimed_locus(description)):
            claimed[locus].append(gene)
    for locus, genes in claimed.items():
        if len(genes) > 1 and 2 * len(alike := _like_the_longest(genes, _SHARED_IN_A_LOCUS)) > len(
            genes
        ):
            for gene in alike:
                gene.locus = locus
    _link_refseq_isoforms(draft.genes)
    if interrupted:
        draft.warnings.append(
            f"{len(interrupted):,} proteins have stop codons inside ({some_of(interrupted)}). "
            "A single stop became X; proteins with more were skipped."
        )
    draft.genes += [Gene([record.id], skip_reason=record.reason) for record in fasta.skipped]
    return draft


def _labels(gene_id: str, description: str) -> list[str]:
    if not _TRANSLATED_CDS.fullmatch(gene_id):
        return [gene_id]
    found = [label[1] for pattern in _CDS_LABELS if (label := pattern.search(description))]
    return [*(label for label in found if label.isprintable()), gene_id]


def _why_no_gene(description: str, sequence: bytes, stops: int) -> str | None:
    if "pseudo" in description.lower() and _PSEUDOGENE.search(description):
        return "pseudogene"
    if stops > 1:
        return "stop codons inside"
    return None if sequence.strip(b"X") else "empty sequence"


def _locus(gene_id: str, description: str) -> str | None:
    has_keys = "=" in description or ":" in description
    found = (has_keys and _GENE_ID.search(description)) or _LOCUS_IN_ID.fullmatch(gene_id)
    return found[found.lastindex or 0] if found else None


def _claimed_locus(description: str) -> str | None:
    if "=" not in description and ":" not in description:
        return None
    for pattern in _CLAIMED_LOCUS:
        if (found := pattern.search(description)) and not _NOT_A_LOCUS.fullmatch(found[1]):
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
        genes = [gene for _, gene in group]
        longest = max(genes, key=lambda gene: len(gene.protein))
        for gene in _like_the_longest(genes, _SHARED_BY_NAMESAKES):
            gene.locus = longest.labels[0]


def _like_the_longest(genes: list[Gene], shared: int) -> list[Gene]:
    def stretches(protein: str) -> Iterator[str]:
        return (protein[at : at + shared] for at in range(len(protein) - shared + 1))

    longest = max((gene.protein for gene in genes), key=lambda protein: (len(protein), protein))
    known = set(stretches(longest))
    return [gene for gene in genes if not known.isdisjoint(stretches(gene.protein))]
