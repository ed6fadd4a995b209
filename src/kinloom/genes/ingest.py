"""From a genome's files to its table of genes."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinloom.compressed import Source
from kinloom.errors import DataError, UsageError
from kinloom.genes.checks import genome_figures, genome_warnings
from kinloom.genes.datasets import Members, is_zip, open_genome
from kinloom.genes.digests import protein_digest, sequence_digest
from kinloom.genes.fasta import Fasta, joined, read_fasta
from kinloom.genes.model import Contig, Draft, Gene, span
from kinloom.genes.proteome import read_proteome
from kinloom.genes.selection import choose_isoforms, unique_ids
from kinloom.genes.settings import GeneSettings
from kinloom.genes.table import GENE_SCHEMA, Genes, Suspicion
from kinloom.genes.text import excerpt, format_of, open_text


def ingest(
    *,
    proteins: Path | None = None,
    assembly: Path | None = None,
    annotation: Path | None = None,
    settings: GeneSettings,
    threads: int = 1,
) -> Genes:
    """The result depends on the files' content and the settings alone.

    Warnings are returned in the summary, for the caller to log under the genome's name.
    """
    path = annotation or assembly or proteins
    if not path or (proteins and (assembly or annotation)):
        raise UsageError(
            "A genome needs `proteins`, `assembly` or `annotation`; only the last two go together."
        )
    with ExitStack() as stack:

        def members(file: Path | None, kind: str, loose: Members) -> Members:
            if file and is_zip(file):
                return stack.enter_context(open_genome(file, kind, settings.accession))
            return loose

        annotated = members(annotation, "annotation", Members(annotation))
        assembled = members(assembly, "assembly", Members(None, (assembly,) if assembly else ()))
        files = Members(
            annotated.annotation,
            assembled.assembly or annotated.assembly,
            members(proteins, "proteins", Members(proteins=proteins)).proteins,
        )
        source, draft = _read(path, files, settings, threads)

    choose_isoforms(draft, settings.isoforms)
    kept = [gene for gene in draft.genes if not gene.skip_reason]
    if not kept:
        raise _no_genes(path, source, draft)
    ids = unique_ids(draft, kept)
    rows = [_row(gene_id, gene, draft.contigs) for gene_id, gene in zip(ids, kept, strict=True)]
    return Genes(pa.Table.from_pylist(rows, GENE_SCHEMA), _summary(source, draft, kept))


def _read(path: Path, files: Members, settings: GeneSettings, threads: int) -> tuple[str, Draft]:
    if files.proteins:
        return "proteins", read_proteome(files.proteins)
    from kinloom.genes.translation import translate_genes

    fastas = [read_fasta(file, "nucleotide") for file in files.assembly]
    if files.annotation:
        source, draft = _read_annotation(files.annotation, joined(fastas) if fastas else None)
    else:
        from kinloom.genes.calling import call_genes

        source, draft = "assembly", Draft()
        draft.add_assembly(joined(fastas))
        call_genes(path, draft, settings.genetic_code, threads, settings.meta)
    translate_genes(files.annotation or path, draft, settings.genetic_code)
    return source, draft


def _read_annotation(path: Source, assembly: Fasta | None) -> tuple[str, Draft]:
    with open_text(path) as text:
        first_line = next(text.lines(), None)
        if first_line is None:
            raise DataError(f"{path}: the file is empty. Check that it is complete.")
        line_number = text.line_number
        text.put_back(first_line)
        found = format_of(first_line.lstrip(" "))
        if found in ("GenBank", "EMBL"):
            from kinloom.genes.genbank import read_genbank

            return found.lower(), read_genbank(text, assembly, is_embl=found == "EMBL")
        if found in ("GFF3", "GTF", None):  # their rows may follow a title or a header
            from kinloom.genes.gff3 import parse_gff3
            from kinloom.genes.gff3_genes import genes_of

            gff = parse_gff3(text, with_fasta=assembly is None)
            if found or gff.row_count or first_line.startswith("#"):
                return "gtf" if gff.is_gtf else "gff3", genes_of(text, gff, assembly)
        raise text.not_an_annotation(found or excerpt(first_line), line_number)


def _row(gene_id: str, gene: Gene, contigs: dict[str, Contig]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "gene_id": gene_id,
        "name": gene.name,
        "product": gene.product,
        "protein_id": gene.protein_id,
        "isoform_of": gene.locus,
        "protein": gene.protein,
    }
    if gene.parts:
        row |= span(gene, contigs)._asdict() | {
            "parts": [part._asdict() for part in gene.parts],
            "phase": gene.phase,
            "partial_start": gene.partial_start,
            "partial_end": gene.partial_end,
            "genetic_code": gene.genetic_code,
            "protein_differs": gene.protein_differs,
        }
    return row


def _summary(source: str, draft: Draft, kept: list[Gene]) -> dict[str, Any]:
    skipped = [
        {"gene_id": gene.labels[0], "reason": gene.skip_reason}
        for gene in draft.genes
        if gene.skip_reason
    ]
    summary = {
        "source": source,
        "genes_in": len(draft.genes),
        "genes_out": len(kept),
        "genes_skipped": len(skipped),
        "skipped_by_reason": dict(Counter(entry["reason"] for entry in skipped)),
        "skipped": skipped,
        "residues": sum(len(gene.protein) for gene in kept),
        "genetic_code": Counter(gene.genetic_code for gene in kept).most_common(1)[0][0],
        "sequence_digest": sequence_digest(draft.contigs),
        "protein_digest": protein_digest(kept),
        **genome_figures(draft.contigs, kept),
    }
    warnings = [*draft.warnings, *genome_warnings(draft.contigs, kept, summary)]
    summary["warnings"] = list(map(str, warnings))
    summary["suspicions"] = [list(each) for each in warnings if isinstance(each, Suspicion)]
    return summary


def _no_genes(path: Path, source: str, draft: Draft) -> DataError:
    if draft.genes:
        reasons = Counter(gene.skip_reason for gene in draft.genes)
        listed = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        problem = f"every gene was skipped ({listed}). Check that this is the right file."
    elif source == "assembly":
        bases = sum(contig.length for contig in draft.contigs.values())
        problem = f"no genes were found in its {bases:,} bases. Check that it is complete."
    else:
        problem = (
            "there are no genes (CDS features) in it. Give an annotated file, or the genome's "
            "FASTA alone under `assembly` to have genes called."
        )
    return DataError(f"{path}: {problem}")
