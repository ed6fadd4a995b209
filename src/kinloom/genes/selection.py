"""Which isoforms stay, and the ID of each gene."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from kinloom.genes.model import Draft, Gene, made_unique, some_of, span

_OVERLAP_OF_NEIGHBOURS = 30  # bases; adjacent genes of an operon often share a few


def choose_isoforms(draft: Draft, isoforms: str) -> None:
    """Afterwards `locus` is set only on genes that are kept beside another isoform."""
    _label_the_nameless(draft.genes)
    _skip_alternate_loci(draft)
    groups = [(group[0].locus, group) for group in _isoform_groups(draft) if len(group) > 1]
    for gene in draft.genes:
        gene.locus = None
    for locus, group in groups:
        # Ties go by sequence, so that the order of the file does not choose the protein.
        group.sort(key=lambda gene: (-len(gene.protein), gene.protein, gene.labels))
        taken: set[str] = set()
        for gene in group:
            gene.labels = [label for label in gene.labels if label not in taken] or gene.labels
            taken.add(gene.labels[0])
            if isoforms == "all":
                gene.locus = locus
            elif gene is not group[0]:
                gene.skip_reason = "shorter isoform"
    _skip_duplicates(draft)


def unique_ids(draft: Draft, genes: list[Gene]) -> list[str]:
    given = [gene.labels[0] for gene in genes]
    # FASTA and BLAST tables end an ID at the first space.
    if spaced := [label for label in given if " " in label]:
        draft.warnings.append(f"Spaces in gene IDs became underscores: {some_of(spaced)}.")
    joined = [label.replace(" ", "_") for label in given]
    ids = made_unique(joined)
    if renamed := [new for new, old in zip(ids, joined, strict=True) if new != old]:
        draft.warnings.append(f"Repeated gene IDs were made unique: {some_of(renamed)}.")
    return ids


def _label_the_nameless(genes: list[Gene]) -> None:
    seen: Counter[str] = Counter()
    for gene in genes:
        contig = gene.parts[0].contig if gene.parts else "gene"
        seen[contig] += 1
        gene.labels = gene.labels or [f"{contig}_{seen[contig]}"]


def _skip_alternate_loci(draft: Draft) -> None:
    """RefSeq annotates a gene again on each alternate scaffold and patch that holds it."""
    copies: dict[str, list[Gene]] = defaultdict(list)
    for gene in draft.genes:
        if gene.ncbi_gene and not gene.skip_reason:
            copies[gene.ncbi_gene].append(gene)

    def preference(gene: Gene) -> tuple[bool, int, str, int]:
        contig = gene.parts[0].contig
        is_chromosome = contig.startswith("NC_")
        return is_chromosome, len(gene.protein), gene.protein, draft.contigs[contig].length

    for genes in copies.values():
        primary = max(genes, key=preference).parts[0].contig
        for gene in genes:
            if gene.parts[0].contig != primary:
                gene.skip_reason = "alternate locus"


def _skip_duplicates(draft: Draft) -> None:
    """Merged annotations give one CDS twice, under two IDs or none."""
    seen = set()
    for gene in draft.genes:
        if gene.parts and not gene.skip_reason:
            key = (gene.protein, *gene.parts)
            if key in seen and not gene.locus:
                gene.skip_reason = "duplicate"
            seen.add(key)


def _isoform_groups(draft: Draft) -> Iterator[list[Gene]]:
    by_locus: dict[tuple[str, ...], list[Gene]] = defaultdict(list)
    for gene in draft.genes:
        if gene.locus and not gene.skip_reason:
            place = (gene.parts[0].contig, gene.parts[0].strand) if gene.parts else ()
            by_locus[gene.locus, *place].append(gene)
    for genes in by_locus.values():
        if all(gene.locus_is_certain for gene in genes):
            yield genes
            continue
        overlapping: list[Gene] = []
        reach = 0
        placed = sorted(
            ((span(gene, draft.contigs), gene) for gene in genes), key=lambda pair: pair[0]
        )
        for extent, gene in placed:
            if overlapping and extent.start + _OVERLAP_OF_NEIGHBOURS > reach:
                yield overlapping
                overlapping = []
            overlapping.append(gene)
            reach = max(reach, extent.end)
        yield overlapping
