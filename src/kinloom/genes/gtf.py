"""What GTF says otherwise than GFF3: rows name their gene, and the stop codon has its own."""

import re

from kinloom.genes.frames import LENIENT_CODE, bases_of, frame_of, next_codon
from kinloom.genes.gff3 import Gff3, Row
from kinloom.genes.model import Contig, Gene

_NO_TRANSCRIPT = re.compile(r"(?:unknown|unassigned)_transcript_\d+")  # NCBI's, for prokaryotes


def link_by_names(gff: Gff3) -> None:
    """Turn `gene_id` and `transcript_id` into the parents and parent rows of GFF3.

    A parent that is only named, and has no row in the file, is on line 0.
    """
    made: dict[tuple[str, str], Row] = {}

    def parent(row: Row, kind: str, name: str, above: list[str]) -> Row:
        key = (row.part.contig, name)
        if key not in made:
            made[key] = Row(0, kind, row.part, None, {"ID": name}, above)
        return made[key]

    for row in (*gff.coding, *gff.codons, *gff.others):
        if row.parents or ("ID" in row.attributes and not gff.is_gtf):
            continue
        gene, transcript = row.attributes.get("gene_id"), row.attributes.get("transcript_id")
        nearest = parent(row, "gene", gene, []) if gene else None
        if transcript and transcript != gene and not _NO_TRANSCRIPT.fullmatch(transcript):
            above = [gene] if gene else []
            nearest = parent(row, "mrna", transcript, above)
            if gene and nearest.parents != above:  # transcripts are numbered within each gene
                nearest = parent(row, "mrna", f"{gene}.{transcript}", above)
        if nearest and row.kind in ("gene", "pseudogene", "transcript", "mrna"):
            nearest.line_number = row.line_number
            nearest.attributes = row.attributes | nearest.attributes
        elif nearest:
            row.parents = [nearest.attributes["ID"]]
    gff.others += made.values()


def add_codon_rows(
    genes: list[Gene], codons: list[Row], marked: set[str], contigs: dict[str, Contig]
) -> None:
    """Apply one parent's codon rows to its genes. `marked` has the kinds that the file uses."""
    missing = marked - {row.kind for row in codons}
    by_place = {row.part: [row] for row in codons}
    for gene in genes:
        own = codons if len(genes) == 1 else by_place.get(next_codon(gene.parts[-1]), [])
        _extend(gene, own)
        if not missing & {"start_codon", "stop_codon"}:
            continue
        frame = frame_of(gene.parts, gene.phase, contigs, LENIENT_CODE)
        if codons or not all(frame):  # a whole gene with neither row is another program's
            has_start = not gene.phase and bases_of(gene.parts[:3], contigs).startswith("ATG")
            gene.partial_start |= "start_codon" in missing and not has_start
            gene.partial_end |= "stop_codon" in missing and not frame.has_stop


def _extend(gene: Gene, codons: list[Row]) -> None:
    """Take in a stop codon that lies outside the CDS, even one that an intron splits."""
    forward = gene.parts[-1].strand == "+"
    added = 0
    for row in sorted(codons, key=lambda row: row.part, reverse=not forward):
        last = gene.parts[-1]
        codon = row.part._replace(strand=last.strand)
        if row.kind == "selenocysteine":
            gene.recoded += f"(pos:{codon.start}..{codon.end},aa:Sec)"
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
