"""The distinct proteins of a store, and the genomes that carry them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from kinloom.errors import DamageError
from kinloom.search.engine import Sequences
from kinloom.search.hits import Numbers
from kinloom.store.ledger import DoneMarkers, as_bytes
from kinloom.store.manifest import Manifest
from kinloom.store.segments import Segments, encode

DIGEST_BYTES = 16


def as_bits(numbers: Numbers) -> int:
    flags = np.zeros(int(numbers.max(initial=0)) + 1, bool)
    flags[numbers] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_numbers(bits: int) -> Numbers:
    packed = np.frombuffer(as_bytes(bits), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def _digest(protein: bytes) -> bytes:
    return hashlib.sha256(protein).digest()[:DIGEST_BYTES]


def _protein_table(numbers: range, proteins: list[bytes]) -> pa.Table:
    """A protein that has been dropped is empty, with a digest that nothing will match."""
    digests = (
        _digest(protein) if protein else number.to_bytes(DIGEST_BYTES)
        for number, protein in zip(numbers, proteins, strict=True)
    )
    letters = pa.array(proteins, pa.large_string())
    return pa.table({"digest": pa.array(digests, pa.binary(DIGEST_BYTES)), "protein": letters})


class Catalogue:
    """What the manifest holds, plus changes that are only in memory until `save`."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._segments = Segments(manifest.homology)
        self._new_proteins: list[bytes] = []
        self._new_genomes: dict[str, pa.Table] = {}
        self._rewritten: dict[int, pa.Table] = {}  # by position among the protein segments

    def __contains__(self, key: str) -> bool:
        return key in self.manifest.genomes or key in self._new_genomes

    def protein_columns(self, name: str) -> Iterator[pa.ChunkedArray]:
        """One for each protein segment."""
        for position, segment in enumerate(self.manifest.proteins):
            rewritten = self._rewritten.get(position)
            yield (self._segments.read(segment, [name]) if rewritten is None else rewritten)[name]

    def digests(self) -> list[bytes]:
        """The digest of each saved protein, in the order of their numbers."""
        return [each for column in self.protein_columns("digest") for each in column.to_pylist()]

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {digest: number for number, digest in enumerate(self.digests())}

    def add(self, key: str, genes: pa.Table) -> None:
        """`genes` has the columns gene_id and protein."""
        proteins = genes["protein"].cast(pa.binary()).to_pylist()
        numbers = []
        for protein in proteins:
            known = len(self._numbers)
            numbers.append(self._numbers.setdefault(_digest(protein), known))
            if numbers[-1] == known:
                self._new_proteins.append(protein)
        self._new_genomes[key] = pa.table(
            {
                "gene_id": genes["gene_id"],
                "sequence": np.array(numbers, np.int32),
                "length": np.array(list(map(len, proteins)), np.int32),
            }
        )

    def forget(self, key: str) -> None:
        del self.manifest.genomes[key], self.manifest.contents[key]

    def numbers_in(self, position: int) -> range:
        *before, own = (segment.rows for segment in self.manifest.proteins[: position + 1])
        return range(sum(before), sum(before) + own)

    def rewrite(self, position: int, proteins: list[str]) -> None:
        """Give a protein segment other content. Numbers stay, and none is ever used again."""
        letters = [protein.encode() for protein in proteins]
        self._rewritten[position] = _protein_table(self.numbers_in(position), letters)
        vars(self).pop("_numbers", None)

    def save(self) -> None:
        for position, table in self._rewritten.items():
            self.manifest.proteins[position] = self._segments.write("proteins", encode(table))
        if self._new_proteins:
            first = self.manifest.protein_count
            numbers = range(first, first + len(self._new_proteins))
            encoded = encode(_protein_table(numbers, self._new_proteins))
            self.manifest.proteins.append(self._segments.write("proteins", encoded))
        for key, table in self._new_genomes.items():
            self.manifest.genomes[key] = self._segments.write("genome", encode(table))
        self.manifest.publish()
        self._new_proteins, self._new_genomes, self._rewritten = [], {}, {}

    def genome(self, key: str) -> pa.Table:
        """Its genes in order: gene_id, sequence (a number) and length."""
        if key in self._new_genomes:
            return self._new_genomes[key]
        return self._segments.read(self.manifest.genomes[key])

    def carried_by(self, genomes: Iterable[pa.Table]) -> int:
        """The set of these genomes' proteins, with one bit for each protein number."""
        flags = np.zeros(self.manifest.protein_count + len(self._new_proteins), bool)
        for genome in genomes:
            flags[genome["sequence"].to_numpy()] = True
        return as_bits(np.flatnonzero(flags))

    def searched_genomes(self, keys: Sequence[str]) -> list[pa.Table]:
        """The tables of genomes whose pairs must all have been searched.

        The ledger is asked, since a manifest from a backup may be older than the done markers.
        """
        genomes = [self.genome(key) for key in keys if key in self]
        if len(genomes) < len(keys) or self.unsearched(self.carried_by(genomes)):
            homology = self.manifest.homology
            DoneMarkers(homology).remove()
            raise DamageError(
                f"{homology} lacks hits that its done markers promised. Run the workflow again, "
                "which searches only what is missing."
            )
        return genomes

    def unsearched(self, sequences: int) -> list[tuple[Numbers, Numbers]]:
        """Queries and targets that cover the pairs of this set that the ledger lacks."""
        missing = self.manifest.ledger.missing(sequences, sequences)
        return [(as_numbers(queries), as_numbers(targets)) for queries, targets in missing]

    def sequences(self) -> Sequences:
        chunks = [chunk for column in self.protein_columns("protein") for chunk in column.chunks]
        joined = pa.concat_arrays([*chunks, pa.array(self._new_proteins, pa.large_string())])
        _, offsets, letters = joined.buffers()
        return Sequences(
            np.frombuffer(letters, np.uint8), np.frombuffer(offsets, np.int64, len(joined) + 1)
        )
