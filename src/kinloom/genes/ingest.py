"""From a genome's files to its table of genes.

The steps are to read the proteins or the annotation (or call genes on an assembly), translate,
choose among isoforms, give each gene a unique ID, and check the genome as a whole.
"""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinloom.compressed import Source
from kinloom.errors import DataError, UsageError
from kinloom.genes import checks
from kinloom.genes.isoforms import choose_isoforms, unique_ids
from kinloom.genes.model import Contigs, Gene, ParsedGenome, span
from kinloom.genes.readers.datasets import GenomeFiles, is_zip, open_genome
from kinloom.genes.readers.fasta import Fasta, concatenate, read_fasta
from kinloom.genes.readers.proteome import read_proteome
from kinloom.genes.readers.text import excerpt, format_of, open_text
from kinloom.genes.settings import GeneSettings
from kinloom.genes.table import GENE_SCHEMA, Genes, Suspicion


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
    with ExitStack() as stack:  # a zip stays open while its members are read

        def unzipped(file: Path | None, kind: str) -> GenomeFiles | None:
            if file and is_zip(file):
                return stack.enter_context(open_genome(file, kind, settings.accession))
            return None

        files = (
            unzipped(annotation, "annotation")
            or unzipped(proteins, "proteins")
            or GenomeFiles(annotation=annotation, proteins=proteins)
        )
        if assembly:  # it replaces any sequence that came in the annotation's zip
            zipped = unzipped(assembly, "assembly")
            files = replace(files, assembly=zipped.assembly if zipped else (assembly,))
        genome = _read(path, files, settings, threads)

    choose_isoforms(genome, settings.isoforms)
    kept = [gene for gene in genome.genes if not gene.skip_reason]
    if not kept:
        raise _no_genes(path, genome)
    ids = unique_ids(genome, kept)
    rows = [_row(gene_id, gene, genome.contigs) for gene_id, gene in zip(ids, kept, strict=True)]
    return Genes(pa.Table.from_pylist(rows, GENE_SCHEMA), _summary(genome, kept))


def _read(path: Path, files: GenomeFiles, settings: GeneSettings, threads: int) -> ParsedGenome:
    """Heavy libraries load only for input that needs them."""
    if files.proteins:
        return read_proteome(files.proteins)
    from kinloom.genes.translation import translate_genes

    fastas = [read_fasta(file, "nucleotide") for file in files.assembly]
    if files.annotation:
        genome = _read_annotation(files.annotation, concatenate(fastas) if fastas else None)
    else:
        from kinloom.genes.calling import call_genes

        genome = ParsedGenome()
        genome.add_assembly(concatenate(fastas))
        call_genes(path, genome, settings.genetic_code, threads, settings.meta)
    translate_genes(files.annotation or path, genome, settings.genetic_code)
    return genome


def _read_annotation(path: Source, assembly: Fasta | None) -> ParsedGenome:
    with open_text(path) as text:
        first_line = next(text.lines(), None)
        if first_line is None:
            raise DataError(f"{path}: the file is empty. Check that it is complete.")
        line_number = text.line_number
        text.put_back(first_line)
        found = format_of(first_line.lstrip(" "))
        if found in ("GenBank", "EMBL"):
            from kinloom.genes.readers.genbank import read_genbank

            return read_genbank(text, assembly, is_embl=found == "EMBL")
        if found in ("GFF3", "GTF", None):  # their rows may follow a title or a header
            from kinloom.genes.readers.gff_genes import genes_from_gff
            from kinloom.genes.readers.gff_rows import parse_gff

            gff = parse_gff(text, with_fasta=assembly is None)
            if found or gff.row_count or first_line.startswith("#"):
                return genes_from_gff(text, gff, assembly)
        raise text.not_an_annotation(found or excerpt(first_line), line_number)


def _row(gene_id: str, gene: Gene, contigs: Contigs) -> dict[str, Any]:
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


def _summary(genome: ParsedGenome, kept: list[Gene]) -> dict[str, Any]:
    skipped = [
        {"gene_id": gene.ids[0], "reason": gene.skip_reason}
        for gene in genome.genes
        if gene.skip_reason
    ]
    summary = {
        "source": genome.source,
        "genes_in": len(genome.genes),
        "genes_out": len(kept),
        "genes_skipped": len(skipped),
        "skipped_by_reason": dict(Counter(entry["reason"] for entry in skipped)),
        "skipped": skipped,
        "residues": sum(len(gene.protein) for gene in kept),
        "genetic_code": Counter(gene.genetic_code for gene in kept).most_common(1)[0][0],
        "sequence_digest": checks.sequence_digest(each.bases for each in genome.contigs.values()),
        "protein_digest": checks.unordered_digest(gene.protein for gene in kept),
        **checks.genome_statistics(genome.contigs, kept),
    }
    warnings = [*genome.warnings, *checks.genome_warnings(genome.contigs, kept, summary)]
    summary["warnings"] = list(map(str, warnings))
    summary["suspicions"] = [list(each) for each in warnings if isinstance(each, Suspicion)]
    return summary


def _no_genes(path: Path, genome: ParsedGenome) -> DataError:
    if genome.genes:
        reasons = Counter(gene.skip_reason for gene in genome.genes)
        listed = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        problem = f"every gene was skipped ({listed}). Check that this is the right file."
    elif genome.source == "assembly":
        bases = sum(contig.length for contig in genome.contigs.values())
        problem = f"no genes were found in its {bases:,} bases. Check that it is complete."
    else:
        problem = (
            "there are no genes (CDS features) in it. Give an annotated file, or the genome's "
            "FASTA alone under `assembly` to have genes called."
        )
    return DataError(f"{path}: {problem}")
