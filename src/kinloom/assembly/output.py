"""The result files: FASTA, GFA 1 and the figures that describe a set of sequences."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kinloom.assembly.contigs import Contig, Scaffold
from kinloom.assembly.job import Facts
from kinloom.assembly.unitigs import Unitigs

LETTERS = bytes.maketrans(bytes(range(4)), b"ACGT")
LINE_LENGTH = 80


def letters(bases: np.ndarray) -> str:
    return bases.tobytes().translate(LETTERS).decode()


def scaffold_letters(scaffold: Scaffold) -> str:
    gaps = [*scaffold.gaps, 0]
    return "".join(letters(c.bases) + "N" * n for c, n in zip(scaffold.contigs, gaps, strict=True))


def write_fasta(path: Path, kind: str, scaffolds: Sequence[Scaffold]) -> None:
    with path.open("w") as stream:
        for number, scaffold in enumerate(scaffolds, 1):
            sequence, contigs = scaffold_letters(scaffold), scaffold.contigs
            known = sum(len(contig.bases) for contig in contigs)
            depth = sum(contig.depth * len(contig.bases) for contig in contigs) / known
            circular = " circular=true" if contigs[0].is_circle else ""
            stream.write(f">{kind}_{number} length={len(sequence)} depth={depth:.1f}{circular}\n")
            starts = range(0, len(sequence), LINE_LENGTH)
            stream.writelines(sequence[start : start + LINE_LENGTH] + "\n" for start in starts)


def _segment(strand: int, separator: str = "") -> str:
    return f"{(strand >> 1) + 1}{separator}{'+-'[strand & 1]}"


def _gfa_lines(graph: Unitigs, contigs: Sequence[Contig]) -> Iterator[tuple[object, ...]]:
    yield "H", "VN:Z:1.0"
    for edge, count in enumerate(graph.edges.counts.tolist()):
        tags = f"DP:f:{graph.depths[2 * edge]:.2f}", f"KC:i:{count}"
        yield "S", edge + 1, letters(graph.sequence(2 * edge)), *tags
    for source, target in np.column_stack(graph.links()).tolist():
        yield "L", _segment(source, "\t"), _segment(target, "\t"), f"{graph.k - 1}M"
    for number, contig in enumerate(contigs, 1):
        for part, path in enumerate(contig.paths, 1):
            name = f"contig_{number}" + (f".{part}" if len(contig.paths) > 1 else "")
            yield "P", name, ",".join(map(_segment, path)), "*"


def write_gfa(path: Path, graph: Unitigs, contigs: Sequence[Contig]) -> None:
    with path.open("w") as stream:
        stream.writelines("\t".join(map(str, line)) + "\n" for line in _gfa_lines(graph, contigs))


def length_summary(lengths: Sequence[int]) -> Facts:
    """`lengths` descend."""
    half = int(np.searchsorted(np.cumsum(lengths), sum(lengths) / 2))
    return {
        "count": len(lengths),
        "bases": sum(lengths),
        "longest": lengths[0],
        "n50": lengths[half],
        "l50": half + 1,
    }
