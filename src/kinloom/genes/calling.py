"""Gene calling with Pyrodigal, and telling genetic code 4 from 11.

Prodigal's model depends on the order and strand of the contigs, and its calls on the strand. So it
sees them in an order and on a strand that follow from their sequence alone.
"""

import copy
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pyrodigal

from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.checks import base_counts
from kinloom.genes.eukaryotes import check_for_eukaryote
from kinloom.genes.model import Gene, ParsedGenome, Part, reverse_complement

# A model trained on less is poor, and more is unlikely to be one prokaryote.
TRAINABLE_BASES = range(100_000, 20_000_001)

# A gene's tail runs from its stop codon to the next TAA or TAG in the same frame.
_TO_NEXT_STOP_OF_CODE_4 = re.compile(rb"(?:(?!TA[AG])...)*")
_MAX_TAIL_BASES = 3_000
_MIN_TGA_TAIL_RATIO = 1.5
# Code 4 must beat 11 by a ratio of the total score, plus what a single gene may gain by chance.
_MIN_SCORE_RATIO = 1.03
_MIN_SCORE_GAIN = 50


class _Call(NamedTuple):
    start: int
    end: int
    forward: bool
    partial_start: bool  # the 5' end is missing
    partial_end: bool
    score: float

    def on_other_strand(self, length: int) -> "_Call":
        """The same gene, on the reverse complement of its contig."""
        return self._replace(
            start=length + 1 - self.end, end=length + 1 - self.start, forward=not self.forward
        )


_Calls = dict[bytes, list[_Call]]  # by the contig's sequence


def call_genes(
    path: Path, genome: ParsedGenome, genetic_code: int | None, threads: int, meta: bool = False
) -> None:
    """`meta` says that this is a metagenome, which may hold any amount of eukaryotic DNA."""
    _check_limits(path, [contig.length for contig in genome.contigs.values()], genetic_code)
    given = {name: contig.bases for name, contig in genome.contigs.items()}
    oriented = {name: _canonical_strand(bases) for name, bases in given.items()}
    contigs = sorted(oriented.values(), key=lambda bases: (-len(bases), bases))
    genome.warnings += check_for_eukaryote(path, contigs, meta)
    total = sum(map(len, contigs))
    trained = total in TRAINABLE_BASES
    if not trained:
        genome.warnings.append(
            f"With {total:,} bases, genes were called in metagenomic mode, not with a model of "
            "this genome."
        )

    code = genetic_code or 11
    calls = _call(contigs, code, trained, threads)
    if not genetic_code and (total < TRAINABLE_BASES.start or _reads_through_tga(calls)):
        code_4_calls = _call(contigs, 4, trained, threads)
        if _total_score(code_4_calls) > _MIN_SCORE_RATIO * _total_score(calls) + _MIN_SCORE_GAIN:
            code, calls = 4, code_4_calls

    for name, bases in oriented.items():
        contig_calls = calls[bases]
        if bases != given[name]:
            contig_calls = [call.on_other_strand(len(bases)) for call in reversed(contig_calls)]
        genome.genes += [
            Gene(
                [f"{name}_{number}"],
                parts=[Part(name, call.start, call.end, "+" if call.forward else "-")],
                partial_start=call.partial_start,
                partial_end=call.partial_end,
                genetic_code=code,
            )
            for number, call in enumerate(contig_calls, 1)
        ]


def _canonical_strand(bases: bytes) -> bytes:
    """The strand with more G and T.

    That is mostly the leading strand of replication, so related isolates get the same one wherever
    their contigs happen to end.
    """
    a, c, g, t = base_counts(bases)
    excess = g + t - a - c
    if excess > 0:
        return bases
    opposite = reverse_complement(bases)
    return opposite if excess else min(bases, opposite)


def _check_limits(path: Path, lengths: list[int], genetic_code: int | None) -> None:
    if max(lengths) > limits.MAX_CALLED_CONTIG_BASES or sum(lengths) > limits.MAX_CALLED_BASES:
        raise DataError(
            f"{path}: gene calling is for prokaryotes, with a limit of "
            f"{limits.MAX_CALLED_CONTIG_BASES:,} bases a contig and {limits.MAX_CALLED_BASES:,} in "
            "all. Give this genome as `annotation` or `proteins`."
        )
    if genetic_code and genetic_code not in pyrodigal.TRANSLATION_TABLES:
        raise DataError(
            f"{path}: Pyrodigal cannot call genes with genetic code {genetic_code}. "
            "Give this genome as `annotation` or `proteins`."
        )


def _call(contigs: list[bytes], code: Any, trained: bool, threads: int) -> _Calls:
    # Masking keeps genes from being built across the gaps of a scaffold.
    if trained:
        finder = pyrodigal.GeneFinder(mask=True)
        finder.train(*contigs, translation_table=code)
    else:
        finder = pyrodigal.GeneFinder(meta=True, mask=True, metagenomic_bins=_meta_models(code))

    def call_contig(bases: bytes) -> list[_Call]:
        calls = []
        for gene in finder.find_genes(bases):
            forward = gene.strand == 1
            left, right = gene.partial_begin, gene.partial_end
            ends = (left, right) if forward else (right, left)
            calls.append(_Call(gene.begin, gene.end, forward, *ends, gene.score))
        return calls

    with ThreadPoolExecutor(threads) as pool:
        return dict(zip(contigs, pool.map(call_contig, contigs), strict=True))


def _meta_models(code: Any) -> pyrodigal.MetagenomicBins:
    """Prodigal's ready-made models, all under one code; left alone, it picks one per contig."""
    models = []
    for model in pyrodigal.METAGENOMIC_BINS:
        if code != 11 or model.training_info.translation_table == 11:
            training = copy.copy(model.training_info)
            training.translation_table = code
            models.append(pyrodigal.MetagenomicBin(training, model.description))
    return pyrodigal.MetagenomicBins(models)


def _total_score(calls: _Calls) -> float:
    return sum(call.score for contig_calls in calls.values() for call in contig_calls)


def _reads_through_tga(calls: _Calls) -> bool:
    """Whether frames stay open longer after TGA than after the other stops.

    This spares nearly every genome of code 11 a second round of training and calling.
    """
    after_tga: list[int] = []
    after_others: list[int] = []
    for bases, contig_calls in calls.items():
        opposite = reverse_complement(bases)
        for call in contig_calls:
            strand = bases if call.forward else opposite
            end = call.end if call.forward else len(bases) + 1 - call.start
            tail = _TO_NEXT_STOP_OF_CODE_4.match(strand, end, end + _MAX_TAIL_BASES)
            lengths = after_tga if strand[end - 3 : end] == b"TGA" else after_others
            lengths.append(len(tail[0]) if tail else 0)
    if not (after_tga and after_others):
        return bool(after_tga)
    return median(after_tga) > _MIN_TGA_TAIL_RATIO * median(after_others)
