"""Choosing which records stand for a gene (isoforms and repeated annotations), and unique IDs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from kinloom.genes.model import Gene, ParsedGenome, first_few, grouped, make_unique, span

_MAX_OVERLAP_OF_NEIGHBOURS = 30  # bases; adjacent genes of an operon often share a few


def choose_isoforms(genome: ParsedGenome, isoforms: str) -> None:
    """Give a `skip_reason` to shorter isoforms and to repeated annotations of one gene.

    Afterwards `locus` is set only on genes that are kept beside another isoform.
    """
    _assign_missing_ids(genome.genes)
    _skip_alternate_loci(genome)
    groups = [(group[0].locus, group) for group in _isoform_groups(genome) if len(group) > 1]
    for gene in genome.genes:
        gene.locus = None
    for locus, group in groups:
        # Ties go by sequence, so that the order of the file does not choose the protein.
        group.sort(key=lambda gene: (-len(gene.protein), gene.protein, gene.ids))
        taken: set[str] = set()
        for gene in group:
            gene.ids = [gene_id for gene_id in gene.ids if gene_id not in taken] or gene.ids
            taken.add(gene.ids[0])
            if isoforms == "all":
                gene.locus = locus
            elif gene is not group[0]:
                gene.skip_reason = "shorter isoform"
    _skip_duplicates(genome)


def unique_ids(genome: ParsedGenome, genes: list[Gene]) -> list[str]:
    given = [gene.ids[0] for gene in genes]
    # FASTA and BLAST tables end an ID at the first space.
    if spaced := [gene_id for gene_id in given if " " in gene_id]:
        genome.warnings.append(f"Spaces in gene IDs became underscores: {first_few(spaced)}.")
    joined = [gene_id.replace(" ", "_") for gene_id in given]
    ids = make_unique(joined)
    if renamed := [new for new, old in zip(ids, joined, strict=True) if new != old]:
        genome.warnings.append(f"Repeated gene IDs were made unique: {first_few(renamed)}.")
    return ids


def _assign_missing_ids(genes: list[Gene]) -> None:
    seen: Counter[str] = Counter()
    for gene in genes:
        contig = gene.parts[0].contig if gene.parts else "gene"
        seen[contig] += 1
        gene.ids = gene.ids or [f"{contig}_{seen[contig]}"]


def _skip_alternate_loci(genome: ParsedGenome) -> None:
    """RefSeq annotates a gene again on each alternate scaffold and patch that holds it."""
    kept = (gene for gene in genome.genes if not gene.skip_reason)
    copies = grouped((gene.ncbi_gene, gene) for gene in kept if gene.ncbi_gene)

    def preference(gene: Gene) -> tuple[bool, int, str, int]:
        contig = gene.parts[0].contig
        is_chromosome = contig.startswith("NC_")
        return is_chromosome, len(gene.protein), gene.protein, genome.contigs[contig].length

    for genes in copies.values():
        primary = max(genes, key=preference).parts[0].contig
        for gene in genes:
            if gene.parts[0].contig != primary:
                gene.skip_reason = "alternate locus"


def _skip_duplicates(genome: ParsedGenome) -> None:
    """Merged annotations give one CDS twice, under two IDs or none."""
    seen = set()
    for gene in genome.genes:
        if gene.parts and not gene.skip_reason:
            key = (gene.protein, *gene.parts)
            if key in seen and not gene.locus:
                gene.skip_reason = "duplicate"
            seen.add(key)


def _isoform_groups(genome: ParsedGenome) -> Iterator[list[Gene]]:
    """Genes that share a locus, a contig and a strand, and overlap unless the locus is certain."""
    by_locus: dict[tuple[str, ...], list[Gene]] = defaultdict(list)
    for gene in genome.genes:
        if gene.locus and not gene.skip_reason:
            place = (gene.parts[0].contig, gene.parts[0].strand) if gene.parts else ()
            by_locus[gene.locus, *place].append(gene)
    for genes in by_locus.values():
        if len(genes) == 1 or all(gene.locus_is_certain for gene in genes):
            yield genes
            continue
        overlapping: list[Gene] = []
        group_end = 0
        for gene in sorted(genes, key=lambda gene: span(gene, genome.contigs)):
            extent = span(gene, genome.contigs)
            if overlapping and extent.start + _MAX_OVERLAP_OF_NEIGHBOURS > group_end:
                yield from _by_frame(overlapping)
                overlapping = []
            overlapping.append(gene)
            group_end = max(group_end, extent.end)
        yield from _by_frame(overlapping)


def _by_frame(overlapping: list[Gene]) -> Iterable[list[Gene]]:
    """Unspliced genes in different frames share no codon, so they are only neighbours."""
    if any(len(gene.parts) > 1 for gene in overlapping):
        return [overlapping]
    groups = defaultdict(list)
    for gene in overlapping:
        part = gene.parts[0]
        first_base = part.start + gene.phase if part.strand == "+" else part.end - gene.phase
        groups[first_base % 3].append(gene)
    return groups.values()
