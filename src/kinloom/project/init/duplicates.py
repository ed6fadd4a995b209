"""Finding genomes that were given twice, from digests of their DNA and proteins.

Reads are not compared, since two isolates may be identical. Files are only scanned for their
sequences, because building their genes would take ten times as long.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kinloom.compressed import Source
from kinloom.errors import DataError
from kinloom.genes.checks import sequence_digest, unordered_digest
from kinloom.genes.readers.datasets import genomes_in, is_zip, open_genome
from kinloom.genes.readers.fasta import as_dna, parse_fasta, read_fasta
from kinloom.genes.readers.gff_rows import parse_gff
from kinloom.genes.readers.text import TextFile, format_of, open_text
from kinloom.genes.settings import READER_VERSION
from kinloom.project.init.candidates import RANKS, Candidate, base_name_of, split_accession
from kinloom.store.checksums import examine_changed

# A kind of _REASONS, and a digest or the number in an accession. "proteome" is for a genome given
# as proteins alone, and "translations" for the proteins of one that has DNA.
_Key = tuple[str, str]
_OTHER_DATABASE = {"GCA": "GCF", "GCF": "GCA"}
_REASONS = {
    "dna": "it has the same DNA as {}",
    "proteome": "it has the same proteins as {}",
    "translations": "it has the same proteins as {}",
    "GCA": "it is the RefSeq copy of {}",
    "GCF": "it is the GenBank original of {}",
}

FINGERPRINT_CACHE = Path(f"work/fingerprints-{READER_VERSION}.json")
PRODUCT_CHARACTERS = 40  # GenBank wraps longer ones

_SEQUENCE_START = re.compile(r"\n(?:ORIGIN|SQ ).*")
_PRODUCT = re.compile(r'/product="([^"\n]*)')
_TRANSLATION = re.compile(r'/translation="([^"]*)"')
_NOT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalpha())


class Fingerprint(NamedTuple):
    dna: str | None = None
    proteins: tuple[str, ...] = ()  # digests with and without repeats, which RefSeq's FASTA omits
    products: int = 0  # distinct ones: a measure of how well it is annotated


class Duplicate(NamedTuple):
    candidates: list[Candidate]
    original: Candidate
    reason: str  # with {} for the name of the genome that stays


def _to_fingerprint(candidates: list[Candidate]) -> Iterator[Candidate]:
    """A genome's best candidate and, if that is a proteome, the assembly that came with it."""
    for candidate in candidates:
        if candidate.files:
            yield candidate
        if "proteins" not in candidate.files:
            return


def _fingerprint_for(genomes: dict[str, Fingerprint], accession: str) -> Fingerprint:
    """A config may name a zip's genome without its version, or as GCA for GCF."""
    number = split_accession(accession)[1]
    fitting = (found for name, found in genomes.items() if not name or number in name)
    return genomes.get(accession) or next(fitting, Fingerprint())


class _Genome:
    """It is a duplicate if one of its `duplicate_keys` is among another genome's `keys`."""

    def __init__(
        self, candidates: list[Candidate], by_file: dict[Path, dict[str, Fingerprint]]
    ) -> None:
        self.candidates, best = candidates, candidates[0]
        found = [
            _fingerprint_for(by_file[path], candidate.accession)
            for candidate in _to_fingerprint(candidates)
            for path in candidate.paths
        ]
        dna = [("dna", each.dna) for each in found if each.dna][:1]
        proteins = [digest for each in found for digest in each.proteins]
        self.keys: list[_Key] = list(dna)
        self.duplicate_keys: list[_Key] = list(dna)
        if dna:  # isolates with other DNA are two, even if their proteins are the same
            self.keys += [("translations", digest) for digest in proteins]
            self.duplicate_keys += [("proteome", digest) for digest in proteins]
        elif proteins:
            self.keys.append(("proteome", proteins[0]))
            self.duplicate_keys += [("proteome", proteins[0]), ("translations", proteins[0])]

        # RefSeq may drop a contig of the assembly that it copies, so compare accessions too.
        database, number = split_accession(best.accession or base_name_of(best.paths[0])[0])
        if number and best.files:
            self.keys.append((database, number))
            self.duplicate_keys.append((_OTHER_DATABASE[database], number))
        products = sum(each.products for each in found)
        kind = max(best.rank, RANKS["GTF"])  # one format of annotation is as good as another
        self.preference = kind, database != "GCF", -products, best.rank, len(best.base_name)


def find_duplicates(
    new: Sequence[list[Candidate]], present: Sequence[Candidate], cache: Path | None
) -> list[Duplicate]:
    """The new genomes that repeat one of the project, or a new one that is better annotated."""
    new = [candidates for candidates in new if candidates[0].files]
    if not new or len(new) + len(present) < 2:
        return []
    old = [[candidate] for candidate in present]
    compared = [each for group in (*old, *new) for each in _to_fingerprint(group)]
    by_file = _fingerprints({path for each in compared for path in each.paths}, cache)
    owners = {key: group[0] for group in reversed(old) for key in _Genome(group, by_file).keys}
    genomes = [_Genome(group, by_file) for group in new]
    duplicates = []
    for genome in sorted(genomes, key=lambda each: each.preference):
        owner = genome.candidates[0]
        if shared := next((key for key in genome.duplicate_keys if key in owners), None):
            owner = owners[shared]
            duplicates.append(Duplicate(genome.candidates, owner, _REASONS[shared[0]]))
        for key in genome.keys:
            owners.setdefault(key, owner)
    return duplicates


def _fingerprints(paths: Iterable[Path], cache: Path | None) -> dict[Path, dict[str, Fingerprint]]:
    """By file, and by accession within a zip. A file that cannot be read has none."""
    return {
        path: {accession: Fingerprint(*values) for accession, values in json.loads(text).items()}
        for path, text in examine_changed(paths, _fingerprint_json, cache).items()
    }


def _fingerprint_json(path: Path) -> str:
    try:
        if is_zip(path):
            return json.dumps(dict(_fingerprint_zip(path)))
        return json.dumps({"": _fingerprint_file(path)})
    except (DataError, OSError):  # the run will say what is wrong with it
        return "{}"


def _fingerprint_zip(path: Path) -> Iterator[tuple[str, Fingerprint]]:
    for accession, kind in genomes_in(path).items():
        with open_genome(path, kind, accession) as members:
            source = members.annotation or members.proteins
            found = _fingerprint_file(source) if source else Fingerprint()
            if not found.dna:
                contigs = (each for file in members.assembly for each in read_fasta(file).sequences)
                found = found._replace(dna=sequence_digest(contigs))
        yield accession, found


def _fingerprint_file(path: Source) -> Fingerprint:
    with open_text(path) as text:
        line = next((line for line in text.lines() if not line.startswith(("#", ";"))), "")
        text.put_back(line)
        found = format_of(line.lstrip(" "))
        if found in ("GenBank", "EMBL"):
            return _fingerprint_flat_file(text)
        if found == "FASTA":
            fasta = parse_fasta(text, None)
            if fasta.alphabet == "protein":
                return Fingerprint(proteins=_protein_digests(fasta.sequences))
            return Fingerprint(sequence_digest(fasta.sequences))
        gff = parse_gff(text, with_fasta=True)
    return Fingerprint(
        sequence_digest(gff.fasta.sequences if gff.fasta else []),
        products=_count_distinct(row.attributes.get("product", "") for row in gff.coding),
    )


def _fingerprint_flat_file(text: TextFile) -> Fingerprint:
    contigs, proteins, products = [], [], []
    for record in filter(str.strip, _records(text)):
        features, *sequence = _SEQUENCE_START.split(record, 1)
        contigs.append(as_dna(_letters("".join(sequence))))
        proteins += [_letters(each.replace("\nFT", "")) for each in _TRANSLATION.findall(features)]
        products += _PRODUCT.findall(features)
    return Fingerprint(
        sequence_digest(contigs), _protein_digests(proteins), _count_distinct(products)
    )


def _records(text: TextFile) -> Iterator[str]:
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
    decoded = [protein.decode() for protein in proteins]
    return (unordered_digest(decoded), unordered_digest(set(decoded))) if decoded else ()


def _count_distinct(products: Iterable[str]) -> int:
    return len({product[:PRODUCT_CHARACTERS] for product in products if product})
