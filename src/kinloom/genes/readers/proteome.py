"""Genes from protein FASTA, with the names, products and isoforms that its headers reveal."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kinloom.compressed import Source
from kinloom.genes.model import Gene, ParsedGenome, first_few, grouped
from kinloom.genes.readers.fasta import read_fasta
from kinloom.genes.readers.qualifiers import clean_text

# A database's own gene IDs: NCBI, Ensembl, FlyBase and WormBase. Their isoforms may share no
# sequence, so these are trusted, unless they have no number, as with the placeholders 0 and NA.
_GENE_ID = re.compile(r"GeneID[=:](\d+)|gene:(\S+) transcript:|parent=(FBgn\d+)|gene=(WBGene\d+)")
_NUMBER = re.compile(r"[1-9]")
# These may hold a gene's ID, but also a symbol or a contig, so the sequences must agree.
_POSSIBLE_LOCUS = [
    re.compile(r"\blocus_tag=([^\s\];,]+)"),
    re.compile(r"(?:^|\s)(?:gene[:=]|gene_id=|locus=)([^\s;,]+)"),  # VEuPathDB, gffread, Phytozome
]
# Other IDs may look like these by chance, so here too the sequences must agree.
_LOCUS_IN_ID = re.compile(
    r"(.*_c\d+_g\d+)_i\d+(?:\.p\d+)?"  # Trinity, TransDecoder
    r"|((?:.*[._|])?j?g\d+)\.t\d+"  # AUGUSTUS, BRAKER
    r"|(.+_\d+)-(?:T\d+|R[A-Z])"  # Funannotate, MAKER
    r"|(.+)-mRNA-\d+"  # MAKER
    r"|(AT[1-5CM]G\d{5})\.\d+"  # TAIR
    r"|(?:sp|tr)\|(\w+)(?:-\d+)?\|\S*"  # UniProt
)
# Gene symbols and contig names. Separate copies of a gene share these and their sequence too, so
# they would be mistaken for isoforms.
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
_CDS_ID_TAGS = [re.compile(rf"\[{key}=([^\s\]]+)\]") for key in ("locus_tag", "protein_id")]
_REFSEQ_ID = re.compile(r"[NX]P_\d+\.\d+")
_REFSEQ_ISOFORM = re.compile(r",? isoform (\w+)")
# Where the headers only suggest that proteins are isoforms, they must share this many residues in
# a row.
_MIN_SHARED_IF_SAME_PRODUCT = 30
_MIN_SHARED_IF_SAME_LOCUS = 12

_SYMBOL = re.compile(r"(?:\bgene_symbol:|\bGN=|\[gene=)([^\s\]]+)")
_PRODUCT = re.compile(r"\[protein=([^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]|\bdescription:(.*)")
_ONLY_COORDINATES = re.compile(r"# \d+ # \d+ #|pep[ :]")  # Prodigal, Ensembl


def read_proteome(path: Source) -> ParsedGenome:
    fasta = read_fasta(path, "protein")
    genome = ParsedGenome("proteins")
    by_possible_locus: dict[str, list[Gene]] = defaultdict(list)
    by_id_stem: dict[str, list[dict[str, Gene]]] = defaultdict(list)
    interrupted = []
    for gene_id, description, sequence, stops in zip(
        fasta.ids, fasta.descriptions, fasta.sequences, fasta.inner_stops, strict=True
    ):
        symbol = _SYMBOL.search(description)
        gene = Gene(
            _ids(gene_id, description),
            name=symbol[1] if symbol else None,
            product=_product(description),
            protein=sequence.decode(),
            locus=_locus(description),
            locus_is_certain=True,
            skip_reason=_skip_reason(description, sequence, stops),
        )
        genome.genes.append(gene)
        if stops and gene.skip_reason != "pseudogene":
            interrupted.append(gene.ids[0])
        if gene.locus or gene.skip_reason:
            continue
        if found := _LOCUS_IN_ID.fullmatch(gene_id):
            namesakes = by_id_stem[found[found.lastindex or 0]]
            if not namesakes or gene_id in namesakes[-1]:  # a repeated ID is from another file
                namesakes.append({})
            namesakes[-1][gene_id] = gene
        elif locus := _possible_locus(description):
            by_possible_locus[locus].append(gene)
    for stem, namesakes in by_id_stem.items():
        for number, isoforms in enumerate(namesakes, 1):
            for gene in _similar_to_longest([*isoforms.values()], _MIN_SHARED_IF_SAME_LOCUS):
                gene.locus = stem if number == 1 else f"{stem}~{number}"
    for locus, genes in by_possible_locus.items():
        similar = _similar_to_longest(genes, _MIN_SHARED_IF_SAME_LOCUS)
        if len(similar) > len(genes) / 2:
            for gene in similar:
                gene.locus = locus
    _link_refseq_isoforms(genome.genes)
    if interrupted:
        genome.warnings.append(
            f"{len(interrupted):,} proteins have stop codons inside ({first_few(interrupted)}). "
            "A single stop became X; proteins with more were skipped."
        )
    if others := [name for name, reason in fasta.skipped if reason == "not a protein"]:
        genome.warnings.append(f"Records that hold DNA or words were skipped: {first_few(others)}.")
    genome.genes += [Gene([name], skip_reason=reason) for name, reason in fasta.skipped]
    return genome


def _ids(gene_id: str, description: str) -> list[str]:
    if not _TRANSLATED_CDS.fullmatch(gene_id):
        return [gene_id]
    tags = [found[1] for pattern in _CDS_ID_TAGS if (found := pattern.search(description))]
    return [*filter(str.isprintable, tags), gene_id]


def _skip_reason(description: str, sequence: bytes, stops: int) -> str | None:
    if "pseudo" in description.lower() and _PSEUDOGENE.search(description):
        return "pseudogene"
    if stops > 1:
        return "stop codons inside"
    return None if sequence.strip(b"X") else "empty sequence"


def _locus(description: str) -> str | None:
    found = ("=" in description or ":" in description) and _GENE_ID.search(description)
    return found[found.lastindex or 0] if found and _NUMBER.search(found[0]) else None


def _possible_locus(description: str) -> str | None:
    if "=" not in description and ":" not in description:
        return None
    for pattern in _POSSIBLE_LOCUS:
        if (found := pattern.search(description)) and not _NOT_A_LOCUS.fullmatch(found[1]):
            return found[1]
    return None


def _product(description: str) -> str | None:
    if found := _PRODUCT.search(description):
        return clean_text((found[1] or found[2] or "").partition(" [Source:")[0])
    if _ONLY_COORDINATES.match(description):
        return None
    return clean_text(description.partition(" OS=")[0])


def _link_refseq_isoforms(genes: list[Gene]) -> None:
    """RefSeq's headers name no gene: its isoforms are "NAME isoform X1", "NAME isoform X2".

    Paralogues can be named like that too, so isoforms must also share a stretch of sequence,
    and a product is left alone if one isoform name stands for two of its proteins.
    """
    by_product = grouped(
        (gene.product[: found.start()], (found[1], gene))
        for gene in genes
        if gene.product and not gene.locus and _REFSEQ_ID.fullmatch(gene.ids[0])
        if (found := _REFSEQ_ISOFORM.search(gene.product))
    )
    for group in by_product.values():
        isoforms = {isoform for isoform, _ in group}
        if len({(isoform, gene.protein) for isoform, gene in group}) > len(isoforms):
            continue
        genes = [gene for _, gene in group]
        longest = max(genes, key=lambda gene: len(gene.protein))
        for gene in _similar_to_longest(genes, _MIN_SHARED_IF_SAME_PRODUCT):
            gene.locus = longest.ids[0]


def _similar_to_longest(genes: list[Gene], k: int) -> list[Gene]:
    """The genes that share a k-mer with the longest one, if it is not alone."""
    if len(genes) == 1:
        return []

    def kmers(protein: str) -> Iterator[str]:
        return (protein[at : at + k] for at in range(len(protein) - k + 1))

    longest = max((gene.protein for gene in genes), key=lambda protein: (len(protein), protein))
    if all(gene.protein[:k] in longest or gene.protein[-k:] in longest for gene in genes):
        return genes  # the usual case, and far quicker
    known = set(kmers(longest))
    return [gene for gene in genes if not known.isdisjoint(kmers(gene.protein))]
