"""What the sequence says of a reading frame, for when an annotation is silent or wrong."""

from collections import Counter
from typing import NamedTuple

from Bio.Data import CodonTable
from Bio.Seq import reverse_complement

from kinloom.genes import limits
from kinloom.genes.codons import translate
from kinloom.genes.model import Contig, Gene, Part

# For use before the code is known: its stops are stops in nearly every genome.
LENIENT_CODE = 4
_STOPS = ("TAA", "TAG", "TGA")
_OVERRULED_IN_A_WRONG_COLUMN = 0.25  # of the genes with a phase of 1 or 2


class Frame(NamedTuple):
    """The greater of two frames is the likelier."""

    is_open: bool  # no stop codon inside
    has_stop: bool  # as its last codon, or the next
    has_start: bool


CLOSED = Frame(False, False, False)


def bases_of(parts: list[Part], contigs: dict[str, Contig]) -> str:
    pieces = []
    for part in parts:
        piece = (contigs[part.contig].bases or b"")[max(0, part.start - 1) : part.end].decode()
        pieces.append(piece if part.strand == "+" else reverse_complement(piece))
    return "".join(pieces)


def ends_in_stop(parts: list[Part], contigs: dict[str, Contig]) -> bool:
    last = parts[-1]
    start = last.end - 2 if last.strand == "+" else last.start
    codon = bases_of([last._replace(start=start, end=start + 2)], contigs)
    return sum(part.length for part in parts) % 3 == 0 and codon in _STOPS


def next_codon(last: Part) -> Part:
    start = last.end + 1 if last.strand == "+" else last.start - 3
    return last._replace(start=start, end=max(0, start + 2))


def cut_at_origin(part: Part, length: int) -> list[Part]:
    """GFF3 writes a place across the origin with positions past the contig's end."""
    if part.end <= length:
        return [part]
    if part.start > length:
        return [part._replace(start=part.start - length, end=part.end - length)]
    halves = [part._replace(end=length), part._replace(start=1, end=part.end - length)]
    return halves if part.strand == "+" else halves[::-1]


def frame_of(parts: list[Part], phase: int, contigs: dict[str, Contig], code: int) -> Frame:
    if sum(part.length for part in parts) > limits.CDS_BASES:
        return CLOSED
    bases = bases_of(parts, contigs)[phase:]
    spare = len(bases) % 3
    if "*" in translate(bases[: len(bases) - spare], code)[:-1]:
        return CLOSED
    table = CodonTable.unambiguous_dna_by_id[code]
    stops = _STOPS if code == LENIENT_CODE else table.stop_codons
    after = bases_of([next_codon(parts[-1])], contigs)
    return Frame(
        True,
        not spare and (bases[-3:] in stops or after in stops),
        not phase and bases[:3] in ("ATG", "GTG", "TTG"),
    )


def correct_phases(doubtful: list[Gene], contigs: dict[str, Contig]) -> list[Gene]:
    """Give each gene the phase that its sequence shows, and return those that changed.

    A short frame is often open by chance, so an open one yields only to a whole gene, unless
    the other genes show that the file means something else by its phases.
    """
    judged = [(gene, _frames(gene, contigs)) for gene in doubtful]
    phases = [_best_phase(gene, frames, contigs, None) for gene, frames in judged]
    given = [(gene.phase, new) for gene, new in zip(doubtful, phases, strict=True) if gene.phase]
    overruled = Counter(pair for pair in given if pair[0] != pair[1])
    if overruled.total() >= max(2, _OVERRULED_IN_A_WRONG_COLUMN * len(given)):
        meant = {1: 0, 2: 0} | {old: new for (old, new), _ in reversed(overruled.most_common())}
        phases = [
            _best_phase(gene, frames, contigs, meant.get(gene.phase)) for gene, frames in judged
        ]
    changed = []
    for gene, phase in zip(doubtful, phases, strict=True):
        if gene.phase != phase:
            gene.phase = phase
            changed.append(gene)
    return changed


def _frames(gene: Gene, contigs: dict[str, Contig]) -> list[Frame]:
    frames = [frame_of(gene.parts, phase, contigs, gene.genetic_code or 11) for phase in range(3)]
    return [
        Frame(is_open, has_stop and not gene.partial_end, has_start and not gene.partial_start)
        for is_open, has_stop, has_start in frames
    ]


def _best_phase(
    gene: Gene, frames: list[Frame], contigs: dict[str, Contig], meant: int | None
) -> int:
    """`meant` is what the gene's phase stands for elsewhere in the file, if that is another."""
    if gene.protein:
        bases = bases_of(gene.parts, contigs)
        for phase in (gene.phase, 0, 1, 2):
            codons = bases[phase : len(bases) - (len(bases) - phase) % 3]
            if translate(codons, gene.genetic_code or 11).rstrip("*")[1:] == gene.protein[1:]:
                return phase
        return gene.phase
    if all(frames[0]):
        return 0
    if frames[gene.phase].is_open and gene.phase_is_given and meant is None:
        return gene.phase
    first, last = gene.parts[0], gene.parts[-1]
    may_lack_start = gene.partial_start or _is_at_edge(first, first.strand == "+", contigs)
    may_lack_stop = gene.partial_end or _is_at_edge(last, last.strand == "-", contigs)
    if not (gene.phase or may_lack_start) and bases_of([first], contigs)[1:3] == "TG":
        return 0  # it starts as a gene does, so any stop inside is the gene's own
    expected = gene.phase if meant is None else meant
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


def _is_at_edge(part: Part, left: bool, contigs: dict[str, Contig]) -> bool:
    """Whether the known sequence ends within a codon of this side of the part."""
    beside = bases_of([next_codon(part._replace(strand="-" if left else "+"))], contigs)
    return len(beside) < 3 or "N" in beside
