"""Pairing each annotation that lacks its sequence with the assembly that it belongs to."""

import re
from collections import defaultdict
from concurrent.futures import Executor
from functools import cache, cached_property, partial
from heapq import nlargest
from pathlib import Path

from kinloom.errors import DataError
from kinloom.genes.checks import sequence_digest
from kinloom.genes.frames import frame_of
from kinloom.genes.model import Contig, Contigs, grouped
from kinloom.genes.readers.contig_names import bare_name, loose_name, match_contigs
from kinloom.genes.readers.fasta import read_fasta
from kinloom.project.init.candidates import RANKS, Candidate, LeftOut, base_name_of
from kinloom.project.init.files import InputFile

MAX_ASSEMBLIES_TRIED = 5  # each is read again, for an annotation whose contig names match none
MIN_OPEN_SHARE = 0.75


def _contigs(path: Path) -> Contigs:
    try:
        fasta = read_fasta(path, "nucleotide")
    except (DataError, OSError):  # the run will say what is wrong with it
        return {}
    pairs = zip(fasta.ids, fasta.sequences, strict=True)
    return {name: Contig(len(bases), bases) for name, bases in pairs}


def _contig_lengths(path: Path) -> dict[str, int]:
    return {bare_name(name): contig.length for name, contig in _contigs(path).items()}


def _genes_fit(gff: InputFile, assembly: Path) -> bool:
    """Whether the reader would find each contig there, and the frames are open."""
    contigs = _contigs(assembly)
    matches = match_contigs(gff.contigs, contigs)
    if any(len(found) != 1 for found in matches.values()):
        return False
    are_open = [
        part.end <= contigs[found].length
        and any(
            frame_of([part._replace(contig=found)], shift, contigs).is_open for shift in {0, phase}
        )
        for name, (found,) in matches.items()
        for part, phase in gff.contigs[name].coding
    ]
    return sum(are_open) >= MIN_OPEN_SHARE * len(are_open)


def _are_one_genome(assemblies: list[Path]) -> bool:
    if len(set(map(base_name_of, assemblies))) <= 1:
        return bool(assemblies)
    digests = (
        sequence_digest(contig.bases for contig in _contigs(path).values()) for path in assemblies
    )
    first = next(digests)
    return all(digest == first for digest in digests)


class _AssemblyIndex:
    def __init__(self, paths: list[Path], pool: Executor) -> None:
        self._lengths = dict(zip(paths, pool.map(_contig_lengths, paths), strict=True))
        self._base_names = {path: base_name_of(path) for path in paths}
        self._by_base_name = grouped((name, path) for path, (name, _) in self._base_names.items())
        self._by_folder = grouped((folder, path) for path, (_, folder) in self._base_names.items())
        self._by_contig = grouped((name, path) for path in paths for name in self._lengths[path])

    @cached_property
    def _by_loose_contig(self) -> dict[str, list[Path]]:
        by_contig: dict[str, list[Path]] = defaultdict(list)
        for contig, paths in self._by_contig.items():
            by_contig[loose_name(contig)] += paths
        return by_contig

    def for_gff(self, gff: InputFile) -> list[Path]:
        """The assemblies that it fits best. Many have a `contig_1`, so file names break ties."""
        base_name, folder = base_name_of(gff.path)
        annotated = {bare_name(name): each for name, each in gff.contigs.items()}
        genes_fit = cache(partial(_genes_fit, gff))
        declared = {name: each.length for name, each in annotated.items() if each.length}

        def lengths_fit(assembly: Path) -> bool:
            lengths = self._lengths[assembly]
            # Some programs declare the end of the last gene, not of the contig.
            return all(
                lengths.get(name, 0) >= max(each.coding[-1][0].start, each.length or 0)
                for name, each in annotated.items()
            )

        def similarity(assembly: Path) -> tuple[bool, bool, bool]:
            is_exact = declared.items() <= self._lengths[assembly].items()
            other_name, other_folder = self._base_names[assembly]
            return is_exact, other_name == base_name, other_folder == folder

        def fitting_genes(paths: list[Path]) -> list[Path]:
            return list(filter(genes_fit, nlargest(MAX_ASSEMBLIES_TRIED, paths, key=similarity)))

        first = next(iter(annotated))
        fitting = list(filter(lengths_fit, self._by_contig.get(first, [])))
        same_name = self._by_base_name[base_name]
        if not set(fitting) & set(same_name):
            # Prefer the file of the same name if the genes fit, even with other contig names.
            fitting = fitting_genes(same_name) or fitting
        fitting = (
            fitting
            or fitting_genes(self._by_loose_contig[loose_name(first)])
            or fitting_genes(self._by_folder[folder])
        )
        scores = {path: similarity(path) for path in fitting}
        best = max(scores.values(), default=None)
        return [path for path, score in scores.items() if score == best]


def candidates_from_annotations(
    annotations: list[InputFile], assemblies: list[Path], pool: Executor, left_out: LeftOut
) -> list[Candidate]:
    needs_assembly = any(file.contigs and not file.has_sequence for file in annotations)
    index = _AssemblyIndex(assemblies if needs_assembly else [], pool)
    by_base_name = {base_name_of(path): path for path in assemblies}
    candidates = []
    for file in annotations:
        base_name, folder = base_name_of(file.path)
        files = {"annotation": file.path}
        if file.contigs and not file.has_sequence:
            found = index.for_gff(file)
            if not _are_one_genome(found):
                left_out[file.path] = (
                    f"it fits both {found[0].name} and {found[1].name}; give it with one"
                    if found
                    else "it has no sequence, and no assembly among the files has its contigs"
                )
                continue
            files["assembly"] = found[0]
            # Ensembl adds its release number to the annotation's name, but not the assembly's.
            assembly_name = base_name_of(found[0])[0]
            if re.fullmatch(rf"{re.escape(assembly_name)}\.\d+", base_name):
                base_name = assembly_name
        elif not file.has_sequence and (base_name, folder) in by_base_name:
            files["assembly"] = by_base_name[base_name, folder]
        candidates.append(Candidate(base_name, folder, files, rank=RANKS[file.kind]))
    return candidates
