"""A genome's statistics and digests, and warnings that it may not be one whole, clean genome."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import accumulate
from typing import Any

import numpy as np

from kinloom.genes.model import Contig, Contigs, Gene, reverse_complement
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
_MIN_GENOME_BASES = 200_000  # anything shorter is taken for a plasmid or a virus
_MAX_CONTIGS = 1_000
_MIN_N50 = 10_000
_MIN_N50_WITH_MANY_CONTIGS = 100_000
_MIN_BASES_FOR_GC = 2_000  # the GC of shorter contigs is mostly chance
_MAX_GC_DISTANCE = 0.1
_MAX_FOREIGN_SHARE = 0.05
_MAX_DUPLICATED_SHARE = 0.2
_MAX_N_SHARE = 0.05
_MIN_CODING_DENSITY = 0.6


def genome_statistics(contigs: Contigs, genes: list[Gene]) -> dict[str, Any]:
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
    contigs: Contigs, genes: list[Gene], summary: dict[str, Any]
) -> Iterator[str | Suspicion]:
    # One protein per locus, so that isoforms kept on request do not count as copies.
    proteins = list({gene.locus or at: gene.protein for at, gene in enumerate(genes)}.values())
    repeated = sum(count for count in Counter(proteins).values() if count > 1)
    if len(proteins) >= 20 and repeated > _MAX_DUPLICATED_SHARE * len(proteins):
        yield Suspicion(
            "duplicated",
            f"{repeated / len(proteins):.0%} of the genes have an identical "
            "copy. Check for contigs given twice, or for two strains or haplotypes.",
        )
    found, multi_copy = _single_copy_markers(set(proteins))
    if len(multi_copy) >= max(3, found / 2):
        yield Suspicion(
            "contaminated",
            f"{len(multi_copy)} of {found} proteins that a bacterium has once "
            f"are here in several versions ({', '.join(multi_copy)}). Check for a mixed culture.",
        )
    if (summary["length"] or 0) >= _MIN_GENOME_BASES:
        yield from _sequence_warnings(contigs, summary)


def _sequence_warnings(contigs: Contigs, summary: dict[str, Any]) -> Iterator[str | Suspicion]:
    many = summary["contig_count"] > _MAX_CONTIGS and summary["n50"] < _MIN_N50_WITH_MANY_CONTIGS
    if many or summary["n50"] < _MIN_N50:
        yield Suspicion(
            "fragmented",
            f"{summary['contig_count']:,} contigs with an N50 of "
            f"{summary['n50']:,} bases. Genes that are cut or lost will shrink the core genome.",
        )
    counts = [_gc_and_known(contig) for contig in contigs.values()]
    contig_gcs = [(gc / known, known) for gc, known in counts if known >= _MIN_BASES_FOR_GC]
    if contig_gcs:
        median_gc = _weighted_median(contig_gcs)
        foreign = sum(known for gc, known in contig_gcs if abs(gc - median_gc) > _MAX_GC_DISTANCE)
        if foreign > _MAX_FOREIGN_SHARE * summary["length"]:
            yield Suspicion(
                "contaminated",
                f"{foreign / summary['length']:.0%} of the sequence is in contigs whose GC is "
                f"far from the usual {median_gc:.0%}. Check where they come from.",
            )
    unknown = sum(contig.bases.count(b"N") for contig in contigs.values())
    if unknown > _MAX_N_SHARE * summary["length"]:
        yield f"{unknown / summary['length']:.0%} of the bases are N, so genes may be missing."
    if summary["source"] == "assembly" and summary["coding_density"] < _MIN_CODING_DENSITY:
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
    """The counts of A, C, G and T."""
    letters = np.frombuffer(bases, np.uint8)
    return [int(np.count_nonzero(letters == base)) for base in b"ACGT"]


def _gc_and_known(contig: Contig) -> tuple[int, int]:
    """The number of bases that are G or C, and the number that are A, C, G or T."""
    a, c, g, t = base_counts(contig.bases)
    return c + g, a + c + g + t


def _weighted_median(values_and_weights: Iterable[tuple[float, int]]) -> float:
    values, weights = zip(*sorted(values_and_weights), strict=True)
    return values[bisect_left(list(accumulate(weights)), sum(weights) / 2)]


def _coding_bases(genes: list[Gene]) -> int:
    covered, contig, covered_to = 0, "", 0
    for part in sorted(part for gene in genes for part in gene.parts):
        if part.contig != contig:
            contig, covered_to = part.contig, 0
        covered += max(0, part.end - max(covered_to, part.start - 1))
        covered_to = max(covered_to, part.end)
    return covered


def sequence_digest(contigs: Iterable[bytes]) -> str | None:
    """A digest that ignores the contigs' order and strands; None if any lacks its sequence."""
    digests = []
    for bases in contigs:
        if not bases:
            return None
        digests.append(sha256(min(bases, reverse_complement(bases))).hexdigest())
    return unordered_digest(digests) if digests else None


def unordered_digest(items: Iterable[str]) -> str:
    return sha256("\n".join(sorted(items)).encode()).hexdigest()
