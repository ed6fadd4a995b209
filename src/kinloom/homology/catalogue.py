"""The distinct proteins of a store, and the genomes that carry them."""

import hashlib
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa

from kinloom.errors import StoreError
from kinloom.homology.ledger import as_bits, as_numbers
from kinloom.homology.manifest import Manifest
from kinloom.homology.segments import Segments, encode
from kinloom.search.hits import Numbers
from kinloom.search.sequences import Sequences

DIGEST_BYTES = 16


def _digest(protein: bytes) -> bytes:
    return hashlib.sha256(protein).digest()[:DIGEST_BYTES]


class Catalogue:
    """What the manifest holds, plus genomes added in memory until `save`."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._segments = Segments(manifest.homology)
        self._new_proteins: list[bytes] = []
        self._new_genomes: dict[str, pa.Table] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._manifest.genomes or key in self._new_genomes

    def digests(self) -> list[bytes]:
        """Of the saved proteins, by number."""
        tables = (self._segments.read(part, ["digest"]) for part in self._manifest.proteins)
        return [digest for table in tables for digest in table["digest"].to_pylist()]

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

    def save(self) -> None:
        if self._new_proteins:
            digests = pa.array(map(_digest, self._new_proteins), pa.binary(DIGEST_BYTES))
            letters = pa.array(self._new_proteins, pa.large_string())
            encoded = encode(pa.table({"digest": digests, "protein": letters}))
            self._manifest.proteins.append(self._segments.write("proteins", encoded))
        for key, table in self._new_genomes.items():
            self._manifest.genomes[key] = self._segments.write("genome", encode(table))
        self._manifest.publish()
        self._new_proteins, self._new_genomes = [], {}

    def genome(self, key: str) -> pa.Table:
        """Its genes in order: gene_id, sequence (a number) and length."""
        if key in self._new_genomes:
            return self._new_genomes[key]
        return self._segments.read(self._manifest.genomes[key])

    def carried_by(self, genomes: Iterable[pa.Table]) -> int:
        flags = np.zeros(self._manifest.protein_count + len(self._new_proteins), bool)
        for genome in genomes:
            flags[genome["sequence"].to_numpy()] = True
        return as_bits(np.flatnonzero(flags))

    def searched_genomes(self, keys: list[str]) -> list[pa.Table]:
        """A receipt says that they are, but the manifest may have been restored from before it."""
        genomes = [self.genome(key) for key in keys if key in self]
        if len(genomes) < len(keys) or self.unsearched(self.carried_by(genomes)):
            homology = self._manifest.homology
            raise StoreError(
                f"{homology} lacks hits that its receipts promise. Delete {homology / 'receipts'} "
                "and run the workflow, which searches only what is missing."
            )
        return genomes

    def unsearched(self, sequences: int) -> list[tuple[Numbers, Numbers]]:
        missing = self._manifest.ledger.missing(sequences, sequences)
        return [(as_numbers(queries), as_numbers(targets)) for queries, targets in missing]

    def sequences(self) -> Sequences:
        chunks = [
            chunk
            for segment in self._manifest.proteins
            for chunk in self._segments.read(segment, ["protein"])["protein"].chunks
        ]
        joined = pa.concat_arrays([*chunks, pa.array(self._new_proteins, pa.large_string())])
        _, offsets, letters = joined.buffers()
        return Sequences(
            np.frombuffer(letters, np.uint8), np.frombuffer(offsets, np.int64, len(joined) + 1)
        )
