"""Annotations, each with the assembly that it needs."""

import re
from collections import defaultdict
from concurrent.futures import Executor
from pathlib import Path

from kinloom.collection.intake.forms import GENBANK, GFF3, Form, LeftOut
from kinloom.collection.intake.kinds import Known
from kinloom.collection.intake.names import label_of, stem_of
from kinloom.errors import DataError
from kinloom.genes.fasta import read_fasta


def _contig_lengths(path: Path) -> dict[str, int]:
    try:
        fasta = read_fasta(path, "nucleotide")
    except (DataError, OSError):  # the run will say what is wrong with it
        return {}
    return dict(zip(fasta.ids, map(len, fasta.sequences), strict=True))


def _label(path: Path) -> tuple[str, Path]:
    return label_of(stem_of(path), path.parent)


class _Assemblies:
    def __init__(self, paths: list[Path], pool: Executor) -> None:
        self._lengths = dict(zip(paths, pool.map(_contig_lengths, paths), strict=True))
        self._holding = defaultdict(list)
        for path, contigs in self._lengths.items():
            for contig in contigs:
                self._holding[contig].append(path)

    def _fits(self, gff: Known, assembly: Path) -> bool:
        lengths = self._lengths[assembly]
        # Some programs declare the end of the last gene, not of the contig.
        return all(
            lengths.get(contig, 0) >= max(start, gff.lengths.get(contig, 0))
            for contig, start in gff.last_starts.items()
        )

    def for_gff3(self, gff: Known) -> list[Path]:
        """Those that it fits best. Many assemblies have a `contig_1`, so names break ties."""
        label, place = _label(gff.path)

        def likeness(assembly: Path) -> tuple[bool, bool, bool]:
            is_exact = gff.lengths.items() <= self._lengths[assembly].items()
            other_label, other_place = _label(assembly)
            return is_exact, other_label == label, other_place == place

        holding = self._holding.get(next(iter(gff.last_starts)), [])
        fitting = {path: likeness(path) for path in holding if self._fits(gff, path)}
        best = max(fitting.values(), default=None)
        return [path for path, score in fitting.items() if score == best]


def sort_annotations(
    annotations: list[Known], assemblies: list[Path], pool: Executor, left_out: LeftOut
) -> list[Form]:
    needs_assembly = any(file.kind == "gff3" and not file.has_sequence for file in annotations)
    index = _Assemblies(assemblies if needs_assembly else [], pool)
    by_label = {_label(path): path for path in assemblies}
    forms = []
    for file in annotations:
        rank = GENBANK if file.kind == "genbank" else GFF3
        form = Form(*_label(file.path), {"annotation": file.path}, rank=rank)
        if file.kind == "gff3" and not file.has_sequence:
            found = index.for_gff3(file)
            if len(set(map(_label, found))) != 1:
                left_out[file.path] = (
                    f"GFF3 that fits both {found[0].name} and {found[1].name}; give it with one"
                    if found
                    else "GFF3 without sequence, and no assembly among the files has its contigs"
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
