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
from Bio.Seq import Seq

from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.checks import base_counts
from kinloom.genes.eukaryotes import check_for_eukaryote
from kinloom.genes.model import Draft, Gene, Part

# A model trained on less is poor, and more is unlikely to be one prokaryote.
TRAINABLE_BASES = range(100_000, 20_000_001)

_TO_NEXT_STOP_OF_CODE_4 = re.compile(rb"(?:(?!TA[AG])...)*")
_TAIL_BASES = 3_000
_LONGER_TAILS_AFTER_TGA = 1.5
# Code 4 must win by a share of the score, and by more than one gene gains by chance.
_SCORE_GAIN_OF_CODE_4 = 1.03
_CHANCE_SCORE = 50


class _Call(NamedTuple):
    start: int
    end: int
    forward: bool
    partial_start: bool  # the 5' end is missing
    partial_end: bool
    score: float

    def mirrored(self, length: int) -> "_Call":
        """The same gene, on the reverse complement of its contig."""
        return self._replace(
            start=length + 1 - self.end, end=length + 1 - self.start, forward=not self.forward
        )


_Calls = dict[bytes, list[_Call]]  # by the contig's sequence


def call_genes(
    path: Path, draft: Draft, genetic_code: int | None, threads: int, meta: bool = False
) -> None:
    """`meta` says that this is a metagenome, which may hold any amount of eukaryotic DNA."""
    _check_limits(path, [contig.length for contig in draft.contigs.values()], genetic_code)
    oriented = {name: _oriented(contig.bases or b"") for name, contig in draft.contigs.items()}
    contigs = sorted(oriented.values(), key=lambda bases: (-len(bases), bases))
    draft.warnings += check_for_eukaryote(path, contigs, meta)
    total = sum(map(len, contigs))
    trained = total in TRAINABLE_BASES
    if not trained:
        draft.warnings.append(
            f"With {total:,} bases, genes were called in metagenomic mode, not with a model of "
            "this genome."
        )

    code = genetic_code or 11
    calls = _call(contigs, code, trained, threads)
    if not genetic_code and (total < TRAINABLE_BASES.start or _reads_through_tga(calls)):
        rivals = _call(contigs, 4, trained, threads)
        if _score(rivals) > _SCORE_GAIN_OF_CODE_4 * _score(calls) + _CHANCE_SCORE:
            code, calls = 4, rivals

    for name, bases in oriented.items():
        own = calls[bases]
        if bases != draft.contigs[name].bases:
            own = [call.mirrored(len(bases)) for call in reversed(own)]
        draft.genes += [
            Gene(
                [f"{name}_{number}"],
                parts=[Part(name, call.start, call.end, "+" if call.forward else "-")],
                partial_start=call.partial_start,
                partial_end=call.partial_end,
                genetic_code=code,
            )
            for number, call in enumerate(own, 1)
        ]


def _oriented(bases: bytes) -> bytes:
    """The strand with more G and T.

    That is mostly the leading strand of replication, so related isolates get the same one wherever
    their contigs happen to end.
    """
    a, c, g, t = base_counts(bases)
    excess = g + t - a - c
    if excess > 0:
        return bases
    opposite = _opposite(bases)
    return opposite if excess else min(bases, opposite)


def _opposite(bases: bytes) -> bytes:
    return bytes(Seq(bases).reverse_complement())


def _check_limits(path: Path, lengths: list[int], genetic_code: int | None) -> None:
    if max(lengths) > limits.CALLED_CONTIG_BASES or sum(lengths) > limits.CALLED_BASES:
        raise DataError(
            f"{path}: gene calling is for prokaryotes, with a limit of "
            f"{limits.CALLED_CONTIG_BASES:,} bases a contig and {limits.CALLED_BASES:,} in all. "
            "Give this genome as `annotation` or `proteins`."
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
        finder = pyrodigal.GeneFinder(meta=True, mask=True, metagenomic_bins=_models(code))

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


def _models(code: Any) -> pyrodigal.MetagenomicBins:
    """Prodigal's ready-made models, all under one code; left alone, it picks one per contig."""
    models = []
    for model in pyrodigal.METAGENOMIC_BINS:
        if code != 11 or model.training_info.translation_table == 11:
            training = copy.copy(model.training_info)
            training.translation_table = code
            models.append(pyrodigal.MetagenomicBin(training, model.description))
    return pyrodigal.MetagenomicBins(models)


def _score(calls: _Calls) -> float:
    return sum(call.score for contig_calls in calls.values() for call in contig_calls)


def _reads_through_tga(calls: _Calls) -> bool:
    """Whether frames stay open longer after TGA than after the other stops.

    This spares nearly every genome of code 11 a second round of training and calling.
    """
    after_tga: list[int] = []
    after_others: list[int] = []
    for bases, contig_calls in calls.items():
        opposite = _opposite(bases)
        for call in contig_calls:
            strand, end = (
                (bases, call.end) if call.forward else (opposite, len(bases) + 1 - call.start)
            )
            tail = _TO_NEXT_STOP_OF_CODE_4.match(strand, end, end + _TAIL_BASES)
            (after_tga if strand[end - 3 : end] == b"TGA" else after_others).append(
                len(tail[0]) if tail else 0
            )
    if not (after_tga and after_others):
        return bool(after_tga)
    return median(after_tga) > _LONGER_TAILS_AFTER_TGA * median(after_others)
