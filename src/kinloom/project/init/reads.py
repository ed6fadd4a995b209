"""FASTQ files to libraries, and libraries to samples.

Names of files propose, and names of reads confirm: `iso_1.fq` and `iso_2.fq` may be two isolates.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path

from kinloom.project.init.forms import READS, Form, LeftOut
from kinloom.project.init.kinds import Known
from kinloom.project.init.names import label_of, stem_of

_WORD = r"(?:^|[._ -]){}(?=[._ -]|$)"
# The surest first. Group 1 tells the mate.
_MATE_WORDS = [
    re.compile(_WORD.format(r"(?:R|read|mate)([12])(?:_val_[12])?"), re.I),
    re.compile(_WORD.format(r"(fwd|forward|rev|reverse)"), re.I),
    re.compile(_WORD.format(r"([123FR])(?:P|_val_[12])?")),
]
_MATE_OF_WORD = {"1": 1, "2": 2, "3": 3, "f": 1, "r": 2}
_LEFTOVERS = re.compile(_WORD.format(r"(unpaired|singletons?|orphans?|[12]U)"), re.I)
_UNASSIGNED = re.compile(r"Undetermined_S0(_|$)")
_LANE = re.compile(_WORD.format(r"(L|lane)_?(\d{1,3})"), re.I)
_CHUNK = re.compile(r"^_\d{3}(?=[._ -]|$)")
_SAMPLE_NUMBER = re.compile(r"(?<=.)_S\d{1,4}$")


@dataclass(frozen=True)
class _Marked:
    """A file's name, cut at the word that may tell its mate."""

    file: Known
    before: str
    after: str = ""
    mate: int = 0
    is_sure: bool = False

    @classmethod
    def of(cls, file: Known) -> "_Marked":
        stem = stem_of(file.path)
        for pattern in _MATE_WORDS:
            for word in reversed(list(pattern.finditer(stem))):
                mate = _MATE_OF_WORD[word[1][0].lower()]
                is_sure = pattern is not _MATE_WORDS[-1]
                return cls(file, stem[: word.start()], stem[word.end() :], mate, is_sure)
        return cls(file, stem)


@dataclass(frozen=True)
class _Library:
    files: list[Known]
    stem: str  # without the mate
    part: str = ""  # the number of a file that was split


def _from_marked(marked: _Marked, *others: Known) -> _Library:
    part = chunk[0] if (chunk := _CHUNK.match(marked.after)) else ""
    return _Library([marked.file, *others], marked.before + marked.after.removeprefix(part), part)


def _are_mates(first: Known, second: Known) -> bool:
    numbered_alike = first.mates and first.mates == second.mates
    return first.read_names == second.read_names and not numbered_alike


def _pair_by_file_name(
    files: Iterable[Known], left_out: LeftOut
) -> tuple[list[_Library], list[_Marked]]:
    siblings = defaultdict(list)
    for marked in map(_Marked.of, files):
        path = marked.file.path
        ending = path.name.removeprefix(stem_of(path))
        siblings[path.parent, marked.before, marked.after, ending, bool(marked.mate)].append(marked)
    pairs, rest = [], []
    for group in siblings.values():
        group.sort(key=lambda marked: marked.mate)
        if [marked.mate for marked in group] != [1, 2]:
            rest += group
            continue
        first, second = (marked.file for marked in group)
        if _are_mates(first, second):
            pairs.append(_from_marked(group[0], second))
        elif group[0].is_sure or (first.mates, second.mates) == ({1}, {2}):
            for one, other in ((first, second), (second, first)):
                left_out[one.path] = f"its reads are not the mates of those in {other.path.name}"
        else:
            rest += group
    return pairs, rest


def _pair_by_headers(files: list[_Marked]) -> tuple[list[_Library], list[_Marked]]:
    """For mates that are in different folders, or whose names follow no custom."""
    alike = defaultdict(list)
    for marked in files:
        alike[marked.file.read_names].append(marked)
    pairs, rest = [], []
    for group in alike.values():
        group.sort(key=lambda marked: sorted(marked.file.mates) or [marked.mate])
        by_header = [marked.file.mates for marked in group] == [{1}, {2}]
        by_name = [(each.mate, each.before) for each in group] == [
            (mate, group[0].before) for mate in (1, 2)
        ]
        if by_name and _are_mates(group[0].file, group[1].file):
            pairs.append(_from_marked(group[0], group[1].file))
        elif by_header:
            stems = [stem_of(marked.file.path) for marked in group]
            shared = re.sub(r"[._ -]+R?$", "", commonprefix(stems))  # noqa: RUF071
            pairs.append(_Library([marked.file for marked in group], shared or stems[0]))
        else:
            rest += group
    return pairs, rest


def _libraries(files: list[Known], left_out: LeftOut) -> list[_Library]:
    named, rest = _pair_by_file_name(files, left_out)
    others, rest = _pair_by_headers(rest)
    libraries = named + others
    for marked in rest:
        file = marked.file
        if file.mates == {2} or (marked.is_sure and marked.mate == 2 and 1 not in file.mates):
            left_out[file.path] = "second mates, whose first mates are not among the files"
        else:
            plain = _Library([file], stem_of(file.path))
            libraries.append(_from_marked(marked) if marked.is_sure else plain)
    return libraries


def _without_lane(library: _Library) -> tuple[str, int | None]:
    """A bare L2 can be part of a strain's name, so the reads themselves must say lane 2."""
    for word in reversed(list(_LANE.finditer(library.stem))):
        lane = int(word[2])
        if len(word[1]) > 1 or word[2].startswith("00") or lane == library.files[0].lane:
            return library.stem[: word.start()] + library.stem[word.end() :], lane
    return library.stem, None


def sort_reads(files: list[Known], left_out: LeftOut) -> list[Form]:
    for file in files:
        if _LEFTOVERS.search(stem_of(file.path)):
            left_out[file.path] = "reads that lost their mates in trimming"
        elif _UNASSIGNED.match(file.path.name):
            left_out[file.path] = "reads that the sequencer assigned to no sample"
    samples = defaultdict(list)
    for library in _libraries([file for file in files if file.path not in left_out], left_out):
        stem, lane = _without_lane(library)
        label, place = label_of(stem, library.files[0].path.parent)
        samples[label].append((place, (lane, library.part, len(library.files)), library))

    forms: dict[object, Form] = {}
    for label, members in samples.items():
        # Folders part samples of one name, unless each holds other lanes, as from BaseSpace.
        lanes = [position[0] for _, position, _ in members]
        is_one_sample = None not in lanes and len(set(lanes)) == len(lanes)
        number = found[0] if (found := _SAMPLE_NUMBER.search(label)) else ""
        seen: dict[object, Path] = {}
        for place, position, library in members:
            key = label, None if is_one_sample else place
            paths = [file.path for file in library.files]
            if (twin := seen.setdefault((key, position), paths[0])) != paths[0]:
                left_out |= dict.fromkeys(paths, f"it seems to be a copy of {twin.name}")
                continue
            # Only a sequencer's own names end in a sample number; `soil_S1` may be the user's.
            own = number if library.part else ""
            new = Form(label.removesuffix(own), place, rank=READS, sample_number=own)
            forms.setdefault(key, new).libraries.append(paths)
    return list(forms.values())
