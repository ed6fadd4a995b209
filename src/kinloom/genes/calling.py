"""Gene calling with Pyrodigal, and telling genetic code 4 from 11."""

import copy
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pyrodigal
from Bio.Seq import reverse_complement

from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.model import Draft, Gene, Part

# A model trained on less is poor, and more is unlikely to be one prokaryote.
TRAINABLE_BASES = range(100_000, 20_000_001)

_TO_NEXT_STOP_OF_CODE_4 = re.compile(r"(?:(?!TA[AG])...)*")
_TAIL_BASES = 3_000
_LONGER_TAILS_AFTER_TGA = 1.5
# Code 4 must win by a share of the score, and by more than one gene gains by chance.
_SCORE_GAIN_OF_CODE_4 = 1.03
_CHANCE_SCORE = 50


class _Call(NamedTuple):
    part: Part
    open_left: bool
    open_right: bool
    score: float


def call_genes(path: Path, draft: Draft, genetic_code: int | None, threads: int) -> None:
    contigs = {name: contig.bases or b"" for name, contig in draft.contigs.items()}
    _check_limits(path, contigs, genetic_code)
    total = sum(map(len, contigs.values()))
    trained = total in TRAINABLE_BASES
    if not trained:
        draft.warnings.append(
            f"With {total:,} bases, genes were called in metagenomic mode, not with a model of "
            "this genome."
            + (
                " Gene calling finds no introns; give a eukaryote as `annotation` or `proteins`."
                if total > TRAINABLE_BASES.start
                else ""
            )
        )

    code = genetic_code or 11
    calls = _call(contigs, code, trained, threads)
    if not genetic_code and (total < TRAINABLE_BASES.start or _reads_through_tga(calls, contigs)):
        rivals = _call(contigs, 4, trained, threads)
        if _score(rivals) > _SCORE_GAIN_OF_CODE_4 * _score(calls) + _CHANCE_SCORE:
            code, calls = 4, rivals

    for name, contig_calls in calls.items():
        for number, (part, open_left, open_right, _) in enumerate(contig_calls, 1):
            forward = part.strand == "+"
            draft.genes.append(
                Gene(
                    [f"{name}_{number}"],
                    parts=[part],
                    partial_start=open_left if forward else open_right,
                    partial_end=open_right if forward else open_left,
                    genetic_code=code,
                )
            )


def _check_limits(path: Path, contigs: dict[str, bytes], genetic_code: int | None) -> None:
    lengths = list(map(len, contigs.values()))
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


def _call(
    contigs: dict[str, bytes], code: Any, trained: bool, threads: int
) -> dict[str, list[_Call]]:
    # Masking keeps genes from being built across the gaps of a scaffold.
    if trained:
        finder = pyrodigal.GeneFinder(mask=True)
        finder.train(*contigs.values(), translation_table=code)
    else:
        finder = pyrodigal.GeneFinder(meta=True, mask=True, metagenomic_bins=_models(code))

    def call_contig(name: str) -> list[_Call]:
        return [
            _Call(
                Part(name, gene.begin, gene.end, "+" if gene.strand == 1 else "-"),
                gene.partial_begin,
                gene.partial_end,
                gene.score,
            )
            for gene in finder.find_genes(contigs[name])
        ]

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


def _score(calls: dict[str, list[_Call]]) -> float:
    return sum(call.score for contig_calls in calls.values() for call in contig_calls)


def _reads_through_tga(calls: dict[str, list[_Call]], contigs: dict[str, bytes]) -> bool:
    """Whether frames stay open longer after TGA than after the other stops.

    This spares nearly every genome of code 11 a second round of training and calling.
    """
    after_tga: list[int] = []
    after_others: list[int] = []
    for name, contig_calls in calls.items():
        for part, *_ in contig_calls:
            if part.strand == "+":
                onward = contigs[name][part.end - 3 : part.end + _TAIL_BASES].decode()
            else:
                behind = contigs[name][max(0, part.start - 1 - _TAIL_BASES) : part.start + 2]
                onward = reverse_complement(behind.decode())
            tail = _TO_NEXT_STOP_OF_CODE_4.match(onward, 3)
            (after_tga if onward.startswith("TGA") else after_others).append(
                len(tail[0]) if tail else 0
            )
    if not (after_tga and after_others):
        return bool(after_tga)
    return median(after_tga) > _LONGER_TAILS_AFTER_TGA * median(after_others)
