"""Pairing FASTQ files into libraries, and grouping libraries into samples.

File names suggest pairs, and read names must confirm them: `iso_1.fq` and `iso_2.fq` may be two
isolates.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path

from kinloom.genes.model import grouped
from kinloom.project.init.candidates import RANKS, Candidate, LeftOut, base_name_of, stem_of
from kinloom.project.init.files import InputFile

_WORD = r"(?:^|[._ -]){}(?=[._ -]|$)"
# Words in a file's name that give its mate, the least ambiguous first. Group 1 is the mate.
_MATE_WORDS = [
    re.compile(_WORD.format(r"(?:R|read|mate)([12])(?:_val_[12])?"), re.I),
    re.compile(_WORD.format(r"(fwd|forward|rev|reverse)"), re.I),
    re.compile(_WORD.format(r"([123FR])(?:P|_val_[12])?")),
]
_MATE_OF_WORD = {"1": 1, "2": 2, "3": 3, "f": 1, "r": 2}
_UNPAIRED = re.compile(_WORD.format(r"(unpaired|singletons?|orphans?|[12]U)"), re.I)
_UNASSIGNED = re.compile(r"Undetermined_S0(_|$)")
_LANE = re.compile(_WORD.format(r"(L|lane)_?(\d{1,3})"), re.I)
_CHUNK = re.compile(r"^_\d{3}(?=[._ -]|$)")
_SAMPLE_NUMBER = re.compile(r"(?<=.)_S\d{1,4}$")


@dataclass(frozen=True)
class _ParsedName:
    """A file's name, split around the word that may give its mate."""

    file: InputFile
    before: str
    after: str = ""
    mate: int = 0
    is_sure: bool = False  # the word is one such as R1, which can mean nothing but a mate

    @classmethod
    def of(cls, file: InputFile) -> "_ParsedName":
        stem = stem_of(file.path)
        for pattern in _MATE_WORDS:
            for word in reversed(list(pattern.finditer(stem))):
                mate = _MATE_OF_WORD[word[1][0].lower()]
                is_sure = pattern is not _MATE_WORDS[-1]
                return cls(file, stem[: word.start()], stem[word.end() :], mate, is_sure)
        return cls(file, stem)


@dataclass(frozen=True)
class _Library:
    files: list[InputFile]
    stem: str  # without the mate
    part: str = ""  # the number of a file that was split


def _library_of(parsed: _ParsedName, *others: InputFile) -> _Library:
    part = chunk[0] if (chunk := _CHUNK.match(parsed.after)) else ""
    return _Library([parsed.file, *others], parsed.before + parsed.after.removeprefix(part), part)


def _are_mates(first: InputFile, second: InputFile) -> bool:
    numbered_alike = first.mates and first.mates == second.mates
    return first.read_names == second.read_names and not numbered_alike


def _pair_by_file_name(
    files: Iterable[InputFile], left_out: LeftOut
) -> tuple[list[_Library], list[_ParsedName]]:
    siblings = defaultdict(list)
    for parsed in map(_ParsedName.of, files):
        path = parsed.file.path
        ending = path.name.removeprefix(stem_of(path))
        siblings[path.parent, parsed.before, parsed.after, ending, bool(parsed.mate)].append(parsed)
    pairs, rest = [], []
    for group in siblings.values():
        group.sort(key=lambda parsed: parsed.mate)
        if [parsed.mate for parsed in group] != [1, 2]:
            rest += group
            continue
        first, second = (parsed.file for parsed in group)
        if _are_mates(first, second):
            pairs.append(_library_of(group[0], second))
        elif group[0].is_sure or (first.mates, second.mates) == ({1}, {2}):
            for one, other in ((first, second), (second, first)):
                left_out[one.path] = f"its reads are not the mates of those in {other.path.name}"
        else:
            rest += group
    return pairs, rest


def _pair_by_headers(files: list[_ParsedName]) -> tuple[list[_Library], list[_ParsedName]]:
    """For mates that are in different folders, or whose names follow no convention."""
    by_read_names = grouped((parsed.file.read_names, parsed) for parsed in files)
    pairs, rest = [], []
    for group in by_read_names.values():
        group.sort(key=lambda parsed: sorted(parsed.file.mates) or [parsed.mate])
        by_header = [parsed.file.mates for parsed in group] == [{1}, {2}]
        by_name = [(each.mate, each.before) for each in group] == [
            (mate, group[0].before) for mate in (1, 2)
        ]
        if by_name and _are_mates(group[0].file, group[1].file):
            pairs.append(_library_of(group[0], group[1].file))
        elif by_header:
            stems = [stem_of(parsed.file.path) for parsed in group]
            shared = re.sub(r"[._ -]+R?$", "", commonprefix(stems))  # noqa: RUF071
            pairs.append(_Library([parsed.file for parsed in group], shared or stems[0]))
        else:
            rest += group
    return pairs, rest


def _libraries(files: list[InputFile], left_out: LeftOut) -> list[_Library]:
    named, rest = _pair_by_file_name(files, left_out)
    others, rest = _pair_by_headers(rest)
    libraries = named + others
    for parsed in rest:
        file = parsed.file
        if file.mates == {2} or (parsed.is_sure and parsed.mate == 2 and 1 not in file.mates):
            left_out[file.path] = "second mates, whose first mates are not among the files"
        else:
            plain = _Library([file], stem_of(file.path))
            libraries.append(_library_of(parsed) if parsed.is_sure else plain)
    return libraries


def _without_lane(library: _Library) -> tuple[str, int | None]:
    """A bare L2 can be part of a strain's name, so the reads themselves must say lane 2."""
    for word in reversed(list(_LANE.finditer(library.stem))):
        lane = int(word[2])
        if len(word[1]) > 1 or word[2].startswith("00") or lane == library.files[0].lane:
            return library.stem[: word.start()] + library.stem[word.end() :], lane
    return library.stem, None


def candidates_from_reads(files: list[InputFile], left_out: LeftOut) -> list[Candidate]:
    for file in files:
        if _UNPAIRED.search(stem_of(file.path)):
            left_out[file.path] = "reads that lost their mates in trimming"
        elif _UNASSIGNED.match(file.path.name):
            left_out[file.path] = "reads that the sequencer assigned to no sample"
    samples = defaultdict(list)
    for library in _libraries([file for file in files if file.path not in left_out], left_out):
        stem, lane = _without_lane(library)
        base_name, folder = base_name_of(library.files[0].path, stem)
        samples[base_name].append((folder, (lane, library.part, len(library.files)), library))

    candidates: dict[object, Candidate] = {}
    for base_name, members in samples.items():
        # One name in two folders is two samples, unless they hold different lanes (BaseSpace).
        lanes = [position[0] for _, position, _ in members]
        is_one_sample = None not in lanes and len(set(lanes)) == len(lanes)
        number = found[0] if (found := _SAMPLE_NUMBER.search(base_name)) else ""
        seen: dict[object, Path] = {}
        for folder, position, library in members:
            key = base_name, None if is_one_sample else folder
            paths = [file.path for file in library.files]
            if (original := seen.setdefault((key, position), paths[0])) != paths[0]:
                left_out |= dict.fromkeys(paths, f"it seems to be a copy of {original.name}")
                continue
            # Only a sequencer's own names end in a sample number; `soil_S1` may be the user's.
            own = number if library.part else ""
            name = base_name.removesuffix(own)
            new = Candidate(name, folder, rank=RANKS["reads"], sample_number=own)
            candidates.setdefault(key, new).libraries.append(paths)
    return list(candidates.values())
