"""The same genome under several names. Reads are not compared: two isolates may be identical."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kinloom.project.init.fingerprints import Fingerprint, fingerprints
from kinloom.project.init.forms import PROTEINS, Form
from kinloom.project.init.names import label_of, split_accession, stem_of

_Mark = tuple[str, str]  # a kind, and a digest or an assembly's number
_TWIN = {"GCA": "GCF", "GCF": "GCA"}
_REASONS = {
    "dna": "it has the same DNA as {}",
    "proteome": "it has the same proteins as {}",
    "translations": "it has the same proteins as {}",
    "GCA": "it is the RefSeq copy of {}",
    "GCF": "it is the GenBank original of {}",
}


@dataclass(frozen=True)
class Duplicate:
    forms: list[Form]
    of: Form
    reason: str  # with {} for the name of the genome that stays


def _telling(forms: list[Form]) -> Iterator[Form]:
    """The best form, and after proteins the assembly that came with them."""
    for form in forms:
        if form.files:
            yield form
        if "proteins" not in form.files:
            return


def _pick(genomes: dict[str, Fingerprint], accession: str) -> Fingerprint:
    """A config may name a zip's genome without its version, or by its twin."""
    number = split_accession(accession)[1]
    fitting = (found for name, found in genomes.items() if not name or number in name)
    return genomes.get(accession) or next(fitting, Fingerprint())


class _Genome:
    def __init__(self, forms: list[Form], known: dict[Path, dict[str, Fingerprint]]) -> None:
        self.forms, best = forms, forms[0]
        found = [
            _pick(known[path], form.accession) for form in _telling(forms) for path in form.paths
        ]
        dna = [("dna", each.dna) for each in found if each.dna][:1]
        proteins = [digest for each in found for digest in each.proteins]
        # Others know it by its marks, and it looks among theirs for the sought ones.
        self.marks: list[_Mark] = list(dna)
        self.sought: list[_Mark] = list(dna)
        if dna:  # isolates with other DNA are two, even if their proteins are the same
            self.marks += [("translations", digest) for digest in proteins]
            self.sought += [("proteome", digest) for digest in proteins]
        elif proteins:
            self.marks.append(("proteome", proteins[0]))
            self.sought += [("proteome", proteins[0]), ("translations", proteins[0])]

        # RefSeq may drop a contig of the assembly that it copies, so the number must do.
        path = best.paths[0]
        database, number = split_accession(
            best.accession or label_of(stem_of(path), path.parent)[0]
        )
        if number and best.files:
            self.marks.append((database, number))
            self.sought.append((_TWIN[database], number))
        products = sum(each.products for each in found)
        kind = max(best.rank, PROTEINS - 1)  # one format of annotation is as good as another
        self.order = kind, database != "GCF", -products, best.rank, len(best.label)


def find_duplicates(
    new: Sequence[list[Form]], present: Sequence[Form], memory: Path | None
) -> list[Duplicate]:
    """The new genomes that repeat one of the project, or a new one that is better annotated."""
    new = [forms for forms in new if forms[0].files]
    if not new or len(new) + len(present) < 2:
        return []
    old = [[form] for form in present]
    paths = {path for forms in (*old, *new) for form in _telling(forms) for path in form.paths}
    known = fingerprints(paths, memory)
    holders = {mark: forms[0] for forms in reversed(old) for mark in _Genome(forms, known).marks}
    duplicates = []
    for genome in sorted((_Genome(forms, known) for forms in new), key=lambda each: each.order):
        holder = genome.forms[0]
        if shared := next((mark for mark in genome.sought if mark in holders), None):
            holder = holders[shared]
            duplicates.append(Duplicate(genome.forms, holder, _REASONS[shared[0]]))
        for mark in genome.marks:
            holders.setdefault(mark, holder)
    return duplicates
