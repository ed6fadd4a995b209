"""Where GTF differs from GFF3: rows name their gene, and stop codons have rows of their own."""

import re

from kinloom.genes.frames import bases_of, frame_of, next_codon
from kinloom.genes.model import Contigs, Gene
from kinloom.genes.readers.gff_rows import Gff, Row

_NO_TRANSCRIPT = re.compile(r"(?:unknown|unassigned)_transcript_\d+")  # NCBI's, for prokaryotes


def link_gtf_parents(gff: Gff) -> None:
    """Turn `gene_id` and `transcript_id` into the parents and parent rows of GFF3.

    A parent that is only named, and has no row in the file, is on line 0.
    """
    parents: dict[tuple[str, str], Row] = {}

    def parent(row: Row, kind: str, name: str, grandparents: list[str]) -> Row:
        key = (row.part.contig, name)
        if key not in parents:
            parents[key] = Row(0, kind, row.part, None, {"ID": name}, grandparents)
        return parents[key]

    for row in (*gff.coding, *gff.codons, *gff.others):
        if row.parents or ("ID" in row.attributes and not gff.is_gtf):
            continue
        gene, transcript = row.attributes.get("gene_id"), row.attributes.get("transcript_id")
        nearest = parent(row, "gene", gene, []) if gene else None
        if transcript and transcript != gene and not _NO_TRANSCRIPT.fullmatch(transcript):
            grandparents = [gene] if gene else []
            nearest = parent(row, "mrna", transcript, grandparents)
            # Another gene has this transcript ID, so transcripts are numbered within each gene.
            if gene and nearest.parents != grandparents:
                nearest = parent(row, "mrna", f"{gene}.{transcript}", grandparents)
        if nearest and row.kind in ("gene", "pseudogene", "transcript", "mrna"):
            nearest.line_number, nearest.part = row.line_number, row.part
            nearest.attributes = row.attributes | nearest.attributes
        elif nearest:
            row.parents = [nearest.attributes["ID"]]
    gff.others += parents.values()


def apply_codon_rows(
    genes: list[Gene], codons: list[Row], codon_types: set[str], contigs: Contigs
) -> None:
    """Apply one parent's codon rows to its genes.

    `codon_types` are those that the file uses at all. A gene that lacks such a row is partial.
    """
    missing = codon_types - {row.kind for row in codons}
    by_location = {row.part: [row] for row in codons}
    for gene in genes:
        own = codons if len(genes) == 1 else by_location.get(next_codon(gene.parts[-1]), [])
        _apply_to_gene(gene, own)
        if not missing & {"start_codon", "stop_codon"}:
            continue
        frame = frame_of(gene.parts, gene.phase, contigs)
        # In a merged file, a complete gene may come from a program that writes no codon rows.
        if codons or not frame.is_complete:
            has_start = not gene.phase and bases_of(gene.parts[:3], contigs).startswith("ATG")
            gene.partial_start |= "start_codon" in missing and not has_start
            gene.partial_end |= "stop_codon" in missing and not frame.has_stop


def _apply_to_gene(gene: Gene, codons: list[Row]) -> None:
    """Note selenocysteines, and extend the CDS over its stop codon, even across an intron."""
    forward = gene.parts[-1].strand == "+"
    added = 0
    for row in sorted(codons, key=lambda row: row.part, reverse=not forward):
        last = gene.parts[-1]
        codon = row.part._replace(strand=last.strand)
        if row.kind == "selenocysteine":
            gene.transl_except += f"(pos:{codon.start}..{codon.end},aa:Sec)"
        if row.kind != "stop_codon" or not 0 < codon.length <= 3 - added or codon.start < 1:
            continue
        after = next_codon(last)
        gap = codon.start - after.start if forward else after.end - codon.end
        if gap == 0:
            start, end = min(last.start, codon.start), max(last.end, codon.end)
            gene.parts[-1] = last._replace(start=start, end=end)
        elif gap > 0 and codon.contig == last.contig:
            gene.parts.append(codon)
        else:
            continue
        added += codon.length
