"""Annotations, each with the assembly that it needs."""

import re
from collections import defaultdict
from concurrent.futures import Executor
from functools import cache, cached_property
from heapq import nlargest
from pathlib import Path

from kinloom.errors import DataError
from kinloom.genes.contig_names import bare_name, loose_name, match_contigs
from kinloom.genes.fasta import read_fasta
from kinloom.genes.frames import LENIENT_CODE, frame_of
from kinloom.genes.model import Contig
from kinloom.project.init.fingerprints import dna_digest
from kinloom.project.init.forms import RANKS, Form, LeftOut
from kinloom.project.init.kinds import Known
from kinloom.project.init.names import label_of, stem_of

MAX_TRIED = 5  # assemblies that are read again, for an annotation whose contig names fit none
MIN_OPEN_SHARE = 0.75


def _contigs(path: Path) -> dict[str, Contig]:
    try:
        fasta = read_fasta(path, "nucleotide")
    except (DataError, OSError):  # the run will say what is wrong with it
        return {}
    pairs = zip(fasta.ids, fasta.sequences, strict=True)
    return {name: Contig(len(bases), bases) for name, bases in pairs}


def _contig_lengths(path: Path) -> dict[str, int]:
    return {bare_name(name): contig.length for name, contig in _contigs(path).items()}


def _genes_read_in(gff: Known, assembly: Path) -> bool:
    """Whether the reader would find each contig there, and the frames are open."""
    contigs = _contigs(assembly)
    matches = match_contigs(gff.contigs, contigs)
    if any(len(found) != 1 for found in matches.values()):
        return False
    are_open = [
        part.end <= contigs[found].length
        and any(
            frame_of([part._replace(contig=found)], shift, contigs, LENIENT_CODE).is_open
            for shift in {0, phase}
        )
        for name, (found,) in matches.items()
        for part, phase in gff.contigs[name].coding
    ]
    return sum(are_open) >= MIN_OPEN_SHARE * len(are_open)


def _are_one_genome(assemblies: list[Path]) -> bool:
    if len(set(map(_label, assemblies))) <= 1:
        return bool(assemblies)
    digests = (
        dna_digest(contig.bases or b"" for contig in _contigs(path).values()) for path in assemblies
    )
    first = next(digests)
    return all(digest == first for digest in digests)


def _label(path: Path) -> tuple[str, Path]:
    return label_of(stem_of(path), path.parent)


class _Assemblies:
    def __init__(self, paths: list[Path], pool: Executor) -> None:
        self._lengths = dict(zip(paths, pool.map(_contig_lengths, paths), strict=True))
        self._labels = {path: _label(path) for path in paths}
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._placed: dict[Path, list[Path]] = defaultdict(list)
        self._holding: dict[str, list[Path]] = defaultdict(list)
        for path, (label, place) in self._labels.items():
            self._named[label].append(path)
            self._placed[place].append(path)
        for path, contigs in self._lengths.items():
            for contig in contigs:
                self._holding[contig].append(path)

    @cached_property
    def _holding_loosely(self) -> dict[str, list[Path]]:
        holding: dict[str, list[Path]] = defaultdict(list)
        for contig, paths in self._holding.items():
            holding[loose_name(contig)] += paths
        return holding

    def for_gff(self, gff: Known) -> list[Path]:
        """Those that it fits best. Many assemblies have a `contig_1`, so names break ties."""
        label, place = _label(gff.path)
        annotated = {bare_name(name): each for name, each in gff.contigs.items()}
        declared = {name: each.length for name, each in annotated.items() if each.length}

        def fits(assembly: Path) -> bool:
            lengths = self._lengths[assembly]
            # Some programs declare the end of the last gene, not of the contig.
            return all(
                lengths.get(name, 0) >= max(each.coding[-1][0].start, each.length or 0)
                for name, each in annotated.items()
            )

        def likeness(assembly: Path) -> tuple[bool, bool, bool]:
            is_exact = declared.items() <= self._lengths[assembly].items()
            other_label, other_place = self._labels[assembly]
            return is_exact, other_label == label, other_place == place

        @cache
        def is_read_in(assembly: Path) -> bool:
            return _genes_read_in(gff, assembly)

        def reading_in(paths: list[Path]) -> list[Path]:
            return list(filter(is_read_in, nlargest(MAX_TRIED, paths, key=likeness)))

        first = next(iter(annotated))
        fitting = list(filter(fits, self._holding.get(first, [])))
        namesakes = self._named[label]
        if not set(fitting) & set(namesakes):
            # Contigs may be named otherwise. A namesake then beats a stranger's `contig_1`.
            fitting = reading_in(namesakes) or fitting
        fitting = (
            fitting
            or reading_in(self._holding_loosely[loose_name(first)])
            or reading_in(self._placed[place])
        )
        scores = {path: likeness(path) for path in fitting}
        best = max(scores.values(), default=None)
        return [path for path, score in scores.items() if score == best]


def sort_annotations(
    annotations: list[Known], assemblies: list[Path], pool: Executor, left_out: LeftOut
) -> list[Form]:
    needs_assembly = any(file.contigs and not file.has_sequence for file in annotations)
    index = _Assemblies(assemblies if needs_assembly else [], pool)
    by_label = {_label(path): path for path in assemblies}
    forms = []
    for file in annotations:
        form = Form(*_label(file.path), {"annotation": file.path}, rank=RANKS[file.kind])
        if file.contigs and not file.has_sequence:
            found = index.for_gff(file)
            if not _are_one_genome(found):
                left_out[file.path] = (
                    f"it fits both {found[0].name} and {found[1].name}; give it with one"
                    if found
                    else "it has no sequence, and no assembly among the files has its contigs"
                )
                continue
            form.files["assembly"] = found[0]
            # Ensembl adds its release to the annotation's name alone.
            if re.fullmatch(rf"{re.escape(label := _label(found[0])[0])}\.\d+", form.label):
                form.label = label
        elif not file.has_sequence and (form.label, form.place) in by_label:
            form.files["assembly"] = by_label[form.label, form.place]
        forms.append(form)
    return forms
