"""Telling a eukaryote's assembly from its DNA, before any gene is called.

Coding density alone cannot: a microsporidian's is higher than that of Mycobacterium leprae. So all
six frames are searched for conserved peptides, which are short enough to lie within an exon.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinloom.errors import DataError
from kinloom.genes.frames import AMBIGUOUS, BASE_DIGITS, translate
from kinloom.genes.model import first_few
from kinloom.genes.table import Suspicion

# Each is the consensus of a family's best-conserved stretch, in proteomes of NCBI's COG database
# and two more eukaryotes. Actin, ubiquitin and small GTPases are missing: Asgard archaea have them.
EUKARYOTIC_PEPTIDES = {
    "histone H3": "VALREIRRYQKSTELLIRKLPFQR",
    "alpha-tubulin": "LFHPEQLISGKEDAANNYARGHYT",
    "beta-tubulin": "GQSGAGNNWAKGHYTEGAELVDSV",
    "myosin": "ANPILESFGNAQTVRNNNSSRFGK",
    "kinesin": "SALDGYNVCIFAYGQTGSGKTFTM",
    "dynamin": "VVGSQSSGKSSVLENIVGRDFLPR",
    "14-3-3": "AFDEAIAELDTLSEESYKDSTLIM",
    "Cdk1": "KLADFGLARAFGVPLRTYTHEVVT",
    "CK1": "SGTARYMSINTHLGIEQSRRDDLE",
    "CK2": "LIDWGLAEFYHPGKEYNVRVASRY",
    "Crm1": "FLKTVVNKLFEFMHETHEGVQDMA",
    "Esa1": "CRNLCLLSKLFLDHKTLYYDVDPF",
    "Fip1": "DKPWRKPGADLSDYFNYGFNEFTW",
    "Mak16": "RNEYNVTGLCNRQSCPLANSRYAT",
    "Mtr4": "EVMREVAWVIFDEIHYMRDKERGV",
    "Nog2": "SKRIWNELYKVIDSSDVIIHVLDA",
    "Nsa2": "PVKYERFIRPMALRFKKANVTHPE",
    "Pik1": "LQVKDRHNGNILIDNEGHIIHIDF",
    "Pol2": "ILNSFYGYVMRKGSRWYSMEMAGI",
    "Prp8": "GLNQIPNRRFTLWWSPTINRANVY",
    "Rad3": "YQIRENDFLTFDAMRHAAQCLGRV",
    "Rat1": "PRKLLFIAVDGVAPRAKMNQQRAR",
    "Rpc2": "SYISALGMMTRISSQFEKTRKVSG",
    "Rrd1": "YNLEPAGSHGVWGLDDYQFLPFLF",
    "Tom1": "FDEQELELLISGLPDIDIDDWKNN",
    "Uba1": "GTKGNTQVVIPFLTESYSSSQDPP",
    "Ubp15": "YDSKKETGYVGLKNQGATCYLNSL",
    "Yth1": "VCKHWLRGLCKKGDQCEFLHEYNL",
}
# From families that mitochondria and plastids have mostly lost, so that organelles do not count.
PROKARYOTIC_PEPTIDES = {
    "DnaA": "YNPLFIYGGVGLGKTHLLHAIGNY",
    "DnaB": "EQRADKRPMLSDLRESGSIEQDAD",
    "DnaE": "VGPGRGSGAGSLVAYALGITDIDP",
    "DnaX": "IIDEVHMLSTGAFNALLKTLEEPP",
    "LigA": "ANPRNAAAGSLRQLDSKITAKRKL",
    "MurA": "LPGGCAIGARPVDLHIKGLEALGA",
    "RpoD": "GYKFSTYATWWIRQAITRAIADQA",
    "RuvB": "EIARRSRGTPRIANRLLRRVRDFA",
    "TrmD": "SIGDYVLSGGELAAMVLIDAVVRL",
    "UvrD": "IKLEQNYRSTGNILAAANALIANN",
    "archaeal CCA-adding enzyme": "YGAELRTQGFSGYLCELLIIHYGS",
    "archaeal COG1491": "FFNEAEPITTRLHSLELLPGIGKK",
    "archaeal CPSF1": "PDIRLTFHNAGHILGSAIAHLHIG",
    "archaeal GatE": "VDEVHVMRKIVIDGSNTSGFQRTA",
    "archaeal PINA": "DLRLAGVGMVGVVHATRPIDAIQR",
    "archaeal Pus10": "GLYIKELISGDGGRTNPSLSEILG",
    "archaeal RpS8e": "IETEIGKAKVTSRPGQDGVVNAVL",
    "archaeal TFB": "RTQREVAEVAGVTEVTIRNRYKEL",
    "archaeal TiaS": "DLPRLVRLNPNIPYKTRGNGAVAL",
}
PEPTIDE_RESIDUES = 24
MIN_IDENTICAL = 16
SEED_RESIDUES = 4  # a match also has this many identical in a row

MIN_EUKARYOTIC_FAMILIES = 8
# A prokaryote has about ten of its peptides, so it still counts among 20 Mb of other DNA.
MIN_PROKARYOTIC_MATCHES = 2
MAX_BASES_PER_PROKARYOTIC_MATCH = 2_000_000

# Animals and plants have such sparse genes that a sample, or a partial assembly, may hold none of
# the peptides. They are recognised by how little of their DNA is in long open reading frames.
LONG_ORF_CODONS = 200
MIN_ORF_SHARE = 0.35
MIN_BASES_FOR_ORF_SHARE = 1_000_000
MIN_CONTIG_BASES_FOR_ORF_SHARE = 1_000
MAX_GC_OF_CODE_4 = 0.38  # up to here TGA may be no stop, as in mycoplasmas

SAMPLE_BASES = 40_000_000  # the rest is searched only if these do not decide
PIECE_BASES = 250_000

_NAMES = [*EUKARYOTIC_PEPTIDES, *PROKARYOTIC_PEPTIDES]
_PEPTIDES = np.array(
    [list(each.encode()) for each in (EUKARYOTIC_PEPTIDES | PROKARYOTIC_PEPTIDES).values()],
    np.uint8,
)
_HASH_BITS = 18
_PADDING = b"N" * 3 * PEPTIDE_RESIDUES


def check_for_eukaryote(path: Path, contigs: list[bytes], meta: bool) -> Iterator[Suspicion]:
    """Refuse a eukaryote. Yield a warning if there is one among prokaryotes."""
    share = min(1, SAMPLE_BASES / sum(map(len, contigs)))
    scan = SixFrameScan(contigs, share)
    if share < 1 and not (scan.has_prokaryotes or scan.evidence or meta):
        scan = SixFrameScan(contigs)
    if not (evidence := scan.evidence):
        return
    if not (scan.has_prokaryotes or meta):
        raise DataError(
            f"{path}: this is a eukaryote's DNA, as {evidence}. Gene calling is for prokaryotes "
            "and finds no introns. Give this genome as `annotation` or `proteins`; if it is a "
            "prokaryote's sample, remove the host's contigs."
        )
    yield Suspicion(
        "contaminated",
        f"some DNA is a eukaryote's, as {evidence}. Genes called on it are "
        "unreliable; remove its contigs.",
    )


class SixFrameScan:
    """Peptides and open reading frames in the contigs, or in an even sample of them."""

    def __init__(self, contigs: list[bytes], share: float = 1) -> None:
        self.matches: Counter[str] = Counter()
        self.bases = 0
        self.long_contig_bases = 0  # without N, in contigs that could hold a long ORF
        self.orf_bases = 0  # of those, the bases in long ORFs, summed over the six frames
        self._seeds = _SeedIndex()
        for is_long in (True, False):
            chosen = [
                each for each in contigs if (len(each) >= MIN_CONTIG_BASES_FOR_ORF_SHARE) == is_long
            ]
            for number, piece in enumerate(_pieces(chosen)):
                if number * share % 1 < share:
                    self._add(piece, is_long)

    @property
    def has_prokaryotes(self) -> bool:
        return sum(self.matches[name] for name in PROKARYOTIC_PEPTIDES) >= max(
            MIN_PROKARYOTIC_MATCHES, self.bases / MAX_BASES_PER_PROKARYOTIC_MATCH
        )

    @property
    def evidence(self) -> str | None:
        """Why this is a eukaryote's DNA, as a clause for a message, or None."""
        families = [name for name in EUKARYOTIC_PEPTIDES if self.matches[name]]
        if len(families) >= MIN_EUKARYOTIC_FAMILIES:
            return f"it encodes proteins that only eukaryotes have ({first_few(families)})"
        if self.has_prokaryotes or self.long_contig_bases < MIN_BASES_FOR_ORF_SHARE:
            return None
        if (share := self.orf_bases / self.long_contig_bases) < MIN_ORF_SHARE:
            return (
                f"long open reading frames make up only {share:.0%} of it, and it lacks the "
                "conserved proteins of bacteria and archaea"
            )
        return None

    def _add(self, piece: bytes, is_long: bool) -> None:
        digits = np.frombuffer((_PADDING + piece + _PADDING).translate(BASE_DIGITS), np.uint8)
        known = int(np.count_nonzero(digits < AMBIGUOUS))
        gc = np.count_nonzero((digits == 1) | (digits == 2))
        codons = 25 * digits[:-2] + 5 * digits[1:-1] + digits[2:]
        frames = b"".join(codons[frame::3].tobytes() for frame in range(3))
        forward, reverse = _codon_tables(4 if gc <= MAX_GC_OF_CODE_4 * known else 11)
        residues = frames.translate(forward) + frames.translate(reverse)[::-1]
        self.bases += known
        self.matches.update(self._seeds.matches(residues))
        if is_long:
            lengths = np.diff(np.flatnonzero(np.frombuffer(residues, np.uint8) == ord("*"))) - 1
            self.long_contig_bases += known
            self.orf_bases += 3 * int(lengths[lengths >= LONG_ORF_CODONS].sum())


def _pieces(contigs: list[bytes]) -> Iterator[bytes]:
    """Long contigs cut and short ones joined, so that each array fits the processor's cache."""
    batch: list[bytes] = []
    size = 0
    for contig in contigs:
        for start in range(0, len(contig), PIECE_BASES):
            batch.append(contig[start : start + PIECE_BASES])
            size += len(batch[-1])
            if size >= PIECE_BASES:
                yield b"NNN".join(batch)
                batch, size = [], 0
    if batch:
        yield b"NNN".join(batch)


@functools.cache
def _codon_tables(code: int) -> tuple[bytes, bytes]:
    """The residue of each codon, and of its reverse complement. An unknown base ends a frame."""

    def table(codons: Iterator[str]) -> bytes:
        residues = ("*" if "N" in codon else translate(codon, code) for codon in codons)
        return "".join(residues).encode().ljust(256)

    return (
        table(map("".join, product("ACGTN", repeat=3))),
        table("".join(codon[::-1]) for codon in product("TGCAN", repeat=3)),
    )


def _kmers(residues: bytes) -> NDArray[np.uint32]:
    """The four residues from each position on, as one number."""
    return np.ndarray(len(residues) - SEED_RESIDUES + 1, np.uint32, residues, strides=(1,))


def _hashed(kmers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    hashes = kmers * np.uint32(0x9E3779B1)
    hashes >>= 32 - _HASH_BITS
    return hashes


class _SeedIndex:
    """The peptides' 4-mers, sorted, behind a hashed filter that rejects most other 4-mers."""

    def __init__(self) -> None:
        kmers = np.array([_kmers(peptide.tobytes()) for peptide in _PEPTIDES])
        order = np.argsort(kmers, axis=None)
        self._kmers = kmers.ravel()[order]
        self._peptides, self._offsets = np.unravel_index(order, kmers.shape)
        self._may_be_seed = np.zeros(1 << _HASH_BITS, bool)
        self._may_be_seed[_hashed(self._kmers)] = True

    def matches(self, residues: bytes) -> list[str]:
        """A peptide's name for each place that it matches. Both ends of `residues` are padding."""
        kmers = _kmers(residues)
        positions = np.flatnonzero(self._may_be_seed.take(_hashed(kmers)))
        first = np.searchsorted(self._kmers, kmers[positions])
        windows = np.lib.stride_tricks.sliding_window_view(
            np.frombuffer(residues, np.uint8), PEPTIDE_RESIDUES
        )
        found: set[tuple[int, int]] = set()
        # Peptides may share a 4-mer, so step through equal ones. Wrapping past the end stops it.
        while (is_seed := self._kmers.take(first, mode="wrap") == kmers[positions]).any():
            positions, first = positions[is_seed], first[is_seed]
            starts, peptides = positions - self._offsets[first], self._peptides[first]
            close = (windows[starts] == _PEPTIDES[peptides]).sum(axis=1) >= MIN_IDENTICAL
            found.update(zip(starts[close], peptides[close], strict=True))
            first += 1
        return [_NAMES[peptide] for _, peptide in found]
