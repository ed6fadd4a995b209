"""Alignments of single-copy groups, one by one and concatenated for IQ-TREE."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyfamsa
from scoring_matrices import ScoringMatrix

from kinloom.errors import UsageError
from kinloom.files import atomic
from kinloom.orthology.groups import Orthogroups

MIN_GENOMES = 2
_STANDARD_RESIDUES = bytes.maketrans(b"UOJ", b"CKL")  # to those that FAMSA and tree programs know


def _pfasum43() -> ScoringMatrix:
    """PFASUM43, on which newer FAMSA bases its default. It aligns better than the older MIQS."""
    alphabet = "ARNDCQEGHILKMFPSTWYVBZX*"  # FAMSA wants a stop, though no protein has one
    scores, letters = ScoringMatrix.from_name("PFASUM43"), alphabet.replace("*", "X")
    return ScoringMatrix([[scores[row, column] for column in letters] for row in letters], alphabet)


_MATRIX = _pfasum43()


def align(proteins: list[bytes]) -> list[bytes]:
    """Distinct proteins are aligned once and in sorted order, so the input order has no effect."""
    distinct = sorted(set(proteins))
    sequences = [
        pyfamsa.Sequence(b"%d" % number, protein.translate(_STANDARD_RESIDUES))
        for number, protein in enumerate(distinct)
    ]
    rows = pyfamsa.Aligner(threads=1, scoring_matrix=_MATRIX).align(sequences)
    aligned = {distinct[int(row.id)]: row.sequence for row in rows}
    return [aligned[protein] for protein in proteins]


def _write_fasta(path: Path, records: Iterable[tuple[str, bytes]]) -> None:
    with path.open("wb") as file:
        file.writelines(b">%s\n%s\n" % (name.encode(), row) for name, row in records)


def _single_copies(groups: Orthogroups, occupancy: float) -> np.ndarray:
    """The single-copy genes, sorted by group, of the groups that reach this occupancy."""
    entry_of_gene = np.repeat(np.arange(len(groups.copies)), groups.copies)
    genes = np.argsort(groups.group_of_gene, kind="stable")[groups.copies[entry_of_gene] == 1]
    counts = np.bincount(groups.group_of_gene[genes], minlength=len(groups.labels))
    enough = (100 * counts >= occupancy * len(groups.names)) & (counts >= MIN_GENOMES)
    if not enough.any():
        raise UsageError(
            f"no group of `{groups.inputs.request.subset}` has exactly one gene in {occupancy:g}% "
            f"of the genomes and in two or more; the best has that in {counts.max()} of "
            f"{len(groups.names)}. Lower --occupancy."
        )
    return genes[enough[groups.group_of_gene[genes]]]


def write_alignments(groups: Orthogroups, occupancy: float, folder: Path, threads: int) -> int:
    """Returns how many groups. A genome with no gene or several in a group has gaps there."""
    genes = _single_copies(groups, occupancy)
    proteins = groups.read_some(genes, "protein")["protein"].cast("large_binary").combine_chunks()
    starts = np.flatnonzero(np.diff(groups.group_of_gene[genes], prepend=-1))
    spans = list(map(slice, starts, [*starts[1:], len(genes)]))
    joined, partitions = [bytearray() for _ in groups.names], []
    with atomic(folder) as draft, ThreadPoolExecutor(threads) as pool:
        (draft / "groups").mkdir(parents=True)
        alignments = pool.map(lambda span: align(proteins[span].to_pylist()), spans)
        for span, rows in zip(spans, alignments, strict=True):
            label = groups.labels[groups.group_of_gene[genes[span.start]]]
            by_genome = dict(zip(groups.genome_of_gene[genes[span]].tolist(), rows, strict=True))
            named = ((groups.names[genome], row) for genome, row in by_genome.items())
            _write_fasta(draft / "groups" / f"{label}.faa", named)
            before, gaps = len(joined[0]), b"-" * len(rows[0])
            partitions.append(f"  charset {label} = {before + 1}-{before + len(gaps)};\n")
            for genome, row in enumerate(joined):
                row += by_genome.get(genome, gaps)
        # IQ-TREE refuses a sequence of nothing but gaps.
        records = zip(groups.names, map(bytes, joined), strict=True)
        _write_fasta(draft / "concatenated.faa", (each for each in records if each[1].strip(b"-")))
        (draft / "partitions.nex").write_text(f"#nexus\nbegin sets;\n{''.join(partitions)}end;\n")
    return len(partitions)
