"""Matching an annotation's contigs to sequences, when the two files name them differently.

Similar names and equal lengths suggest candidates. The genes decide, since they are open reading
frames only in the right sequence.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from kinloom.genes import limits
from kinloom.genes.frames import frame_of
from kinloom.genes.model import Contigs, Part, grouped

_DATABASE_TAG = re.compile(
    r"(?:gi\|\d+\|)?(?:gnl\|[^|]*|ena\|[^|]*(?=\|.)|[a-z]{2,5})\|([^|]+)\|?.*"
)
_PREFIX_OR_VERSION = re.compile(r"^(?:chromosome|chrom|chr|nz(?=_))[\W_]*|\.\d{1,3}$")
_PUNCTUATION_AND_ZEROS = re.compile(r"[\W_]+(?=\D)|(?<!\d)[\W_]*0*(?=\d)")

_MAX_SAMPLED_GENES = 20
_MAX_BROKEN_SHARE = 0.2
# Evidence in bits: how unlikely it is that random bases would read so.
_BITS_PER_OPEN_CODON = 0.046
_BITS_PER_END_CODON = 4.4
_MAX_BITS_OF_A_FRAGMENT = 2  # in DNA rich in GC, wrong frames are open too
_MIN_BITS = 8.5  # plus log2 of the number of candidates


@dataclass
class AnnotatedContig:
    length: int | None = None
    coding: list[tuple[Part, int]] = field(default_factory=list)  # CDS rows and their phases


def bare_name(name: str) -> str:
    """The name without escapes, case, a description, or a tag such as gnl|X| or gi|1|ref|."""
    word = next(iter(unquote(name).casefold().lstrip(">").split()), "")
    tagged = _DATABASE_TAG.fullmatch(word)
    return tagged[1] if tagged else word


def loose_name(name: str) -> str:
    """The same for the usual spellings of one contig, such as chr01, Chr_1 and lcl|1.2."""
    plain = _PUNCTUATION_AND_ZEROS.sub("", _PREFIX_OR_VERSION.sub("", bare_name(name)))
    return "m" if plain in ("mt", "mito") else plain


def match_contigs(annotated: dict[str, AnnotatedContig], contigs: Contigs) -> dict[str, list[str]]:
    """The sequences that each name may stand for: one if it is clear, or else none or several."""
    matches = {name: [name] if name in contigs else [] for name in annotated}
    unmatched = {name: contig for name, contig in contigs.items() if name not in annotated}
    comparisons_left = limits.MAX_CONTIG_COMPARISONS

    def pending() -> list[str]:
        # Those with the most genes choose first, which leaves the rest fewer to choose from.
        names = [name for name, found in matches.items() if len(found) != 1]
        return sorted(names, key=lambda name: (-len(annotated[name].coding), name))

    def record(name: str, found: list[str]) -> None:
        matches[name] = found or matches[name]
        if len(found) == 1:
            unmatched.pop(found[0], None)

    def try_genes(name: str, among: Collection[str], min_bits: float) -> None:
        nonlocal comparisons_left
        if len(among) <= max(1, comparisons_left):
            comparisons_left -= len(among)
            candidates = [other for other in among if other in unmatched]
            min_bits = min_bits and min_bits + math.log2(len(candidates) or 1)
            record(name, _best_fitting(annotated[name], candidates, contigs, min_bits))

    bare = grouped((bare_name(other), other) for other in contigs)
    for name in pending():
        same = bare.get(bare_name(name), [])
        if len(same) == 1 and _is_respelling(name, same[0]):
            record(name, same)  # even if other rows spell it as the sequence does

    loose = grouped((loose_name(other), other) for other in unmatched)
    by_length = grouped((contig.length, other) for other, contig in unmatched.items())
    ordered = sorted(bare)
    hints: list[Callable[[str], list[str]]] = [
        lambda name: loose.get(loose_name(name), []),
        lambda name: by_length.get(annotated[name].length or 0, []),
        lambda name: [
            other for key in _prefix_matches(bare_name(name), ordered) for other in bare[key]
        ],
    ]
    for hint in hints:
        for name in pending():
            if comparisons_left > 0:
                try_genes(name, hint(name), _MIN_BITS)
    tried: list[str] = []
    while (names := pending()) != tried and len(names) * len(unmatched) <= comparisons_left:
        tried = names
        for name in names:
            try_genes(name, unmatched, _MIN_BITS)

    # The rest have too few, short or broken genes to decide, so names and lengths must suffice.
    loose_name_counts = Counter(map(loose_name, pending()))
    for name in pending():
        if loose_name_counts[loose_name(name)] == 1:
            record(name, [other for other in hints[0](name) if other in unmatched])
    for hint in hints:
        for name in pending():
            if comparisons_left > 0:
                try_genes(name, hint(name), 0)
    return matches


def _is_respelling(name: str, other: str) -> bool:
    """Whether equal bare names are surely one contig, unlike gnl|A|1 and gnl|B|1, or 1a and 1A."""
    return ("|" in name) != ("|" in other) or unquote(name).split()[:1] == [unquote(other)]


def _prefix_matches(name: str, ordered: list[str]) -> Iterator[str]:
    """The names that start with this one, or with which it starts."""
    for size in range(1, min(len(name), limits.MAX_ID_CHARACTERS)):
        at = bisect_left(ordered, name[:size])
        if ordered[at : at + 1] == [name[:size]]:
            yield name[:size]
    yield from ordered[bisect_left(ordered, name) : bisect_left(ordered, name + "\U0010ffff")]


def _best_fitting(
    annotated: AnnotatedContig, names: Collection[str], contigs: Contigs, min_bits: float
) -> list[str]:
    """The sequence in which the genes read best, with any that are about as good."""
    sample = annotated.coding[:: 1 + len(annotated.coding) // _MAX_SAMPLED_GENES]
    last_start = max((part.start for part, _ in annotated.coding), default=0)
    scores = {
        name: bits
        for name in names
        if contigs[name].length >= last_start
        and (bits := _evidence(sample, name, contigs)) is not None
        and bits >= min_bits
    }
    best = max(scores.values(), default=0)
    close = [name for name, bits in scores.items() if bits > best - _BITS_PER_END_CODON]
    close = [name for name in close if contigs[name].length == annotated.length] or close
    return close[:1] if len({contigs[name].bases for name in close}) == 1 else close


def _evidence(sample: list[tuple[Part, int]], name: str, contigs: Contigs) -> float | None:
    """Bits of evidence that the genes lie on this sequence; None if many have stops inside."""
    bits, closed = 0.0, 0
    for part, phase in sample:
        frame = max(
            frame_of([Part(name, part.start, part.end, strand)], shift, contigs)
            for strand in part.strand.replace(".", "+-")
            for shift in {0, phase}
        )
        if frame.is_open and part.end <= contigs[name].length:
            for_length = _BITS_PER_OPEN_CODON * part.length / 3
            bits += for_length if frame.is_complete else min(for_length, _MAX_BITS_OF_A_FRAGMENT)
            bits += _BITS_PER_END_CODON * (frame.has_start + frame.has_stop)
        else:
            closed += 1
            if closed > _MAX_BROKEN_SHARE * len(sample):
                return None
    return bits
