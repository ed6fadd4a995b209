"""Proteins from coordinates, and the checks that an annotation fits its sequence."""

import re
from collections import Counter
from dataclasses import replace

from Bio.Data import CodonTable, IUPACData

from kinloom.compressed import Source
from kinloom.errors import DataError
from kinloom.genes import frames, limits
from kinloom.genes.frames import PERMISSIVE_CODE, bases_of, translate
from kinloom.genes.model import Contigs, Gene, ParsedGenome, Part, first_few

_TRANSL_EXCEPT = re.compile(r"pos:([^:]{1,200}),\s?aa:(\w+)")
_POSITIONS = re.compile(r"[0-9]{1,12}")
_RESIDUES = {**IUPACData.protein_letters_3to1_extended, "Sec": "U", "Pyl": "O", "Term": "*"}

# Shares of a genome's genes: those that are spliced, and those that have stop codons inside.
_MIN_SPLICED_SHARE_OF_EUKARYOTE = 0.1
_MIN_STOP_SHARE_FOR_CODE_4 = 0.1
_MAX_STOP_SHARE = 0.25
_MAX_SAMPLED_GENES = 500  # for inferring the genetic code


def translate_genes(path: Source, genome: ParsedGenome, genetic_code: int | None) -> None:
    """Give every gene a protein or a reason to be skipped. A supplied translation is kept."""
    genes = [gene for gene in genome.genes if not gene.skip_reason]
    coding_bases = sum(part.length for gene in genes for part in gene.parts)
    if coding_bases > 3 * limits.MAX_ANNOTATED_RESIDUES:
        raise DataError(
            f"{path}: its genes are over the limit of {limits.MAX_ANNOTATED_RESIDUES:,} residues "
            "in all. Split it."
        )
    for gene in genes:
        _fit_to_contigs(path, gene, genome.contigs)
    default_code = genetic_code or _likely_code(genes, genome.contigs)

    translated, interrupted = 0, []
    for gene, plain in zip(genes, _plain_translations(genome, genes, default_code), strict=True):
        if not gene.protein:
            protein = _apply_transl_except(gene, plain).rstrip("*")
            stops = protein.count("*")
            translated += 1
            if stops:
                interrupted.append(gene)
            # One stop may well be read through, as selenocysteine is; more mean a broken frame.
            if stops > 1:
                gene.skip_reason = "stop codons inside"
            elif not protein:
                has_bases = bases_of(gene.parts, genome.contigs)
                gene.skip_reason = "empty sequence" if has_bases else "no sequence or translation"
            gene.protein = protein.replace("*", "X")
        gene.protein_differs |= gene.protein != plain.rstrip("*")
        if len(gene.protein) > limits.MAX_PROTEIN_RESIDUES:
            raise _too_long(path, gene)
    _report_stops(path, genome, interrupted, translated)

    codes = Counter(gene.genetic_code for gene in genes)
    if genetic_code and codes and genetic_code not in codes:
        genome.warnings.append(
            f"genetic_code is {genetic_code}, but the annotation names code "
            f"{codes.most_common(1)[0][0]}, which was used."
        )


def _plain_translations(genome: ParsedGenome, genes: list[Gene], default_code: int) -> list[str]:
    """Translate each gene's DNA. This also sets its genetic code and corrects its phase."""
    plain, doubtful = {}, []
    for gene in genes:
        gene.genetic_code = gene.genetic_code or default_code
        protein = plain[id(gene)] = _translate(gene, genome.contigs, default_code)
        is_whole = protein.startswith("M") and protein.endswith("*")
        if gene.phase or "*" in protein[:-1] or not (gene.phase_is_given or is_whole):
            doubtful.append(gene)
    if changed := frames.correct_phases(doubtful, genome.contigs):
        for gene in changed:
            plain[id(gene)] = _translate(gene, genome.contigs, default_code)
        genome.warnings.append(
            f"The phase of {len(changed):,} genes did not fit their sequence, and their open "
            f"reading frame was used: {first_few([_display_name(gene) for gene in changed])}."
        )
    return list(plain.values())


def _display_name(gene: Gene) -> str:
    return gene.ids[0] if gene.ids else f"line {gene.line_number}"


def _fit_to_contigs(path: Source, gene: Gene, contigs: Contigs) -> None:
    """Check that each part lies on its contig, and split those that cross the origin."""
    if sum(part.length for part in gene.parts) > limits.MAX_CDS_BASES:
        raise _too_long(path, gene)
    fitted = []
    for part in gene.parts:
        length = contigs[part.contig].length
        if part.start < 1 or not 1 <= part.length <= length or part.end > 2 * length:
            raise _outside_contig(path, gene, part, length)
        fitted += frames.cut_at_origin(part, length)

    given, gene.parts = gene.parts, fitted
    for part in given:
        contig = contigs[part.contig]
        if part.end > contig.length and not contig.circular:
            # Not every file says that a contig is circular, but an open frame shows it.
            protein = _translate(gene, contigs, PERMISSIVE_CODE)
            if (
                min(part.start for part in given) > contig.length
                or "*" in protein[:-1]
                or not frames.ends_in_stop(fitted, contigs)
            ):
                raise _outside_contig(path, gene, part, contig.length)
            contig.circular = True


def _likely_code(genes: list[Gene], contigs: Contigs) -> int:
    """The code for genes that name none. Codes 1 and 11 differ only in their start codons."""
    without_code = [gene for gene in genes if not gene.genetic_code]
    sample = without_code[:: 1 + len(without_code) // _MAX_SAMPLED_GENES]

    def interrupted(code: int) -> int:
        return sum(
            "*" in _translate(gene, contigs, code)[:-1]
            and "*" in _translate(replace(gene, phase=0), contigs, code)[:-1]  # phases can be wrong
            for gene in sample
        )

    with_tga_as_stop = interrupted(11)
    if (
        with_tga_as_stop >= max(2, _MIN_STOP_SHARE_FOR_CODE_4 * len(sample))
        and 4 * interrupted(4) < with_tga_as_stop
    ):
        return 4
    spliced = sum(len(gene.parts) > 1 for gene in without_code)
    return 1 if spliced > max(2, _MIN_SPLICED_SHARE_OF_EUKARYOTE * len(without_code)) else 11


def _translate(gene: Gene, contigs: Contigs, default_code: int) -> str:
    code = gene.genetic_code or default_code
    bases = bases_of(gene.parts, contigs)[gene.phase :]
    protein = translate(bases, code)
    if gene.partial_end and len(bases) % 3 == 2:  # as NCBI does, where two bases settle it
        protein += translate(bases[-2:] + "N", code).strip("XBZJ*")
    has_start = not (gene.partial_start or gene.phase)
    if has_start and bases[:3] in CodonTable.unambiguous_dna_by_id[code].start_codons:
        return "M" + protein[1:]
    return protein


def _apply_transl_except(gene: Gene, protein: str) -> str:
    """Apply qualifiers such as transl_except=(pos:complement(4..6),aa:Sec)."""
    for found in _TRANSL_EXCEPT.finditer(gene.transl_except):
        positions = list(map(int, _POSITIONS.findall(found[1]))) or [0]
        before = -gene.phase
        for part in gene.parts:
            forward = part.strand == "+"
            position = min(positions) if forward else max(positions)
            if part.start <= position <= part.end:
                offset = position - part.start if forward else part.end - position
                at = (before + offset) // 3
                if 0 <= at < len(protein):
                    residue = _RESIDUES.get(found[2].title(), "X")
                    protein = protein[:at] + residue + protein[at + 1 :]
                break
            before += part.length
    return protein


def _report_stops(
    path: Source, genome: ParsedGenome, interrupted: list[Gene], translated: int
) -> None:
    """Warn of genes with stop codons inside. Many of them mean the wrong sequence or code."""
    if not interrupted:
        return
    broken = sum(bool(gene.skip_reason) for gene in interrupted)
    counted = f"{len(interrupted):,} of {translated:,} translated genes have stop codons inside"
    if broken >= 3 and len(interrupted) > _MAX_STOP_SHARE * len(genome.genes):
        raise DataError(
            f"{path}, line {interrupted[0].line_number}: {counted} under genetic code "
            f"{interrupted[0].genetic_code}, starting with this one. Check that the sequence is "
            "the one that was annotated and that positions count from 1, or set `genetic_code`."
        )
    named = [_display_name(gene) for gene in interrupted]
    genome.warnings.append(
        f"{counted} ({first_few(named)}). A single stop became X; genes with more were skipped."
    )


def _outside_contig(path: Source, gene: Gene, part: Part, length: int) -> DataError:
    return DataError(
        f"{path}, line {gene.line_number}: the CDS at {part.start}..{part.end} does not fit "
        f"{part.contig}, which has {length:,} bases. Check that the sequence is complete and is "
        "the one that was annotated."
    )


def _too_long(path: Source, gene: Gene) -> DataError:
    return DataError(
        f"{path}, line {gene.line_number}: this protein is over the limit of "
        f"{limits.MAX_PROTEIN_RESIDUES:,} residues. Correct or remove it."
    )
