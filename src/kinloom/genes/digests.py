"""Digests by which the same genome is known again, whatever its names and order."""

from collections.abc import Iterable
from hashlib import sha256

from kinloom.genes.model import Contig, Gene

_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBVDH", b"TGCAYRMKVBHD")


def sequence_digest(contigs: dict[str, Contig]) -> str | None:
    """None unless every contig has its sequence."""
    sequences = [contig.bases for contig in contigs.values() if contig.bases]
    if not sequences or len(sequences) < len(contigs):
        return None
    strands = (min(bases, bases.translate(_COMPLEMENT)[::-1]) for bases in sequences)
    return _of_multiset(sha256(strand).hexdigest() for strand in strands)


def protein_digest(genes: list[Gene]) -> str:
    return _of_multiset(gene.protein for gene in genes)


def _of_multiset(items: Iterable[str]) -> str:
    return sha256("\n".join(sorted(items)).encode()).hexdigest()
