"""Reading frames: translating codons, and checking or correcting a gene's phase from its DNA."""

import functools
from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
from Bio import Seq
from Bio.Data import CodonTable

from kinloom.genes import limits
from kinloom.genes.model import Contigs, Gene, Part, reverse_complement

# For use before the genetic code is known: code 4 has only the stops that nearly all codes share.
PERMISSIVE_CODE = 4
_STOPS = ("TAA", "TAG", "TGA")
_MIN_SHARE_FOR_SYSTEMATIC_ERROR = 0.25  # of the genes with a phase of 1 or 2

# For bytes.translate: A, C, G and T become 0 to 3, and any other letter AMBIGUOUS.
AMBIGUOUS = 4
BASE_DIGITS = bytes(b"ACGT".index(byte) if byte in b"ACGT" else AMBIGUOUS for byte in range(256))


@functools.cache
def _codon_table(code: int) -> bytes:
    codons = "".join(map("".join, product("ACGT", repeat=3)))
    return Seq.translate(codons, table=code).encode().ljust(256)


def translate(bases: str, code: int) -> str:
    """Translate the whole codons as Biopython does, but by a look-up if no base is ambiguous."""
    codons = bases[: len(bases) - len(bases) % 3]
    digits = codons.encode().translate(BASE_DIGITS)
    if AMBIGUOUS in digits:
        return str(Seq.translate(codons, table=code))
    values = np.frombuffer(digits, np.uint8)
    numbers = 16 * values[::3] + 4 * values[1::3] + values[2::3]
    return numbers.tobytes().translate(_codon_table(code)).decode()


class Frame(NamedTuple):
    """How gene-like a reading frame is. Frames compare as tuples: the greater is the likelier."""

    is_open: bool  # no stop codon inside
    has_stop: bool = False  # as its last codon, or the next
    has_start: bool = False

    @property
    def is_complete(self) -> bool:
        return self.is_open and self.has_stop and self.has_start


def bases_of(parts: list[Part], contigs: Contigs) -> str:
    pieces = []
    for part in parts:
        piece = contigs[part.contig].bases[max(0, part.start - 1) : part.end]
        pieces.append(piece if part.strand == "+" else reverse_complement(piece))
    return b"".join(pieces).decode()


def ends_in_stop(parts: list[Part], contigs: Contigs) -> bool:
    last = parts[-1]
    start = last.end - 2 if last.strand == "+" else last.start
    codon = Part(last.contig, start, start + 2, last.strand)
    return sum(part.length for part in parts) % 3 == 0 and bases_of([codon], contigs) in _STOPS


def next_codon(last: Part) -> Part:
    """The three bases downstream of a part."""
    start = last.end + 1 if last.strand == "+" else last.start - 3
    return Part(last.contig, start, max(0, start + 2), last.strand)


def cut_at_origin(part: Part, length: int) -> list[Part]:
    """Split a part that crosses the origin, which GFF3 writes as an end past the contig's end."""
    if part.end <= length:
        return [part]
    if part.start > length:
        return [part._replace(start=part.start - length, end=part.end - length)]
    halves = [part._replace(end=length), part._replace(start=1, end=part.end - length)]
    return halves if part.strand == "+" else halves[::-1]


def frame_of(parts: list[Part], phase: int, contigs: Contigs, code: int = PERMISSIVE_CODE) -> Frame:
    if sum(part.length for part in parts) > limits.MAX_CDS_BASES:
        return Frame(is_open=False)
    bases = bases_of(parts, contigs)[phase:]
    if "*" in translate(bases, code)[:-1]:
        return Frame(is_open=False)
    table = CodonTable.unambiguous_dna_by_id[code]
    stops = _STOPS if code == PERMISSIVE_CODE else table.stop_codons
    after = bases_of([next_codon(parts[-1])], contigs)
    return Frame(
        True,
        len(bases) % 3 == 0 and (bases[-3:] in stops or after in stops),
        not phase and bases[:3] in ("ATG", "GTG", "TTG"),
    )


def correct_phases(doubtful: list[Gene], contigs: Contigs) -> list[Gene]:
    """Give each gene the phase that its sequence shows, and return those that changed.

    A short frame is often open by chance, so a stated phase that gives an open frame is replaced
    only by one that gives a complete gene. But if many phases are wrong, the column is taken to be
    wrong throughout, as RAST's is, and each value is mapped to its most common correction.
    """
    framed = [(gene, _frames(gene, contigs)) for gene in doubtful]
    phases = [_best_phase(gene, frames, contigs, None) for gene, frames in framed]
    given = [(gene.phase, new) for gene, new in zip(doubtful, phases, strict=True) if gene.phase]
    corrections = Counter(pair for pair in given if pair[0] != pair[1])
    if corrections.total() >= max(2, _MIN_SHARE_FOR_SYSTEMATIC_ERROR * len(given)):
        usual = {1: 0, 2: 0} | {old: new for (old, new), _ in reversed(corrections.most_common())}
        phases = [
            _best_phase(gene, frames, contigs, usual.get(gene.phase)) for gene, frames in framed
        ]
    changed = []
    for gene, phase in zip(doubtful, phases, strict=True):
        if gene.phase != phase:
            gene.phase = phase
            changed.append(gene)
    return changed


def _frames(gene: Gene, contigs: Contigs) -> list[Frame]:
    frames = [frame_of(gene.parts, phase, contigs, gene.genetic_code or 11) for phase in range(3)]
    return [
        Frame(is_open, has_stop and not gene.partial_end, has_start and not gene.partial_start)
        for is_open, has_stop, has_start in frames
    ]


def _best_phase(gene: Gene, frames: list[Frame], contigs: Contigs, usual_phase: int | None) -> int:
    """`usual_phase` is given if the file's phases are wrong throughout: what this one means."""
    if gene.protein:
        bases = bases_of(gene.parts, contigs)
        for phase in (gene.phase, 0, 1, 2):
            protein = translate(bases[phase:], gene.genetic_code or 11).rstrip("*")
            if protein[1:] == gene.protein[1:]:
                return phase
        return gene.phase
    if frames[0].is_complete:
        return 0
    if frames[gene.phase].is_open and gene.phase_is_given and usual_phase is None:
        return gene.phase
    first, last = gene.parts[0], gene.parts[-1]
    may_lack_start = gene.partial_start or _is_at_edge(first, first.strand == "+", contigs)
    may_lack_stop = gene.partial_end or _is_at_edge(last, last.strand == "-", contigs)
    if not (gene.phase or may_lack_start) and bases_of([first], contigs)[1:3] == "TG":
        return 0  # it starts as a gene does, so any stop inside is the gene's own
    expected = gene.phase if usual_phase is None else usual_phase
    ranked = sorted(
        (
            (frame, phase == expected, phase)
            for phase, frame in enumerate(frames)
            if frame.is_open and (frame.has_stop or may_lack_stop or phase == expected)
        ),
        reverse=True,
    )
    if not ranked or (len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]):
        return expected
    return ranked[0][2]


def _is_at_edge(part: Part, left: bool, contigs: Contigs) -> bool:
    """Whether the known sequence ends within a codon of this side of the part."""
    beside = bases_of([next_codon(part._replace(strand="-" if left else "+"))], contigs)
    return len(beside) < 3 or "N" in beside
