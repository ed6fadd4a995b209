"""Figures of a genome, and warnings that it may not be one whole, clean genome."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kinloom.genes.model import Contig, Gene
from kinloom.genes.table import Suspicion

# Conserved motifs of proteins that a bacterium has once. Two of each suggest two genomes.
_SINGLE_COPY_MOTIFS = {
    "RpoC": r"ADFDGDQMA[VI]H",
    "RpoB": r"GD[KR]..GR[HY]GNKG",
    "RecA": r"G[PN]ESSGKTT",
    "PheS": r"GM[VI][HDN]P.V[LF]",
    "AlaS": r"[FL]FEM[LM]GN[FW]S[FIL]G.YFK",
    "ValS": r"DTWFSS[AGSQW]LW[PA]",
    "SecA": r"ATNMAGRG[TV]DI",
    "RpsL": r"PKKPNSA.RK",
    "RplB": r"RG..MNP.DHPHGGGEG",
    "Ffh": r"GLQG[ASV]GKTT",
    "LepA": r"HIDHGKSTL[AS]DR",
    "DnaG": r"CPFH.E[KR][TS]PSF",
}

_MAX_GENES_OF_TWO_BACTERIA = 20_000
_GENOME_BASES = 200_000  # anything shorter is taken for a plasmid or a virus
_MANY_CONTIGS = 1_000
_SHORT_N50 = 10_000
_GC_CONTIG_BASES = 2_000  # the GC of shorter contigs is mostly chance
_GC_DISTANCE = 0.1
_FOREIGN_SHARE = 0.05
_DUPLICATED_SHARE = 0.2
_UNKNOWN_SHARE = 0.05
_LOW_CODING_DENSITY = 0.6


def genome_figures(contigs: dict[str, Contig], genes: list[Gene]) -> dict[str, Any]:
    lengths = [contig.length for contig in contigs.values()]
    counts = [_gc_and_known(contig) for contig in contigs.values()]
    known = sum(known for _, known in counts)
    return {
        "contig_count": len(lengths) or None,
        "length": sum(lengths) or None,
        "n50": -_weighted_median((-length, length) for length in lengths) if lengths else None,
        "gc": round(sum(gc for gc, _ in counts) / known, 4) if known else None,
        "coding_density": round(_coding_bases(genes) / sum(lengths), 4) if lengths else None,
        "contigs": [
            {"name": name, "length": contig.length, "circular": contig.circular}
            for name, contig in contigs.items()
        ],
    }


def genome_warnings(
    contigs: dict[str, Contig], genes: list[Gene], summary: dict[str, Any]
) -> Iterator[str | Suspicion]:
    # Isoforms kept on request are no sign of anything.
    proteins = list({gene.locus or at: gene.protein for at, gene in enumerate(genes)}.values())
    repeated = sum(count for count in Counter(proteins).values() if count > 1)
    duplicated = len(proteins) >= 20 and repeated > _DUPLICATED_SHARE * len(proteins)
    if duplicated:
        yield Suspicion(
            "duplicated",
            f"{repeated / len(proteins):.0%} of the genes have an identical "
            "copy. Check for contigs given twice, or for two strains or haplotypes.",
        )
    found, doubled = _single_copy_markers(set(proteins))
    if len(doubled) >= max(3, found / 2):
        yield Suspicion(
            "contaminated",
            f"{len(doubled)} of {found} proteins that a bacterium has once "
            f"are here in several versions ({', '.join(doubled)}). Check for a mixed culture.",
        )
    if (summary["length"] or 0) >= _GENOME_BASES:
        yield from _sequence_warnings(contigs, summary)


def _sequence_warnings(
    contigs: dict[str, Contig], summary: dict[str, Any]
) -> Iterator[str | Suspicion]:
    many = summary["contig_count"] > _MANY_CONTIGS and summary["n50"] < 10 * _SHORT_N50
    if many or summary["n50"] < _SHORT_N50:
        yield Suspicion(
            "fragmented",
            f"{summary['contig_count']:,} contigs with an N50 of "
            f"{summary['n50']:,} bases. Genes that are cut or lost will shrink the core genome.",
        )
    counts = [_gc_and_known(contig) for contig in contigs.values()]
    judged = [(gc / known, known) for gc, known in counts if known >= _GC_CONTIG_BASES]
    if judged:
        usual = _weighted_median(judged)
        foreign = sum(known for gc, known in judged if abs(gc - usual) > _GC_DISTANCE)
        if foreign > _FOREIGN_SHARE * summary["length"]:
            yield Suspicion(
                "contaminated",
                f"{foreign / summary['length']:.0%} of the sequence is in "
                f"contigs whose GC is far from the usual {usual:.0%}. Check where they come from.",
            )
    unknown = sum((contig.bases or b"").count(b"N") for contig in contigs.values())
    if unknown > _UNKNOWN_SHARE * summary["length"]:
        yield f"{unknown / summary['length']:.0%} of the bases are N, so genes may be missing."
    if summary["source"] == "assembly" and summary["coding_density"] < _LOW_CODING_DENSITY:
        yield (
            f"Genes cover only {summary['coding_density']:.0%} of the sequence. Check "
            "`genetic_code`; give a eukaryote as `annotation` or `proteins`."
        )


def _single_copy_markers(proteins: set[str]) -> tuple[int, list[str]]:
    """How many markers are present, and those that are present more than once."""
    joined = "\n".join(proteins)
    copies = {name: len(re.findall(motif, joined)) for name, motif in _SINGLE_COPY_MOTIFS.items()}
    # A plant has them too, from its plastids and mitochondria.
    if not (copies["RpoC"] or copies["RpoB"]) or len(proteins) > _MAX_GENES_OF_TWO_BACTERIA:
        return 0, []
    return sum(map(bool, copies.values())), [name for name, count in copies.items() if count > 1]


def base_counts(bases: bytes) -> list[int]:
    """Of A, C, G and T."""
    letters = np.frombuffer(bases, np.uint8)
    return [int(np.count_nonzero(letters == base)) for base in b"ACGT"]


def _gc_and_known(contig: Contig) -> tuple[int, int]:
    a, c, g, t = base_counts(contig.bases or b"")
    return c + g, a + c + g + t


def _weighted_median(values_and_weights: Iterable[tuple[float, int]]) -> float:
    ordered = sorted(values_and_weights)
    left = sum(weight for _, weight in ordered) / 2
    for value, weight in ordered:
        left -= weight
        if left <= 0:
            return value
    raise ValueError("no values")


def _coding_bases(genes: list[Gene]) -> int:
    covered, contig, reach = 0, "", 0
    for part in sorted(part for gene in genes for part in gene.parts):
        if part.contig != contig:
            contig, reach = part.contig, 0
        covered += max(0, part.end - max(reach, part.start - 1))
        reach = max(reach, part.end)
    return covered
