"""Files to named genomes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from kinloom.project.init.annotations import sort_annotations
from kinloom.project.init.duplicates import find_duplicates
from kinloom.project.init.folder import ProjectFolder
from kinloom.project.init.forms import RANKS, Form, LeftOut
from kinloom.project.init.kinds import Known, recognise
from kinloom.project.init.names import Names, as_name, label_of, stem_of
from kinloom.project.init.reads import sort_reads

READERS = 4


@dataclass
class Sorted:
    new: dict[str, Form] = field(default_factory=dict)
    wanted_names: dict[str, str] = field(default_factory=dict)  # of those that had to take another
    present: list[str] = field(default_factory=list)  # genomes that the project has already
    left_out: LeftOut = field(default_factory=dict)


def _forms(paths: list[Path], left_out: LeftOut) -> list[Form]:
    files: dict[str, list[Known]] = defaultdict(list)
    with ThreadPoolExecutor(READERS) as pool:
        for path, found in zip(paths, pool.map(recognise, paths), strict=True):
            if isinstance(found, str):
                left_out[path] = found
            elif os.fsencode(path).decode(errors="replace") != str(path):
                left_out[path] = "its path is not UTF-8; rename it"
            else:
                files[found.kind].append(found)
        assemblies = [file.path for file in files["assembly"]]
        annotations = files["GenBank"] + files["EMBL"] + files["GFF3"] + files["GTF"]
        forms = sort_annotations(annotations, assemblies, pool, left_out)
    annotated = {path for form in forms for path in form.paths}
    for key in ("proteins", "assembly"):
        for path in (file.path for file in files[key] if file.path not in annotated):
            forms.append(Form(*label_of(stem_of(path), path.parent), {key: path}, rank=RANKS[key]))
    for file in files["zip"]:
        for genome in file.genomes:
            form = Form(genome.accession, file.path, {genome.kind: file.path})
            form.rank, form.accession = RANKS[genome.kind], genome.accession
            forms.append(form)
    return forms + sort_reads(files["reads"], left_out)


def _genomes(forms: list[Form]) -> Iterator[list[Form]]:
    """The forms of each genome, the best first.

    `reads/iso1_R1.fq` and `assemblies/iso1.fa` are one genome; `2019/iso1.fa` and `2020/iso1.fa`
    are two.
    """
    by_label = defaultdict(list)
    for form in sorted(forms, key=lambda form: (form.rank, "contigs" not in form.paths[0].name)):
        by_label[form.label].append(form)
    for _, alike in sorted(by_label.items()):
        sources = {(form.rank, form.place, form.sample_number) for form in alike}
        is_one = len(sources) == len({form.rank for form in alike})
        by_source = defaultdict(list)
        for form in alike:
            by_source[None if is_one else (form.place, form.sample_number)].append(form)
        yield from by_source.values()


def _longer_labels(forms: list[Form]) -> list[str]:
    """For genomes of one label: that label with what tells them apart."""
    if len({form.sample_number for form in forms}) == len(forms):
        return [form.label + form.sample_number for form in forms]
    shared = len(Path(os.path.commonpath([form.place for form in forms])).parts)
    return [
        "_".join([form.label + form.sample_number, *form.place.parts[shared:]]) for form in forms
    ]


def sort_files(paths: list[Path], project: ProjectFolder, memory: Path | None) -> Sorted:
    """`memory` is a file that spares the next call the reading of the same sequences."""
    result = Sorted()
    genomes = list(_genomes(_forms(paths, result.left_out)))
    result.left_out = {p: why for p, why in result.left_out.items() if not project.owner_of(p)}
    present = set(filter(None, map(project.owner_of, paths)))
    unowned = []
    for forms in genomes:
        owners = {
            path / form.accession: project.owner_of(path, form.accession)
            for form in forms
            for path in form.paths
        }
        if owner := next(filter(None, owners.values()), None):
            present.update(filter(None, owners.values()))
            used = [part for part in owners if owners[part]]
            reason = f"it goes with {owner}, whose entry stays as it is; edit that to use this file"
        else:
            unowned.append(forms)
            used = forms[0].parts
            reason = f"the same genome as {used[0].name}, to judge by its name"
        result.left_out |= {part: reason for part in owners if part not in used}

    listed = project.forms()
    duplicates = find_duplicates(unowned, list(listed.values()), memory)
    repeated = {duplicate.forms[0] for duplicate in duplicates}
    _name([forms[0] for forms in unowned if forms[0] not in repeated], project, result)
    names = {form: name for name, form in (listed | result.new).items()}
    for duplicate in duplicates:
        name = names[duplicate.of]
        present |= {name} & listed.keys()
        parts = {part for form in duplicate.forms for part in form.parts} - {*duplicate.of.parts}
        result.left_out |= dict.fromkeys(parts, duplicate.reason.format(name))
    result.present = sorted(present)
    return result


def _name(new: list[Form], project: ProjectFolder, result: Sorted) -> None:
    chosen = defaultdict(list)
    for form in new:
        chosen[form.label].append(form)
    wanted = [
        (as_name(label), form)
        for forms in chosen.values()
        for label, form in zip(
            _longer_labels(forms) if len(forms) > 1 else [forms[0].label], forms, strict=True
        )
    ]
    names, demand = Names(list(project.genomes)), Counter(name.casefold() for name, _ in wanted)
    # So that no numbered name takes one that is a genome's own.
    wanted.sort(key=lambda each: not names.is_free(each[0]) or demand[each[0].casefold()] > 1)
    for name, form in wanted:
        result.new[given := names.take(name)] = form
        if given != name:
            result.wanted_names[given] = name
    result.new = dict(sorted(result.new.items()))
