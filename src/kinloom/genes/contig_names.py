"""Which sequence an annotation means by each contig name, when the two spell it differently."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from kinloom.genes import limits
from kinloom.genes.frames import LENIENT_CODE, frame_of
from kinloom.genes.model import Contig, Part

_DATABASE_TAG = re.compile(
    r"(?:gi\|\d+\|)?(?:gnl\|[^|]*|ena\|[^|]*(?=\|.)|[a-z]{2,5})\|([^|]+)\|?.*"
)
_DECORATION = re.compile(r"^(?:chromosome|chrom|chr|nz(?=_))[\W_]*|\.\d{1,3}$")
_PUNCTUATION_AND_ZEROS = re.compile(r"[\W_]+(?=\D)|(?<!\d)[\W_]*0*(?=\d)")

_PROBES = 20
_MAX_BROKEN_SHARE = 0.2
# Evidence in bits: how unlikely it is that random bases would read so.
_BITS_PER_OPEN_CODON = 0.046
_BITS_PER_END_CODON = 4.4
_MAX_BITS_OF_A_FRAGMENT = 2  # in DNA rich in GC, wrong frames are open too
_MIN_BITS = 8.5  # beyond those that choosing among the sequences costs


@dataclass
class Annotated:
    """What an annotation tells of a contig."""

    length: int | None = None
    coding: list[tuple[Part, int]] = field(default_factory=list)  # with phases


def bare_name(name: str) -> str:
    """Without escapes, case, a description, or tags such as accn|, gnl|X| and gi|1|ref|."""
    word = next(iter(unquote(name).casefold().lstrip(">").split()), "")
    tagged = _DATABASE_TAG.fullmatch(word)
    return tagged[1] if tagged else word


def loose_name(name: str) -> str:
    """The same for the usual spellings of one contig, such as chr01, Chr_1 and lcl|1.2."""
    plain = _PUNCTUATION_AND_ZEROS.sub("", _DECORATION.sub("", bare_name(name)))
    return "m" if plain in ("mt", "mito") else plain


def match_contigs(
    annotated: dict[str, Annotated], contigs: dict[str, Contig]
) -> dict[str, list[str]]:
    """The sequences that each name may stand for: one if it is clear, or else none or several."""
    matches = {name: [name] if name in contigs else [] for name in annotated}
    free = {name: contig for name, contig in contigs.items() if name not in annotated}
    budget = limits.CONTIG_COMPARISONS

    def pending() -> list[str]:
        # Those with the most genes choose first, which leaves the rest fewer to choose from.
        names = [name for name, found in matches.items() if len(found) != 1]
        return sorted(names, key=lambda name: (-len(annotated[name].coding), name))

    def settle(name: str, found: list[str]) -> None:
        matches[name] = found or matches[name]
        if len(found) == 1:
            free.pop(found[0], None)

    def try_genes(name: str, among: Collection[str], min_bits: float) -> None:
        nonlocal budget
        if len(among) <= max(1, budget):
            budget -= len(among)
            candidates = [other for other in among if other in free]
            min_bits = min_bits and min_bits + math.log2(len(candidates) or 1)
            settle(name, _best_fitting(annotated[name], candidates, contigs, min_bits))

    bare = _index((bare_name(other), other) for other in contigs)
    for name in pending():
        same = bare.get(bare_name(name), [])
        if len(same) == 1 and _is_respelling(name, same[0]):
            settle(name, same)  # even if other rows spell it as the sequence does

    loose = _index((loose_name(other), other) for other in free)
    by_length = _index((str(contig.length), other) for other, contig in free.items())
    ordered = sorted(bare)
    hints: list[Callable[[str], list[str]]] = [
        lambda name: loose.get(loose_name(name), []),
        lambda name: by_length.get(str(annotated[name].length), []),
        lambda name: [
            other for key in _truncations(bare_name(name), ordered) for other in bare[key]
        ],
    ]
    for hint in hints:
        for name in pending():
            if budget > 0:
                try_genes(name, hint(name), _MIN_BITS)
    tried: list[str] = []
    while (names := pending()) != tried and len(names) * len(free) <= budget:
        tried = names
        for name in names:
            try_genes(name, free, _MIN_BITS)

    # Genes that are few, short or broken decide nothing, which leaves the hints alone.
    rivals = Counter(map(loose_name, pending()))
    for name in pending():
        if rivals[loose_name(name)] == 1:
            settle(name, [other for other in hints[0](name) if other in free])
    for hint in hints:
        for name in pending():
            if budget > 0:
                try_genes(name, hint(name), 0)
    return matches


def _is_respelling(name: str, other: str) -> bool:
    """gnl|A|1 and gnl|B|1 may be two contigs, and so may 1a and 1A."""
    return ("|" in name) != ("|" in other) or unquote(name).split()[:1] == [unquote(other)]


def _index(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for key, name in pairs:
        index[key].append(name)
    return index


def _truncations(name: str, ordered: list[str]) -> Iterator[str]:
    """The names that start with this one, or with which it starts."""
    for size in range(1, min(len(name), limits.ID_CHARACTERS)):
        at = bisect_left(ordered, name[:size])
        if ordered[at : at + 1] == [name[:size]]:
            yield name[:size]
    yield from ordered[bisect_left(ordered, name) : bisect_left(ordered, name + "\U0010ffff")]


def _best_fitting(
    annotated: Annotated, names: Collection[str], contigs: dict[str, Contig], min_bits: float
) -> list[str]:
    """The sequence in which the genes read best, with any that are about as good."""
    probes = annotated.coding[:: 1 + len(annotated.coding) // _PROBES]
    reach = max((part.start for part, _ in annotated.coding), default=0)
    scores = {
        name: bits
        for name in names
        if contigs[name].length >= reach
        and (bits := _evidence(probes, name, contigs)) is not None
        and bits >= min_bits
    }
    best = max(scores.values(), default=0)
    close = [name for name, bits in scores.items() if bits > best - _BITS_PER_END_CODON]
    close = [name for name in close if contigs[name].length == annotated.length] or close
    return close[:1] if len({contigs[name].bases for name in close}) == 1 else close


def _evidence(
    probes: list[tuple[Part, int]], name: str, contigs: dict[str, Contig]
) -> float | None:
    """None if too many of the frames have stop codons inside."""
    bits, closed = 0.0, 0
    for part, phase in probes:
        frame = max(
            frame_of([Part(name, part.start, part.end, strand)], shift, contigs, LENIENT_CODE)
            for strand in part.strand.replace(".", "+-")
            for shift in {0, phase}
        )
        if frame.is_open and part.end <= contigs[name].length:
            for_length = _BITS_PER_OPEN_CODON * part.length / 3
            bits += for_length if all(frame) else min(for_length, _MAX_BITS_OF_A_FRAGMENT)
            bits += _BITS_PER_END_CODON * (frame.has_start + frame.has_stop)
        else:
            closed += 1
            if closed > _MAX_BROKEN_SHARE * len(probes):
                return None
    return bits
