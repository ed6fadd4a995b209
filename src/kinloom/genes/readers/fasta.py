"""Protein and nucleotide FASTA. Imports stay light, because every search starts here."""

import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from kinloom.compressed import Source
from kinloom.errors import DataError
from kinloom.genes import limits
from kinloom.genes.readers.text import FIRST_CONTENT_LINE, TextFile, excerpt, format_of, open_text

Alphabet = Literal["protein", "nucleotide"]

_BASES = b"ACGTUN"
_AMBIGUOUS_BASES = b"RYSWKMBDHV"
NUCLEOTIDES = _BASES + _AMBIGUOUS_BASES + b"X"
_IGNORED = (string.whitespace + "-.~").encode()  # white space and gaps
_INVALID = b"!"
# For bytes.translate: letters become upper-case, ? becomes X, and all else but * becomes _INVALID.
_CLEAN = bytes(
    ord(letter.upper())
    if letter in string.ascii_letters + "*"
    else ord("X" if letter == "?" else "!")
    for letter in map(chr, range(256))
)
_AS_DNA = bytes.maketrans(b"UX", b"TN")

_HEADER_START = re.compile(r"\n[ \t]*>")
# Comment lines, the position numbers of GenBank and EMBL listings, and spaces from web pages.
_NOT_SEQUENCE = re.compile(
    r"^[ \t]*(?:[;#].*|//$|\d+(?=[ \t]+[A-Za-z]))|(?<=[ \t])\d+$|[\xa0\u200b]", re.M
)
_LONG_RUN_OF_BASES = re.compile(rb"[%s]{20,}" % NUCLEOTIDES)
# What BioMart, scripts and spreadsheets write for a gene that has no protein.
_PLACEHOLDER = re.compile(
    r"\s*(?:(?:protein |peptide )?sequence (?:is )?(?:un|not )available|not? [a-z ]+|unavailable"
    r"|none|null|nan|#?n/?a|unknown|missing|pseudo(?:gene)?|undefined"
    r"|true|false|deleted|failed|empty|nil|invalid|withdrawn)\.?\s*",
    re.I,
)
_MAX_PLACEHOLDER_CHARACTERS = 80
# A few words on one line, unless they start with M and are a peptide, whole or in blocks of ten.
_WORDS = re.compile(r"\s*+(?!m(?:\w{9} |\w*\.?\s*$))[a-z]{1,20}(?: [a-z]{1,20})*\.?\s*", re.I)
_ENDS_IN_SEQUENCE = re.compile(r'(?:\t"?[A-Z]{5,}+|[\t ,;]"?[A-Za-z]{30,}+)[A-Z*]*+[",;\s]*+$')
_MAX_LETTERS_OF_WORDS = 40
_MIN_LETTERS_TO_DETECT = 10


@dataclass
class Fasta:
    """Records in file order. IDs are as given, so they may repeat."""

    ids: list[str]
    descriptions: list[str]
    sequences: list[bytes]  # upper-case A-Z, never empty; nucleotides have T for U and N for X
    alphabet: Alphabet
    skipped: list[tuple[str, str]] = field(default_factory=list)  # each with its ID and reason
    inner_stops: list[int] = field(default_factory=list)  # per sequence, the stops that became X

    def keep(self, indices: list[int]) -> None:
        self.ids = [self.ids[index] for index in indices]
        self.descriptions = [self.descriptions[index] for index in indices]
        self.sequences = [self.sequences[index] for index in indices]
        self.inner_stops = [self.inner_stops[index] for index in indices]


def concatenate(fastas: list[Fasta]) -> Fasta:
    whole = Fasta([], [], [], fastas[0].alphabet)
    for fasta in fastas:
        whole.ids += fasta.ids
        whole.descriptions += fasta.descriptions
        whole.sequences += fasta.sequences
        whole.skipped += fasta.skipped
        whole.inner_stops += fasta.inner_stops
    return whole


def read_fasta(path: Source, alphabet: Alphabet | None = None) -> Fasta:
    with open_text(path) as text:
        return parse_fasta(text, alphabet)


def parse_fasta(
    text: TextFile, alphabet: Alphabet | None, *, embedded: Iterable[str] | None = None
) -> Fasta:
    """Read the rest of `text`, which must hold at least one sequence.

    If `embedded` is given, read those blocks instead. They are the ##FASTA section of a GFF3 file,
    which may be empty, and in which proteins are ignored.
    """
    fasta = Fasta([], [], [], "protein")
    line_numbers, openings = [], []
    for line_number, header, opening, letters in _records(
        text, embedded or text.blocks(), alphabet
    ):
        if not letters and _ENDS_IN_SEQUENCE.search(header):
            raise text.error(
                "the sequence is on the header's line, after a tab or another separator, as a "
                "spreadsheet saves it. Put a line break before each sequence.",
                line_number,
            )
        record_id, description = _split_header(text, line_number, header)
        if embedded and _is_protein(letters):
            continue
        if sequence := without_stops(letters):
            fasta.inner_stops.append(letters.count(b"*", 0, len(sequence)))
            fasta.ids.append(record_id)
            fasta.descriptions.append(description)
            fasta.sequences.append(sequence)
            line_numbers.append(line_number)
            openings.append(opening)
        else:
            fasta.skipped.append((record_id, "empty sequence"))
    if embedded and not fasta.ids:
        return fasta
    if not fasta.ids:
        raise DataError(f"{text.path}: there are no sequences in it. Check that it is complete.")

    fasta.alphabet = _detect_alphabet(fasta.sequences, alphabet)
    if alphabet and fasta.alphabet != alphabet:
        raise _wrong_alphabet(text, alphabet)
    for index, sequence in enumerate(fasta.sequences):
        if fasta.alphabet == "protein":
            if len(sequence) > limits.MAX_PROTEIN_RESIDUES:
                raise _too_long(text, line_numbers[index], "protein")
        elif invalid := sequence.translate(None, NUCLEOTIDES):
            raise text.error(
                f"{excerpt(fasta.ids[index])} holds {chr(invalid[0])!r}, which is no nucleotide. "
                "Correct or remove that record.",
                line_numbers[index],
            )
        else:
            fasta.sequences[index] = as_dna(sequence)
    if fasta.alphabet == "protein":
        _skip_non_proteins(fasta, openings)
    return fasta


def clean_letters(raw: str) -> bytes | None:
    """Upper-case letters and stops, without gaps or spaces; None if `raw` holds anything else."""
    letters = raw.encode().translate(_CLEAN, _IGNORED)
    return None if _INVALID in letters else letters


def without_stops(letters: bytes) -> bytes:
    """Drop the final stop, and write inner ones as X."""
    return letters.rstrip(b"*").replace(b"*", b"X")


def as_dna(letters: bytes) -> bytes:
    return letters.translate(_AS_DNA)


def check_id(text: TextFile, line_number: int, given: str) -> None:
    if len(given) > limits.MAX_ID_CHARACTERS:
        problem = f"is over the limit of {limits.MAX_ID_CHARACTERS:,} characters. Shorten it."
    elif "\ufffd" in given or not given.isprintable():
        problem = "holds a control character or is not UTF-8. Rename it, or save the file as UTF-8."
    else:
        return
    raise text.error(f"the ID {excerpt(given)} {problem}", line_number)


def _records(
    text: TextFile, blocks: Iterable[str], alphabet: Alphabet | None
) -> Iterator[tuple[int, str, str, bytes]]:
    """Yield each record's line number, header, first characters as typed, and letters.

    Limits are checked as the records arrive.
    """
    header, header_line, opening = None, 0, ""
    pieces: list[bytes] = []
    length = total = count = 0
    line_number = text.line_number + 1
    at_line_start = True
    for block in blocks:
        line_number -= at_line_start
        continued, *started = _HEADER_START.split("\n" + block if at_line_start else block)
        at_line_start = block.endswith("\n")
        if header is None:
            _check_preamble(text, line_number, continued)
        else:
            pieces.append(_letters(text, line_number, continued, alphabet))
            length += len(pieces[-1])
            opening = (opening + continued)[:_MAX_PLACEHOLDER_CHARACTERS]
        line_number += continued.count("\n")
        for record in started:
            if header is not None:
                total += length
                yield header_line, header, opening, b"".join(pieces)
            header, _, body = record.partition("\n")
            opening = body[:_MAX_PLACEHOLDER_CHARACTERS]
            header_line = line_number + 1
            pieces = [_letters(text, header_line + 1, body, alphabet)]
            length = len(pieces[0])
            line_number = header_line + record.count("\n")
            if len(header) > limits.MAX_LINE_CHARACTERS:
                raise text.error(
                    f"the header is over the limit of {limits.MAX_LINE_CHARACTERS:,} characters. "
                    "Check that this is the right file.",
                    header_line,
                )
        count += len(started)
        if length > limits.MAX_PROTEIN_RESIDUES + 1:
            _check_long_record(text, header_line, pieces, length, alphabet)
        text.check_size(count, total + length)
    if header is not None:
        yield header_line, header, opening, b"".join(pieces)


def _check_preamble(text: TextFile, line_number: int, preamble: str) -> None:
    if found := FIRST_CONTENT_LINE.search(preamble):
        other = format_of(found[1])
        raise text.error(
            f"this is {other}, not FASTA. Give a FASTA file here; annotations go under "
            "`annotation`, and FASTQ under `reads`."
            if other
            else f"expected a FASTA header, which starts with '>', but found {excerpt(found[1])}. "
            "Check that this is the right file.",
            line_number + preamble.count("\n", 0, found.start()),
        )


def _letters(text: TextFile, line_number: int, body: str, alphabet: Alphabet | None) -> bytes:
    is_protein = alphabet == "protein"
    if is_protein and len(body) < _MAX_PLACEHOLDER_CHARACTERS and _PLACEHOLDER.fullmatch(body):
        return b""
    letters = clean_letters(body)
    if letters is None:
        body = _NOT_SEQUENCE.sub("", body)
        letters = clean_letters(body)
    if letters is None:
        invalid = min(body.index(each) for each in set(body) if clean_letters(each) is None)
        remedy = "Start each header on a new line." if body[invalid] == ">" else "Remove it."
        raise text.error(
            f"{body[invalid]!r} cannot be part of a sequence. {remedy}",
            line_number + body.count("\n", 0, invalid),
        )
    if " " in body and not body.isupper():
        for offset, line in enumerate(body.split("\n")):
            # Spaced sequence comes in blocks of one size; a sentence does not.
            words = line.split()
            if len(words) > 3 and len(set(map(len, words))) > 2:
                raise text.error(
                    f"{excerpt(line)} reads like words, not a sequence. Remove it, or move it to "
                    "the header's line.",
                    line_number + offset,
                )
    # gffread writes a stop as a dot. An alignment has runs of dots, or dashes as well.
    if is_protein and "." in body and ".." not in body and "-" not in body:
        return clean_letters(body.replace(".", "*")) or letters
    return letters


def _split_header(text: TextFile, line_number: int, header: str) -> tuple[str, str]:
    # NCBI joins the headers of identical sequences with control-A.
    words = header.replace("\x01", " ").split(None, 1)
    if not words:
        raise text.error("the header has no ID. Put one after the '>'.", line_number)
    check_id(text, line_number, words[0])
    return words[0], words[1].rstrip() if len(words) > 1 else ""


def _check_long_record(
    text: TextFile, line_number: int, pieces: list[bytes], length: int, alphabet: Alphabet | None
) -> None:
    """Refuse a record that is still arriving, rather than hold all of it first."""
    if length > limits.MAX_CONTIG_BASES:
        raise _too_long(text, line_number, "nucleotide")
    latest = pieces[-2:]
    if alphabet != "protein" and _detect_alphabet(latest, "nucleotide") == "nucleotide":
        return
    if alphabet and _detect_alphabet(latest, alphabet) != alphabet:
        raise _wrong_alphabet(text, alphabet)
    raise _too_long(text, line_number, "protein")


def _detect_alphabet(sequences: list[bytes], expected: Alphabet | None) -> Alphabet:
    """Nucleotide if few letters are other than ACGTUN; more may be if all are IUPAC codes."""
    others = b"".join(sequence.translate(None, _BASES) for sequence in sequences)
    unknown = others.count(b"X")
    known = sum(map(len, sequences)) - unknown
    not_bases = len(others) - unknown
    only_iupac = not others.translate(None, _AMBIGUOUS_BASES + b"X")
    if expected and only_iupac and known < _MIN_LETTERS_TO_DETECT:
        return expected
    return "nucleotide" if not_bases < known * (0.4 if only_iupac else 0.1) else "protein"


def _is_protein(letters: bytes) -> bool:
    may_be_protein = len(letters) <= limits.MAX_PROTEIN_RESIDUES
    return may_be_protein and _detect_alphabet([letters], "nucleotide") == "protein"


def _skip_non_proteins(fasta: Fasta, openings: list[str]) -> None:
    """Set aside untranslated genes, and words that stand where a protein should."""
    sample = openings[:: 1 + len(openings) // 100]
    cases = [opening.isupper() for opening in sample if not _WORDS.fullmatch(opening)]
    in_capitals = 2 * sum(cases) > len(cases)

    def is_dna(sequence: bytes) -> bool:
        ambiguous = len(sequence.translate(None, _BASES))
        return ambiguous <= 0.1 * len(sequence) and set(as_dna(sequence)) >= set(b"ACGT")

    def is_words(opening: str) -> bool:
        # O is pyrrolysine, which only a few long enzymes have.
        is_odd = "O" in opening.upper() or (in_capitals and not opening.isupper())
        return is_odd and bool(_WORDS.fullmatch(opening))

    stray = {
        index
        for index, (sequence, opening) in enumerate(zip(fasta.sequences, openings, strict=True))
        if (_LONG_RUN_OF_BASES.fullmatch(sequence) and is_dna(sequence))
        or (len(sequence) <= _MAX_LETTERS_OF_WORDS and is_words(opening))
    }
    if stray:
        fasta.skipped += [(fasta.ids[index], "not a protein") for index in sorted(stray)]
        fasta.keep([index for index in range(len(fasta.ids)) if index not in stray])


def _wrong_alphabet(text: TextFile, expected: Alphabet) -> DataError:
    found, key = ("nucleotide", "assembly") if expected == "protein" else ("protein", "proteins")
    return DataError(
        f"{text.path}: expected {expected} sequences, but these are {found} sequences. "
        f"Give a {expected} file; in a config, this one goes under `{key}`."
    )


def _too_long(text: TextFile, line_number: int, alphabet: Alphabet) -> DataError:
    limit = limits.MAX_PROTEIN_RESIDUES if alphabet == "protein" else limits.MAX_CONTIG_BASES
    return text.error(
        f"this {alphabet} sequence is over the limit of {limit:,} letters. Split or remove it.",
        line_number,
    )
