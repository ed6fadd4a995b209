"""What a file's sequences hash to. Genes are not built, which would take ten times as long."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kinloom.compressed import Source
from kinloom.errors import DataError
from kinloom.genes.datasets import genomes_in, is_zip, open_genome
from kinloom.genes.digests import protein_digest, sequence_digest
from kinloom.genes.fasta import as_dna, parse_fasta, read_fasta
from kinloom.genes.gff3 import parse_gff3
from kinloom.genes.model import Contig, Gene
from kinloom.genes.settings import READER_VERSION
from kinloom.genes.text import Text, format_of, open_text
from kinloom.store.checksums import examine_changed

MEMORY = Path(f"work/fingerprints-{READER_VERSION}.json")
PRODUCT_CHARACTERS = 40  # GenBank wraps longer ones

_SEQUENCE_START = re.compile(r"\n(?:ORIGIN|SQ ).*")
_PRODUCT = re.compile(r'/product="([^"\n]*)')
_TRANSLATION = re.compile(r'/translation="([^"]*)"')
_NOT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalpha())


class Fingerprint(NamedTuple):
    dna: str | None = None
    proteins: tuple[str, ...] = ()  # of all, and of the distinct ones, as RefSeq's FASTA has them
    products: int = 0  # distinct ones: a measure of how well it is annotated


def fingerprints(paths: Iterable[Path], memory: Path | None) -> dict[Path, dict[str, Fingerprint]]:
    """By file, and by accession within a zip. A file that cannot be read has none."""
    return {
        path: {accession: Fingerprint(*values) for accession, values in json.loads(text).items()}
        for path, text in examine_changed(paths, _examine, memory).items()
    }


def dna_digest(sequences: Iterable[bytes]) -> str | None:
    return sequence_digest({str(at): Contig(len(each), each) for at, each in enumerate(sequences)})


def _examine(path: Path) -> str:
    try:
        return json.dumps(dict(_of_zip(path)) if is_zip(path) else {"": _of_file(path)})
    except (DataError, OSError):  # the run will say what is wrong with it
        return "{}"


def _of_zip(path: Path) -> Iterator[tuple[str, Fingerprint]]:
    for genome in genomes_in(path):
        with open_genome(path, genome.kind, genome.accession) as members:
            source = members.annotation or members.proteins
            found = _of_file(source) if source else Fingerprint()
            if not found.dna:
                contigs = (each for file in members.assembly for each in read_fasta(file).sequences)
                found = found._replace(dna=dna_digest(contigs))
        yield genome.accession, found


def _of_file(path: Source) -> Fingerprint:
    with open_text(path) as text:
        line = next((line for line in text.lines() if not line.startswith(("#", ";"))), "")
        text.put_back(line)
        found = format_of(line.lstrip(" "))
        if found in ("GenBank", "EMBL"):
            return _of_flat_file(text)
        if found == "FASTA":
            fasta = parse_fasta(text, None)
            if fasta.alphabet == "protein":
                return Fingerprint(proteins=_protein_digests(fasta.sequences))
            return Fingerprint(dna_digest(fasta.sequences))
        gff = parse_gff3(text, with_fasta=True)
    return Fingerprint(
        dna_digest(gff.fasta.sequences if gff.fasta else []),
        products=_count_distinct(row.attributes.get("product", "") for row in gff.coding),
    )


def _of_flat_file(text: Text) -> Fingerprint:
    contigs, proteins, products = [], [], []
    for record in filter(str.strip, _records(text)):
        features, *sequence = _SEQUENCE_START.split(record, 1)
        contigs.append(as_dna(_letters("".join(sequence))))
        proteins += [_letters(each.replace("\nFT", "")) for each in _TRANSLATION.findall(features)]
        products += _PRODUCT.findall(features)
    return Fingerprint(dna_digest(contigs), _protein_digests(proteins), _count_distinct(products))


def _records(text: Text) -> Iterator[str]:
    pieces: list[str] = []
    for block in text.blocks():
        first, *others = ("\n" + block).split("\n//")
        pieces.append(first[1:])
        for other in others:
            yield "".join(pieces)
            pieces = [other]
    yield "".join(pieces)


def _letters(text: str) -> bytes:
    return text.encode().translate(None, _NOT_LETTERS).upper()


def _protein_digests(proteins: list[bytes]) -> tuple[str, ...]:
    genes = [Gene([], protein=protein.decode()) for protein in proteins]
    distinct = list({gene.protein: gene for gene in genes}.values())
    return (protein_digest(genes), protein_digest(distinct)) if genes else ()


def _count_distinct(products: Iterable[str]) -> int:
    return len({product[:PRODUCT_CHARACTERS] for product in products if product})
